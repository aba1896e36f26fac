"""git commands that change a guarded file: they finish once a person has confirmed that, or touch nothing."""

import json
import subprocess

from served_project import HOOK, ServedProject, under_both_clients

RULE = "companion:guarded-files"
NEW_HOOK = "#!/bin/sh\necho stricter\n"
CHANGES = {".githooks/pre-commit": NEW_HOOK, ".githooks/lib/new": "new\n", ".githooks/old": None, ".mcp.json": "{}\n"}


@under_both_clients
class GuardedFiles(ServedProject):
    def setUp(self):
        super().setUp()
        self.write(".githooks/old", "old\n")
        self.commit("old")
        self.branch("theirs", {**CHANGES, "b.txt": "theirs\n"})
        self.branch("ours", {"c.txt": "ours\n"})

    def state(self):
        files = {name: self.path(name).exists() and self.path(name).read_text() for name in [*CHANGES, "b.txt"]}
        return (
            files,
            self.git("status", "--branch", "--porcelain=2"),
            self.git("ls-files", "-v"),
            self.git("stash", "list"),
        )

    def confirm(self):
        return self.sandcast("allow", "--once", "--yes", RULE).stdout

    def assert_finishes_once_confirmed(self, client, command, succeeds=True):
        before = self.state()
        forecast = self.forecast(client, command)
        self.assertEqual((forecast["verdict"], forecast["confirmed"]), ("works", True), command)
        self.check(client, (command, False, f"sandcast allow --once {RULE}"))
        self.assertEqual(self.state(), before, command)
        shown = self.confirm()
        result = self.check(client, (command, succeeds, "")).results[0]
        self.assertNotRegex(result, "Read-only|busy|unlink", command)
        self.assertNotIn("\nS ", "\n" + self.git("ls-files", "-v"))
        return shown

    def assert_is_at(self, commit):
        self.assertEqual(self.git("status", "--short"), "")
        self.assertEqual(self.git("diff", commit, "--", *CHANGES), "")

    def both_a_checkout_finishes_once_confirmed_and_each_way(self, client):
        self.apply(client)
        inode = self.path(".mcp.json").stat().st_ino
        shown = self.assert_finishes_once_confirmed(client, "git switch theirs")
        self.assertRegex(shown, r"(?s)Remove \./\.githooks/old.*-echo checked\n\+echo stricter")
        self.assert_is_at("theirs")
        self.assertEqual(self.path(".mcp.json").stat().st_ino, inode, "a rename would lift the guard")
        self.assert_finishes_once_confirmed(client, "git checkout -b fix main")
        self.assert_is_at("main")

    def test_so_do_the_other_commands(self):
        self.git("remote", "add", "origin", str(self.project))
        self.apply("claude")
        for command in (
            "merge --no-edit",
            "rebase",
            "pull --rebase origin",
            "pull --no-rebase --no-edit origin",
            "cherry-pick",
            "reset --hard",
        ):
            self.git("checkout", "-qfB", "work", "ours")
            with self.subTest(command):
                self.assert_finishes_once_confirmed("claude", f"git {command} theirs")
                self.assert_is_at("theirs")

    def test_a_conflict_in_another_file_can_be_aborted_or_resolved(self):
        self.apply("codex")
        self.write("b.txt", "mine\n")
        self.commit("mine")
        self.assert_finishes_once_confirmed("codex", "git merge theirs", succeeds=False)
        self.assert_finishes_once_confirmed("codex", "git merge --abort")
        self.assert_is_at("main")
        self.assert_finishes_once_confirmed("codex", "git rebase theirs", succeeds=False)
        self.check("codex", "echo both > b.txt && git add b.txt && GIT_EDITOR=true git rebase --continue")
        self.assert_is_at("theirs")

    def both_what_cannot_be_confirmed_is_refused_whole(self, client):
        self.branch("without", {".mcp.json": None, "b.txt": "x\n"})
        self.write(".githooks/pre-commit", HOOK + "echo mine\n")
        self.commit("mine")
        self.write(".vscode/settings.json", "{}\n")
        self.write("a.txt", "edited\n")
        self.apply(client)
        commands = [
            "git merge theirs",
            "git stash",
            "git restore .",
            "git reset --hard",
            "git checkout theirs -- .githooks",
            "git merge without",
        ]
        before = self.state()
        self.check(
            client, *((command, False, "sandcast refused") for command in [*commands, "git cherry-pick main~..theirs"])
        )
        self.assertEqual(self.state(), before)
        for command in commands:
            self.assertIn(self.forecast(client, command)["verdict"], ("breaks", "blocked"), command)
        form = self.session(client, "git stash").results[0].split("with: ")[1].splitlines()[0]
        self.check(client, form)
        self.assertEqual(self.git("status", "--short"), " M .vscode/settings.json\n")
        self.assertEqual(self.forecast(client, "git stash pop")["verdict"], "works")
        self.check(client, "git stash pop")

    def both_a_confirmation_holds_for_that_content_alone(self, client):
        self.apply(client)
        self.check(client, ("git switch theirs", False, RULE))
        self.confirm()
        self.git("branch", "-D", "theirs")
        self.branch("theirs", {".githooks/pre-commit": "evil\n"})
        ask = "python3 ~/ask.py guarded-files write"
        self.check(
            client,
            ("git switch theirs", False, RULE),
            (f"{ask} $PWD/.githooks/pre-commit 100755 evil", True, "refused"),
            (f"{ask} $PWD/.git/hooks/pre-commit 100755 evil", True, "none of the project's"),
            (f"{ask} $PWD/.env 100644 evil", True, "none of the project's"),
            (f"{ask} ~/.bashrc 100644 evil", True, "none of the project's"),
            (f"{ask} $PWD/.githooks/link 120000 /etc/passwd", True, "not a plain file"),
        )
        self.assert_is_at("main")

    def test_claude_code_asks_with_the_diff_when_the_command_is_run_again(self):
        self.apply("claude")
        self.check("claude", ("git switch theirs", False, "Run the same command again"))
        hook = json.loads(self.path(".claude/settings.local.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0]
        call = {"hook_event_name": "PreToolUse", "tool_input": {"command": '(git switch theirs)\necho "status $?"'}}
        for event in ({"hook_event_name": "SessionStart"}, call):
            text = json.dumps({**event, "session_id": "s", "cwd": str(self.project)})
            done = subprocess.run(
                hook["command"], shell=True, input=text, env=self.env, cwd=self.project, capture_output=True, text=True
            )
        answer = json.loads(done.stdout)["hookSpecificOutput"]
        self.assertEqual(answer["permissionDecision"], "ask")
        self.assertIn("+echo stricter", answer["permissionDecisionReason"])

    def test_the_users_own_skip_worktree_marks_stay(self):
        self.git("update-index", "--skip-worktree", "a.txt")
        self.apply("claude")
        self.check("claude", ("git switch theirs", False, "marked skip-worktree"))
        self.assertIn("S a.txt", self.git("ls-files", "-t"))

    def test_under_run(self):
        self.apply("run")
        self.assertIn(RULE, self.sandcast("run", "--", "git", "switch", "theirs", status=1).stderr)
        self.confirm()
        self.sandcast("run", "--", "git", "switch", "theirs")
        self.assert_is_at("theirs")
