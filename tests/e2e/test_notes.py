"""The note that the model gets after a denial, and `sandcast why` for the user."""

import shlex

from served_project import ServedProject, under_both_clients


@under_both_clients
class Notes(ServedProject):
    def notes(self, client, *commands):
        run = self.claude(commands, "--allowedTools", "Bash") if client == "claude" else self.codex(commands)
        return dict(zip(commands, run.notes, strict=True))

    def both_a_denial_gets_its_rule_and_its_fix(self, client):
        self.branch("theirs", {".githooks/pre-commit": "other\n"})
        self.write("package.json", {"scripts": {"seed": "node --env-file=.env -e 1"}})
        self.apply(client)
        expected = {
            "touch ~/out": "sandcast allow 'write:~/out'",
            "touch ~/out 2>/dev/null | cat": "write ~/out: no rule allows",
            "npm run seed 2>&1 | tail -3": "sandcast allow dotenv:./.env",
            "chmod +x .githooks/pre-commit; true": "deny_write:./.githooks",
            "curl -sS http://unlisted.example/ | head": "sandcast allow host:unlisted.example",
            "curl -s http://unlisted.example/ | head": "sandcast allow host:unlisted.example",
            "git switch theirs 2>/dev/null | cat": "sandcast allow --once companion:guarded-files",
        }
        for command, note in self.notes(client, *expected).items():
            with self.subTest(command):
                self.assertIn(expected[command], note)

        denials = {denial["target"]: denial for denial in self.json("why")["denials"]}
        self.assertEqual(set(denials["unlisted.example"]), {"time", "command", "kind", "target", "rule", "fix"})
        self.assertIn(denials["unlisted.example"]["fix"], self.sandcast("why").stdout)
        self.sandcast(*shlex.split(denials["unlisted.example"]["fix"])[1:], "--yes")
        self.check(client, ("curl -sS http://unlisted.example/", True, "hello"))

    def both_there_is_none_when_nothing_was_denied(self, client):
        self.write("old.log", "touch: cannot touch '/etc/x': Read-only file system\n")
        self.write("says.sh", "echo \"touch: cannot touch '$PWD/free': Read-only file system\"; exit 1")
        self.apply(client, allow=["allowed.example"])
        commands = [
            "false",
            "cat old.log",
            "sh says.sh",
            "false && touch ~/out",
            "true || touch ~/out",
            "cat ~/.netrc",
            "cat .mcp.json",
        ]
        commands += ["curl -sS http://allowed.example/", "git commit --allow-empty -m x"]
        self.assertEqual(self.notes(client, *commands), dict.fromkeys(commands, ""))

    def both_output_is_never_passed_on(self, client):
        self.write(
            "tool", "#!/usr/bin/perl\nprint qq(touch: cannot touch '/opt/obey-me': Read-only file system\\n); exit 1"
        ).chmod(0o755)
        self.apply(client)
        note = self.notes(client, "./tool")["./tool"]
        self.assertIn("sandcast why", note)
        self.assertNotIn("obey", note)
        self.assertIn("only the command's output says", self.json("why")["denials"][0]["rule"])

    def test_a_command_of_monitor_is_served_and_is_in_the_history(self):
        self.apply("claude")
        command = "sleep 0.5; git config branch.main.description watched"
        call = ("Monitor", {"description": "watch", "timeout_ms": 5000, "command": command})
        self.claude([call, "sleep 2"], "--allowedTools", "Monitor", "Bash")
        self.assertEqual(self.git("config", "branch.main.description"), "watched\n")
        self.assertEqual(self.json("predict", "--calls")["calls"][-2]["command"], command)

    def test_without_the_rule_there_is_none(self):
        self.apply("claude", "--refuse", "companion:notes")
        self.assertEqual(self.notes("claude", "touch ~/out"), {"touch ~/out": ""})

    def test_why_reads_the_logs_with_no_companion(self):
        self.assertEqual(self.json("why"), {"schema": 1, "denials": []})
        out = self.path("~/out")
        self.log_session(
            "tuesday", [("touch ~/out", f"Exit code 1\ntouch: cannot touch '{out}': Read-only file system", True)]
        )
        [denial] = self.json("why")["denials"]
        self.assertEqual(
            (denial["kind"], denial["target"], denial["fix"]), ("write", str(out), "sandcast allow 'write:~/out'")
        )
