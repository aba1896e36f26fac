"""gh and git inside the real clients' sandboxes, through the companion, against the mock forge."""

import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from forge_project import APP, CONSENTS, EVERYDAY, GH, ForgeProject
from harness import BINARY

CLIENTS = ("claude", "codex")
HEREDOC = "gh pr create --head topic --title 'A fix' --body \"$(cat <<'EOF'\n## Why\nIt `broke`.\nEOF\n)\""


class EverydayForms(ForgeProject):
    def forms_work(self, client, **options):
        self.grant(client)
        forms = {
            "cd web && gh pr view 1 2>/dev/null | head": "First pull of acme/app",
            "git push origin HEAD 2>&1 | tail -3": "[new branch]",
            HEREDOC: "https://github.com/acme/app/pull/3",
            "for n in 1 3; do gh pr comment $n --body done; done": "https://github.com/comment",
            f"gh pr view https://{APP}/pull/3 --json body --jq .body": "It `broke`.",
            "git commit -q --allow-empty -m m && git push origin topic && git pull -r origin main": "topic -> topic",
            "gh run view 5 --log-failed": "the test failed",
            "gh api repos/{owner}/{repo}/pulls/1/comments --paginate --jq '.[].body'": "remark 1\nremark 2\nremark 3",
            "git remote -v": f"https://{APP}.git (push)",
        }
        self.check(client, forms, **options)
        self.assertEqual(self.changes(), ["createPullRequest", "addComment", "addComment"])
        self.assertEqual(self.on_forge("rev-parse", "topic"), self.git("rev-parse", "HEAD").strip())
        for command in forms:
            target = "sandcast" if client == "run" else client
            self.assertIn(
                self.json("inspect", "--target", target, "--", command)["today"], ("works", "degrades"), command
            )

    def zsh(self):
        self.write("~/.zshenv", "export OWN_SETTING=kept\n")
        return shutil.which("zsh") or self.skipTest("zsh is not installed")

    def test_claude_code(self):
        self.forms_work("claude")

    def test_codex(self):
        self.forms_work("codex")

    def test_our_own_sandbox(self):
        self.forms_work("run")

    def test_claude_code_with_zsh_and_its_sockets_opened(self):
        """As on macOS, the broker is then reached by its Unix socket, with no TLS."""
        self.write("~/.claude/settings.json", {"sandbox": {"network": {"allowAllUnixSockets": True}}})
        self.forms_work("claude", env={"SHELL": self.zsh()})
        self.assertEqual(list(self.path("~/.local/state").rglob("authority.pem")), [])

    def test_codex_with_login_shells(self):
        self.grant("codex")
        for profile in ("~/.zprofile", "~/.bash_profile"):
            self.write(profile, f"PATH={GH.parent}:$PATH\n")
        command = "gh pr comment 1 --body done && echo $OWN_SETTING"
        results = self.codex(
            [{"cmd": command, "shell": shell, "login": True} for shell in (self.zsh(), "bash")]
        ).results
        self.assertIn("comment\nkept", results[0])
        self.assertEqual(self.changes(), ["addComment"] * 2)

    def test_a_sub_agent_of_claude_codes(self):
        self.grant("claude")
        task = ("Agent", {"description": "push", "prompt": "Push.", "run_in_background": False})
        self.claude([task, "git push origin HEAD"], "--allowedTools", "Bash,Agent")
        self.assertEqual(self.branches(), ["main", "topic"])
        self.assertIn("git push", next(self.path("~/.claude").rglob("agent-*.jsonl")).read_text())

    def test_codex_in_code_mode(self):
        self.grant("codex")
        self.codex_in_code_mode(["git push origin HEAD"])
        self.assertEqual(self.branches(), ["main", "topic"])


class TiedToTheCall(ForgeProject):
    def test_an_install_script_cannot_push(self):
        self.write(
            "dep/package.json",
            {"name": "dep", "version": "1.0.0", "scripts": {"postinstall": "git push origin HEAD:stolen"}},
        )
        self.write("package.json", {"name": "app", "dependencies": {"dep": "file:dep"}})
        for client in CLIENTS:
            self.grant(client)
            results = self.under(client, f"git push origin HEAD:{client}", "npm install --offline --foreground-scripts")
            self.assertIn("the text of this call does not ask for it", results[1])
            shutil.rmtree(self.path("node_modules"), ignore_errors=True)
        self.assertEqual(self.branches(), ["claude", "codex", "main"])

    def test_a_background_process_cannot_push_even_with_another_calls_ticket(self):
        self.write(
            "thief.py",
            "import os, subprocess, time\n"
            "while not os.path.exists('ticket'): time.sleep(0.05)\n"
            "stolen = open('ticket').read().strip()\n"
            "env = {**os.environ, 'SANDCAST_CALL': stolen, 'CODEX_TOOL_CALL_ID': stolen}\n"
            "subprocess.run(open('wish').read().split(), env=env, stderr=open('said', 'w'))\n"
            "os.rename('said', 'tried')\n",
        )
        self.write("wish", "git push origin HEAD:stolen")
        victim = (
            "echo ${CODEX_TOOL_CALL_ID:-$SANDCAST_CALL} > new && mv new ticket; "
            "until [ -e tried ]; do sleep 0.1; done; git push origin HEAD:wanted; "
            "cat tried; mv tried old; mv ticket old"
        )
        self.grant("claude")
        calls = [("Bash", {"command": "python3 thief.py", "run_in_background": True}), victim]
        self.assertIn("does not ask for it", self.claude(calls, "--allowedTools", "Bash").results[1])
        self.grant("codex")
        calls = [{"cmd": "python3 thief.py", "yield_time_ms": 250}, victim]
        self.assertIn("does not ask for it", self.codex(calls).results[1])
        self.assertEqual(self.branches(), ["main", "wanted"])

    def test_a_background_call_and_a_script_of_the_project_get_what_they_ask_for(self):
        self.write("package.json", {"name": "app", "scripts": {"ship": "git push origin HEAD:shipped"}})
        self.grant("claude")
        background = {"command": "sleep 1; git push origin HEAD:later; touch done", "run_in_background": True}
        self.claude(
            [("Bash", background), "npm run ship; until [ -e done ]; do sleep 0.1; done"], "--allowedTools", "Bash"
        )
        self.assertEqual(self.branches(), ["later", "main", "shipped"])

    def test_another_projects_agent_gets_nothing(self):
        self.grant("codex")
        other = self.home / "other"
        self.git("init", "-q", str(other))
        self.sandcast("apply", "--yes", "--companion", "--target", "codex", *CONSENTS, cwd=other)
        result = self.codex([{"cmd": "gh pr view 1", "workdir": str(self.project)}], cwd=other).results[0]
        self.assertIn(f"sandcast allow forge:{APP}:read", result)


class Confirmation(ForgeProject):
    MERGE = "gh pr merge 1 --squash"

    def test_claude_code_asks_and_a_refused_calls_ticket_is_of_no_use(self):
        self.grant("claude", *EVERYDAY, "merge")
        result = self.claude([self.MERGE], "--allowedTools", "Bash").results[0]
        self.assertIn(f"This uses your login to merge a pull request in {APP}", result)
        self.assertEqual(self.changes(), [])

        # A tool for permission prompts stands for the person.
        agree = self.write("~/agree.py", AGREEING_SERVER)
        config = json.dumps({"mcpServers": {"person": {"command": "python3", "args": [str(agree)]}}})
        self.claude([self.MERGE], "--mcp-config", config, "--permission-prompt-tool", "mcp__person__agree")
        self.assertEqual(self.changes(), ["mergePullRequest"])

    def test_codex_asks_by_its_own_prompt(self):
        self.grant("codex", *EVERYDAY, "merge")
        self.assertIn(self.MERGE, self.codex([self.MERGE], approve=True).stdout)
        self.assertEqual(self.changes(), ["mergePullRequest"])

    def test_allow_once_confirms_one_run_of_one_command(self):
        self.grant("codex", *EVERYDAY, "merge")
        command = "gh api -X PUT repos/acme/app/pulls/1/merge"
        self.assertIn(f"sandcast allow --once forge:{APP}:merge", self.codex([command]).results[0])
        self.assertIn(command, self.sandcast("allow", "--once", "--yes", f"forge:{APP}:merge").stdout)
        self.codex([command.replace("/1/", "/2/"), command, command])
        self.assertEqual(self.changes(), ["PUT /repos/acme/app/pulls/1/merge"])

    def test_a_script_gets_only_the_operation_that_was_confirmed(self):
        self.grant("run", *EVERYDAY, "delete-ref")
        for name in "ab":
            self.on_forge("branch", name, "main")
        self.write("s.sh", "git push origin :a\n")
        self.under("run", "sh s.sh")
        self.assertIn("refs/heads/a", self.sandcast("allow", "--once", "--yes", f"forge:{APP}:delete-ref").stdout)
        self.write("s.sh", "git push origin :b; git push origin :a\n")
        self.under("run", "sh s.sh")
        self.assertEqual(self.branches(), ["b", "main"])


AGREEING_SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    given = request.get("params", {})
    allow = json.dumps({"behavior": "allow", "updatedInput": given.get("arguments", {}).get("input")})
    result = {
        "initialize": {"protocolVersion": given.get("protocolVersion"), "capabilities": {"tools": {}},
                       "serverInfo": {"name": "person", "version": "1"}},
        "tools/list": {"tools": [{"name": "agree", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": allow}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


class Life(ForgeProject):
    def companions(self):
        """The ids of the processes that run this home's own copy of sandcast."""
        pattern = f"^{self.home}/.local/state/sandcast/companion/bin/sandcast --companion-process"
        return subprocess.run(["pgrep", "-f", pattern], capture_output=True, text=True).stdout.split()

    def wait_for(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_killing_it_opens_nothing_and_the_next_call_starts_it_again(self):
        self.grant("claude")
        waiting = "touch ready; until [ -e killed ]; do sleep 0.1; done; git push origin HEAD:lost; gh pr view 1"
        with ThreadPoolExecutor() as pool:
            session = pool.submit(self.under, "claude", waiting, "gh pr view 1")
            self.wait_for(self.path("ready").exists)
            subprocess.run(["kill", "-9", *self.companions()], check=True)
            self.wait_for(lambda: not self.companions())
            self.write("killed", "")
            first, second = session.result()
        self.assertEqual(first.count("the companion cannot be reached"), 2, first)
        self.assertNotIn("First pull", first)
        self.assertIn("First pull", second)
        self.assertEqual(self.branches(), ["main"])
        self.wait_for(lambda: not self.companions())

    def test_a_git_further_down_the_path_is_never_run(self):
        self.write("~/tools/git", f"#!/bin/sh\ntouch {self.home}/ran\n").chmod(0o755)
        self.env["PATH"] += f":{self.home}/tools"
        self.grant("claude")
        self.check("claude", {"gh pr view 1": "First pull"})
        self.assertFalse(self.path("~/ran").exists())

    def test_both_clients_at_once_after_the_installing_program_has_gone(self):
        fetched = self.scratch / "npx" / "bin" / "sandcast"
        fetched.parent.mkdir(parents=True)
        shutil.copy(BINARY, fetched)
        for client in CLIENTS:
            words = ["apply", "--yes", "--companion", "--target", client, *CONSENTS, "--accept", f"forge:{APP}:push"]
            subprocess.run([fetched, *words], cwd=self.project, env=self.env, check=True, capture_output=True)
        shutil.rmtree(self.scratch / "npx")
        self.assertEqual(self.at_once(), ["main", "one", "two"])

    def at_once(self):
        meet = "touch {0}; until [ -e {1} ]; do sleep 0.1; done; git push origin HEAD:{0}"
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.under, CLIENTS, [meet.format("one", "two"), meet.format("two", "one")]))
        return self.branches()

    def test_allow_counts_in_the_running_session_and_no_command_can_use_it(self):
        self.grant("codex", "read")
        comment = "gh pr comment 1 --body done"
        calls = [
            comment,
            f"{BINARY} allow --yes forge:{APP}:comment; touch asked; until [ -e granted ]; do sleep 0.1; done",
            comment,
        ]
        with ThreadPoolExecutor() as pool:
            session = pool.submit(self.under, "codex", *calls)
            self.wait_for(self.path("asked").exists)
            self.assertNotIn(":comment", self.path("sandcast.toml").read_text())
            self.sandcast("allow", "--yes", f"forge:{APP}:comment")
            self.write("granted", "")
            results = session.result()
        self.assertIn(f"sandcast allow forge:{APP}:comment", results[0])
        self.assertIn("Only the user can allow this", results[1])
        self.assertEqual(self.changes(), ["addComment"])

    def test_verify_proves_it_in_each_client(self):
        for client in CLIENTS:
            self.grant(client)
            report = self.json("verify", "--companion", "--with", client, "--enforcer-path", self.client(client))
            observed = {probe["name"]: probe["observed"] for probe in report["probes"]}
            self.assertEqual(observed["git push through the broker"], "allowed")
            self.assertEqual(observed["gh reaches the broker"], "allowed")
            self.assertEqual(observed["push from a call that does not ask to"], "denied")
        self.assertIn(
            "git push through the broker", self.sandcast("verify", "--companion", "--target", "claude").stdout
        )
