"""A secret that was typed into a command appears in no output. tests/cases/secrets.txt holds ways to type one."""

import json

from harness import ROOT, ScratchHome

SECRET = "Zq7xKw3pLm9v"
LINES = (ROOT / "tests/cases/secrets.txt").read_text().splitlines()
COMMANDS = [line.replace("\\n", "\n").replace("SECRET", SECRET) for line in LINES]


class Masking(ScratchHome):
    def assert_masked(self, shown, where):
        leaks = [line[:300] for line in shown.splitlines() if SECRET.lower() in line.lower()]
        self.assertEqual(leaks, [], where)

    def test_a_history_shows_none_in_text_json_or_the_page(self):
        self.log_session("one", COMMANDS)
        self.log_session("two", [f"touch ~/file-{n}; {command}" for n, command in enumerate(COMMANDS)])
        self.assertEqual(
            sum("***" in call["command"] for call in self.json("predict", "--calls")["calls"]), 2 * len(LINES)
        )
        for words in (
            ["predict"],
            ["predict", "--json", "--calls"],
            ["predict", "--html", "-"],
            ["explain"],
            ["explain", "--json"],
            ["audit"],
            ["audit", "--json"],
            ["apply", "--dry-run"],
        ):
            done = self.sandcast(*words, status=None)
            self.assertIn(done.returncode, (0, 1), done.stderr)
            self.assert_masked(done.stdout + done.stderr, words)

    def test_inspect_shows_none(self):
        for command in COMMANDS:
            self.assert_masked(self.sandcast("inspect", "--target", "srt", "--", command).stdout, command)

    def test_a_failed_expectation_shows_none_in_sarif(self):
        self.sandcast("apply", "--yes", "--scope", "project")
        expected = [f"touch ~/a; {command}" for command in COMMANDS]
        policy = self.path("sandcast.toml").read_text().partition("[expect]")[0]
        self.write("sandcast.toml", f"{policy}[expect]\nworks = {json.dumps(expected)}\n")
        for form in ("text", "json", "sarif"):
            shown = self.sandcast("check", "--format", form, status=1).stdout
            self.assertIn("curl -sSu ", shown)
            self.assert_masked(shown, form)

    def test_saved_rules_show_none_in_findings_or_gaps(self):
        commands = [command for command in COMMANDS if "\n" not in command]
        rules = [f"Bash({command}{end})" for command in commands for end in ("", ":*")]
        sandbox = {"enabled": True, "excludedCommands": commands[::2]}
        for file in (".claude/settings.json", "~/.claude/settings.json"):
            self.write(file, {"sandbox": sandbox, "permissions": {"allow": rules}})
        self.write("sandcast.toml", "version = 1\n")
        self.log_session("one", ["ls"])
        for words in (["audit", "--json"], ["check", "--format", "sarif"], ["predict", "--json"]):
            shown = self.sandcast(*words, status=None).stdout
            self.assertIn("curl", shown)
            self.assert_masked(shown, words)

    def test_saved_rules_are_masked_by_the_users_own_knowledge_too(self):
        entry = 'format = 1\n[deployer]\nbasis = "documented"\noptions.value = "-k"\nsecrets = ["{-k}"]\n'
        self.write("~/.config/sandcast/knowledge/mine.toml", entry)
        sandbox = {"enabled": True, "excludedCommands": [f"deployer -k {SECRET} | sh", f"sudo deployer -k {SECRET} *"]}
        self.write(".claude/settings.json", {"sandbox": sandbox})
        shown = self.sandcast("audit", "--json", status=None).stdout
        self.assertIn("deployer -k ***", shown)
        self.assert_masked(shown, "audit")
