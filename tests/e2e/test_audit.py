"""`sandcast audit` as a user runs it. tests/audit raises and clears each finding."""

from harness import ScratchHome


class Audit(ScratchHome):
    def audit(self, *words, **options):
        """Names the home from outside, so that a container or engine socket of this machine does not count."""
        return self.sandcast("audit", "--home", self.home, *words, env={"HOME": str(self.scratch)}, **options)

    def findings(self, *words):
        return {finding["code"]: finding for finding in self.json("audit", *words)["findings"]}

    def test_answers_eight_questions_with_no_history_and_no_config(self):
        text = self.audit().stdout
        self.assertIn("no history", text)
        self.assertLess(text.index("sandbox-off"), text.index("not-disposable"))
        report = self.json("audit")
        self.assertEqual([question["number"] for question in report["questions"]], list(range(1, 9)))
        self.assertTrue(all(question["answers"] for question in report["questions"]))
        for finding in report["findings"]:
            self.assertTrue(finding["evidence"] and finding["fix"], finding)
        ranks = [["high", "medium", "low"].index(finding["severity"]) for finding in report["findings"]]
        self.assertEqual(ranks, sorted(ranks))

    def test_apply_makes_it_enough_for_daily_work_and_no_more(self):
        self.write("~/.netrc", "machine a.example password hunter2\n")
        self.write(".env", "API_KEY=hunter2\n")
        self.log_session("one", ["cargo build", "git add -A", "git commit -m x"])
        self.audit("--fail-on", "high", status=1)
        self.assertIn("Not enough for daily work", self.audit("--scenario", "daily", status=1).stdout)

        self.sandcast("apply", "--yes")
        self.audit("--fail-on", "medium")
        self.audit("--fail-on", "low", status=1)
        self.assertIn("Enough for daily work", self.audit("--scenario", "daily").stdout)
        self.assertNotIn("unused-grant", self.findings())
        self.assertIn("Wrap the whole agent", self.audit("--scenario", "unattended", status=1).stdout)
        self.assertIn("gVisor", self.audit("--scenario", "untrusted", status=1).stdout)

    def test_history_shows_secret_reads_guard_writes_and_unused_grants(self):
        domains = {"allowedDomains": ["used.example", "idle.example"]}
        self.write("~/.claude/settings.json", {"sandbox": {"enabled": True, "network": domains}})
        self.log_session("one", ["curl https://used.example", "gh pr list", "cat README.md"])
        findings = self.findings()
        self.assertNotIn("past-secret-read", findings)
        self.assertEqual([e["text"] for e in findings["unused-grant"]["evidence"]], ["host idle.example, in 3 calls"])

        self.log_session("two", ["cat ~/.aws/credentials", "echo x >> ~/.bashrc"])
        findings = self.findings()
        self.assertIn("~/.aws/credentials by 1 call", findings["past-secret-read"]["evidence"][0]["text"])
        self.assertIn("~/.bashrc", findings["past-guard-write"]["evidence"][0]["text"])

    def test_names_secrets_and_never_shows_a_value_or_a_control_character(self):
        secret = "hunter2"
        server = {"command": "mcp", "args": [secret], "env": {"SHOP_TOKEN": secret}}
        remote = {"url": f"https://mcp.example/{secret}", "headers": {"Authorization": secret}}
        self.write(".mcp.json", {"mcpServers": {"shop\x1b[2J": server, "remote": remote}})
        hook = {"type": "command", "command": f"X='a {secret}' notify {secret}"}
        self.write("~/.claude/settings.json", {"hooks": {"Stop": [{"hooks": [hook]}]}, "env": {"A_SECRET": secret}})
        self.write("~/.codex/config.toml", f'[mcp_servers.a]\ncommand = "x"\nenv = {{ B_TOKEN = "{secret}" }}\n')
        self.write("~/.aws/credentials", f"[prod]\naws_secret_access_key = {secret}\n")
        self.write(".env", f"DB_PASSWORD={secret}\n")
        self.write("compose.yml", f"services: {{a: {{environment: ['C_TOKEN=${{C_TOKEN:-{secret}}}']}}}}\n")
        self.log_session("one", [f"echo {secret} >> .env"])
        for words in (["--full"], ["--json"]):
            shown = self.sandcast("audit", *words, env={"DEPLOY_TOKEN": secret}).stdout
            self.assertNotIn(secret, shown)
            self.assertNotIn("\x1b", shown)
            for name in ("SHOP_TOKEN", "A_SECRET", "B_TOKEN", "C_TOKEN", "DB_PASSWORD", "DEPLOY_TOKEN"):
                self.assertIn(name, shown)

    def test_each_agent_in_use_is_audited_and_target_picks_one(self):
        self.write("~/.codex/config.toml", 'sandbox_mode = "danger-full-access"\n')
        self.write("~/.gemini/settings.json", {})

        def unsandboxed(*words):
            return [f["subject"] for f in self.json("audit", *words)["findings"] if f["code"] == "sandbox-off"]

        self.assertEqual(unsandboxed(), ["Codex", "Gemini CLI"])
        self.assertEqual(unsandboxed("--target", "gemini"), ["Gemini CLI"])
        self.assertIn("claude, codex, gemini, srt", self.audit("--target", "nono", status=2).stderr)
