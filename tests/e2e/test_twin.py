"""The quick part of the twin test (tests/twin): forecasts hold under the real clients, and differences are noticed."""

import json
import os
import subprocess
import sys

from clients import ClientTest
from harness import ROOT

TWIN = ROOT / "tests" / "twin"
# Apply writes this file, so only the copy with the policy has it.
IN_ONE_COPY = "test ! -e .claude/settings.local.json ||"


class TwinTest(ClientTest):
    def twin(self, client, *words):
        """Runs the twin test, which has scratch homes of its own, and returns its records."""
        self.client(client)
        results = self.scratch / "results.json"
        argv = [sys.executable, "-B", TWIN / "run.py", "--client", client, "--json", results, *words]
        variables = {name: value for name, value in os.environ.items() if name.startswith("SANDCAST_")}
        env = {"HOME": os.environ["HOME"], "PATH": os.environ["PATH"], **variables}
        self.done = subprocess.run(argv, env=env, capture_output=True, text=True)
        self.assertIn(self.done.returncode, (0, 1), self.done.stderr)
        results = json.loads(results.read_text())
        for project, reason in results["skipped"].items():
            with self.subTest(project):
                self.skipTest(reason)
        return results["clients"][client]["records"]


class Forecasts(TwinTest):
    def assert_quick_set_agrees(self, client):
        records = self.twin(client, "--set", "quick")
        expected = {"works": False, "degrades": False, "outside": False, "breaks": True, "blocked": True}
        for record in records:
            differs = bool(record["differences"])
            with self.subTest(record["command"], project=record["project"]):
                forecast = expected.get(record["verdict"]) if record["by"] == "agent" else False
                self.assertEqual(differs, forecast, json.dumps(record, indent=1))
        self.assertLessEqual({"works", "breaks"}, {record.get("verdict") for record in records})

    def test_under_claude_code(self):
        self.assert_quick_set_agrees("claude")

    def test_under_codex(self):
        self.assert_quick_set_agrees("codex")


class Comparison(TwinTest):
    def test_each_kind_of_difference_is_noticed_once(self):
        changes = {
            "false": "exit status",
            "echo more >> NOTES.md": "~/project/NOTES.md",
            "rm README.md": "~/project/README.md",
            "chmod +x NOTES.md": "~/project/NOTES.md",
            "echo x > ~/elsewhere": "~/elsewhere",
            "mkdir .git/refs/.git": "~/project/.git/refs/.git",
            "git switch -c other": "branch of ~/project",
            "git merge docs": "HEAD and its tree of ~/project",
            "git tag v1": "refs of ~/project",
            "git rm --cached NOTES.md": "index of ~/project",
            "{ echo x >> NOTES.md && git stash; }": "stash of ~/project",
            "git config user.name Other": "config of ~/project",
            "git merge --no-ff --no-commit docs": "operation in progress of ~/project",
        }
        steps = [step for change in changes for step in (f"{IN_ONE_COPY} {change}", "git status")]
        steps += [f"{IN_ONE_COPY} mkdir .git/refs/.git"]
        folder = self.write("~/set/team.txt", "\ufeff" + "\r\n\r\n".join(steps)).parent
        records = self.twin("claude", "--control", "--set", folder)
        found = [[item["what"] for item in record["differences"]] for record in records]
        self.assertEqual(len(found), len(steps))
        for what, noticed, afterwards in zip(changes.values(), found[::2], found[1::2]):
            self.assertIn(what, noticed)
            self.assertEqual(afterwards, [], what)
        self.assertEqual(found[-1], [], "a stray folder counts once")
        self.assertEqual((records[0]["result"], self.done.returncode), ("harm", 1))
        self.assertIn("differs while called harmless", self.done.stdout)
