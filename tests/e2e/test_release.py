"""Holds the binary to each release in tests/release: its scripts keep working, and what it stored opens whole."""

import json
import re
import shutil
import sys
import unittest
from pathlib import Path

import tomllib
from harness import ROOT
from run_support import enter_private_network

RELEASES = ROOT / "tests/release"
sys.path.insert(0, str(RELEASES))

import interface  # noqa: E402
import snapshots  # noqa: E402
from workbench import STATE, Workbench  # noqa: E402

# Recorded names that the recorded steps may no longer show, because the thing that they named is gone.
RETIRED = {
    # No grant in sandcast.toml counts until its content is accepted, so a version may leave it writable.
    "deny_write:./sandcast.toml",
    "deny_write:@HOME@/project/sandcast.toml",
}


def read(path):
    return json.loads(path.read_text())


class Options(Workbench):
    def assert_listed(self, recorded):
        self.assertEqual(interface.lost_options(recorded, interface.offered_options(self.help_of)), [])

    def assert_parsed(self, command, options):
        """An error that names the last word shows that all before it were understood, and nothing is run."""
        done = self.sandcast(command, *interface.every_option(options), "--the-last-word", status=None)
        self.assertIn("--the-last-word", done.stderr)

    def check_help_lists_them(self):
        self.assert_listed(self.recording)

    def check_they_are_understood(self):
        for command, options in self.recording.items():
            self.assert_parsed(command, options)


class Script(Workbench):
    def check_exit_codes_keys_and_names(self):
        if self.recording.get("needs_sandbox"):
            enter_private_network()
        outputs = self.play(self.recording["steps"])
        lost = {
            kind: interface.lost_json(was, outputs[kind], RETIRED) for kind, was in self.recording["outputs"].items()
        }
        self.assertEqual(lost, dict.fromkeys(lost, []))


class Stored(Workbench):
    """Starts in the home as the release left it. `self.states` holds that and each earlier one, oldest first."""

    maxDiff = 4000

    def setUp(self):
        super().setUp()
        text = self.fill(json.dumps([layer["files"] for layer in self.recording["layers"]]))
        for placeholder, digits in snapshots.hash_values(self.recording["hashes"], self.fill).items():
            text = text.replace(placeholder, digits)
        self.states = snapshots.unpack(json.loads(text))
        self.facts = self.recording["facts"]
        snapshots.restore(self.home, self.states[-1])
        self.log_history(self.recording["history"])

    def ask(self, command, *words):
        return self.json(command, *self.words(self.facts["options"]), *words)

    def apply(self, *words):
        return self.ask("apply", *self.words(self.facts.get("apply_options", "")), "--yes", *words)

    def undo(self, *words):
        self.ask("undo", "--yes", *words)

    def assert_home_is(self, expected):
        """In the state folder only the release's own files count: a later version may keep more there."""
        recorded = {name for entries in self.states for name, entry in entries.items() if "text" in entry}

        def comparable(entries):
            return {
                name: entry
                for name, entry in entries.items()
                if name in recorded or not (Path(name).is_relative_to(STATE) or Path(STATE).is_relative_to(name))
            }

        now, expected = comparable(snapshots.snapshot(self.home)), comparable(expected)
        different = [name for name in sorted({*now, *expected}) if now.get(name) != expected.get(name)]
        self.assertEqual({name: now.get(name) for name in different}, {name: expected.get(name) for name in different})

    def config(self):
        return self.path(self.facts["config"]).read_text()

    def assert_config(self, has, lacks):
        self.assertEqual([host for host in [*has, *lacks] if host in self.config()], has)


class Applied(Stored):
    fact = "grants"

    def setUp(self):
        super().setUp()
        self.grants = self.facts["grants"]
        self.others = [*self.grants["users"], *self.grants.get("listed", [])]

    def apply_more(self):
        self.assertTrue(self.apply("--accept", f"host:{self.grants['pending']}")["applied"])

    def check_undo_restores_every_byte(self):
        for earlier in reversed(self.states[:-1]):
            self.undo()
            self.assert_home_is(earlier)

    def check_an_apply_over_it_keeps_all_and_both_are_undone(self):
        self.assert_config([*self.grants["sandcasts"], *self.others], lacks=[self.grants["pending"]])
        self.apply_more()
        self.assert_config([*self.grants["sandcasts"], *self.others, self.grants["pending"]], lacks=[])
        for earlier in reversed(self.states):
            self.undo()
            self.assert_home_is(earlier)

    def check_undo_can_keep_a_later_edit(self):
        config = self.path(self.facts["config"])
        config.write_bytes(config.read_bytes().replace(self.facts["users_value"].encode(), b"edited.example"))
        self.undo("--keep-edited")
        self.assert_config(["edited.example"], lacks=self.grants["sandcasts"][-1:])

    def check_prune_takes_out_only_sandcasts_own(self):
        shutil.rmtree(self.home / snapshots.LOGS)
        self.log_session("new", ["ls"])
        self.apply()
        self.assert_config([*self.grants["sandcasts"], *self.others], lacks=[])
        self.apply("--prune")
        self.assert_config(self.others, lacks=self.grants["sandcasts"])

    def check_refuse_takes_out_only_sandcasts_own(self):
        refused, *rest = self.grants["sandcasts"]
        self.apply(*(word for host in [refused, *self.grants["users"]] for word in ("--refuse", f"host:{host}")))
        self.assert_config([*rest, *self.others], lacks=[refused])


class PolicyFile(Applied):
    fact = "policy"

    def entries(self):
        """Each list entry of sandcast.toml, with the list that it is in."""
        tables = tomllib.loads(self.path("sandcast.toml").read_text())
        lists = {f"{name}.{key}": tables[name][key] for name in ("policy", "review", "expect") for key in tables[name]}
        return {f"{name} {entry}" for name, entries in lists.items() for entry in entries}

    def remarks(self):
        """Each comment of the user's, with the line that it stands on or above."""
        lines = [line.strip() for line in self.path("sandcast.toml").read_text().splitlines()]
        found = set()
        for number, line in enumerate(lines):
            code, mark, remark = line.partition(self.facts["policy"]["comment_mark"])
            below = (later for later in lines[number:] if later and not later.startswith("#"))
            if mark:
                found.add((remark, (code or next(below, "")).partition("#")[0].strip()))
        return found

    def check_the_acceptance_counts(self):
        self.assertNotIn("untrusted_policy", self.apply("--dry-run"))

    def check_its_rules_and_decisions_hold(self):
        policy = self.facts["policy"]
        standings = {rule["portable_id"]: rule["standing"] for rule in self.ask("explain")["rules"]}
        out_of_force = (None, "pending", "recommended", "refused")
        self.assertEqual([rule for rule in policy["rules"] if standings.get(rule) in out_of_force], [])
        self.assertEqual({rule: standings.get(rule) for rule in policy["decisions"]}, policy["decisions"])
        asks = {rule["target"]: rule["asks"] for rule in self.ask("predict")["policy"]["outside"]}
        self.assertEqual({command: asks.get(command) for command in policy["asks"]}, policy["asks"])
        self.assertEqual(self.json("check", status=None)["expectations"], policy["expectations"])

    def check_a_rewrite_keeps_its_entries_and_comments(self):
        entries, remarks = self.entries(), self.remarks()
        self.assertTrue(remarks)
        self.apply_more()
        self.assertEqual(entries - self.entries(), set())
        self.assertEqual(self.remarks(), remarks)


class NpmCopy(Stored):
    fact = "npm"

    def check_it_counts_in_the_forecast(self):
        report = self.ask("inspect", "--", "npm install")
        self.assertIn(self.facts["npm"]["registry"], [need["target"] for need in report["needs"]])
        denied = [need["target"] for need in report["targets"][0]["today"]["denied"]]
        self.assertNotIn(self.facts["npm"]["registry"], denied)
        self.assertNotEqual(report["today"], "breaks")

    def check_apply_takes_it_for_its_own_and_updates_it(self):
        npm = self.facts["npm"]
        self.write("~/.npmrc", self.path("~/.npmrc").read_text().replace(npm["registry"], "moved.example"))
        gaps = [gap["code"] for target in self.apply()["targets"] for gap in target["gaps"]]
        self.assertNotIn("npm-mirror", gaps)
        (named,) = re.findall(r'NPM_CONFIG_GLOBALCONFIG"? ?[:=] "(.*?)"', self.config())
        self.assertIn("moved.example", Path(named).read_text())
        self.assertNotIn(npm["token"], Path(named).read_text())


class Interrupted(Stored):
    fact = "interrupted"

    def check_undo_goes_all_the_way_back(self):
        self.undo()
        self.assert_home_is(self.states[0])

    def check_apply_tells_and_does_the_work(self):
        grants = self.facts["interrupted"]
        accepted = (word for host in grants["sandcasts"] for word in ("--accept", f"host:{host}"))
        self.assertTrue(self.apply(*accepted)["interrupted"])
        self.assert_config([*grants["sandcasts"], *grants["users"]], lacks=[])
        self.assertFalse(self.apply()["interrupted"])
        self.undo()
        self.assert_home_is(self.states[0])


class KilledRun(Stored):
    fact = "run"

    def check_the_next_run_clears_up_and_updates_the_npm_copy(self):
        enter_private_network()
        npm = self.facts["run"]
        self.write("~/.npmrc", self.path("~/.npmrc").read_text().replace(npm["registry"], "moved.example"))
        script = "cat $NPM_CONFIG_USERCONFIG $NPM_CONFIG_GLOBALCONFIG"
        settings = self.sandcast("run", "--", "sh", "-c", script).stdout
        self.assertIn("moved.example", settings)
        self.assertNotIn(npm["token"], settings)
        left = {name for name in snapshots.snapshot(self.home) if name.startswith("project")}
        self.assertEqual(left, {name for name in self.states[0] if name.startswith("project")})


class Knowledge(Stored):
    fact = "knowledge"

    def check_it_yields_the_same_needs(self):
        """A need that the release never showed is an addition. One that it showed only elsewhere is a misreading."""
        recorded = self.facts["knowledge"]["needs"]
        known = {need for needs in recorded.values() for need in needs}
        for command, needs in recorded.items():
            self.assertEqual([need for need in self.needs_of(command) if need in known], needs, command)

    def check_it_yields_the_same_exclusions(self):
        self.assertEqual(self.outside_rules(), self.facts["knowledge"]["outside"])


def tests_of(kind, recording, name="Recorded"):
    """A test case that runs the kind's own checks on a recording."""
    checks = {"test" + key.removeprefix("check"): check for key, check in vars(kind).items() if key.startswith("check")}
    return type(name, (kind,), {"recording": recording, **checks})


def cases_of(release):
    yield Options, release / "options.json"
    for path in sorted((release / "scripts").iterdir()):
        yield Script, path
    for path in sorted((release / "stored").iterdir()):
        kinds = (Applied, PolicyFile, NpmCopy, Interrupted, KilledRun, Knowledge)
        fitting = [kind for kind in kinds if kind.fact in read(path)["facts"]]
        assert fitting, f"{path}: no test knows its facts"
        yield from ((kind, path) for kind in fitting)


for release in sorted(path for path in RELEASES.iterdir() if path.is_dir() and path.name != "__pycache__"):
    for kind, path in cases_of(release):
        name = f"{kind.__name__}_{release.name}_{path.stem}".replace("-", "_")
        globals()[name] = tests_of(kind, read(path), name)


class ChecksCanFail(unittest.TestCase):
    """Each alters a recording, so that the binary seems to have broken a promise."""

    def recording(self, name):
        return read(RELEASES / "a2b8f63" / f"{name}.json")

    def assert_fails(self, kind, recording, check, naming):
        result = tests_of(kind, recording)(f"test_{check}").run()
        if result.skipped:
            self.skipTest(result.skipped[0][1])
        self.assertEqual(len(result.failures), 1, result.errors)
        self.assertIn(naming, result.failures[0][1].partition("AssertionError")[2])

    def stored_with(self, name, old, new):
        text = json.dumps(self.recording(f"stored/{name}"))
        self.assertIn(old, text)
        return json.loads(text.replace(old, new))

    def test_a_lost_command_option_or_choice(self):
        for lost, naming in (
            ({"gone": {"--json": "flag"}}, "gone"),
            ({"apply": {"--gone": "flag"}}, "--gone"),
            ({"check": {"--format": ["gone", "json"]}}, "gone"),
        ):
            self.assert_fails(Options, lost, "help_lists_them", naming)
            self.assert_fails(Options, lost, "they_are_understood", naming)
        self.assert_fails(Options, {"apply": {"--yes": "value"}}, "help_lists_them", "--yes")

    def test_a_changed_exit_code_key_type_or_name(self):
        step = {"sandcast": "inspect --json -- 'curl a.example; touch a'", "status": 0, "json": "inspect"}
        for status, keys, values, naming in (
            (1, {}, {}, "exit status"),
            (0, {"needs[].gone": "string"}, {}, "needs[].gone"),
            (0, {"needs[].hard": "number"}, {}, "needs[].hard"),
            (0, {"needs[].port": "number"}, {}, "optional number"),
            (0, {}, {"needs[].kind": ["host", "gone"]}, "never gone"),
        ):
            script = {"steps": [{**step, "status": status}], "outputs": {"inspect": {"keys": keys, "values": values}}}
            self.assert_fails(Script, script, "exit_codes_keys_and_names", naming)

    def test_a_backup_that_restores_other_bytes(self):
        recording = self.recording("stored/srt")
        files = recording["layers"][-1]["files"]
        (before,) = (name for name in files if name.endswith(".before"))
        files[before] = {"mode": "600", "lines": ["{}\n"]}
        self.assert_fails(Applied, recording, "undo_restores_every_byte", ".srt-settings.json")

    def test_a_ledger_that_is_misread(self):
        grant = r'"grant\thost\tlearned.example\t-\n"'
        forgotten = self.stored_with("srt", grant, r'"\n"')
        claimed = self.stored_with("srt", grant, grant + ", " + grant.replace("learned", "mine"))
        for check in ("prune_takes_out_only_sandcasts_own", "refuse_takes_out_only_sandcasts_own"):
            self.assert_fails(Applied, forgotten, check, "learned.example")
            self.assert_fails(Applied, claimed, check, "mine.example")

    def test_an_acceptance_that_is_not_found(self):
        recording = self.stored_with("claude", "sandcast/accepted/", "sandcast/accepted/lost-")
        self.assert_fails(PolicyFile, recording, "the_acceptance_counts", "untrusted_policy")
        self.assert_fails(PolicyFile, recording, "its_rules_and_decisions_hold", "host:db.example:8443")

    def test_a_comment_or_mark_that_a_rewrite_loses(self):
        for old, new, naming in (("# Ours: the end.", "", "the end"), ("file = true", "file = false", "listed.lock")):

            class Forgetful(PolicyFile):
                check_rewrite = PolicyFile.check_a_rewrite_keeps_its_entries_and_comments

                def apply_more(self, old=old, new=new):
                    super().apply_more()
                    self.write("sandcast.toml", self.path("sandcast.toml").read_text().replace(old, new))

            self.assert_fails(Forgetful, self.recording("stored/claude"), "rewrite", naming)

    def test_an_npm_copy_that_is_not_recognised(self):
        unread = self.stored_with("claude", r'here.\n", "registry=', r'here.\n", "; registry=')
        self.assert_fails(NpmCopy, unread, "it_counts_in_the_forecast", "unexpectedly found")
        foreign = self.stored_with("claude", "sandcast/npm", "sandcast/other")
        self.assert_fails(NpmCopy, foreign, "apply_takes_it_for_its_own_and_updates_it", "npm-mirror")

    def test_a_knowledge_key_that_is_ignored(self):
        recording = self.stored_with("knowledge", r'"offline = \"--offline\"\n"', r'"\n"')
        self.assert_fails(Knowledge, recording, "it_yields_the_same_needs", "acme build --offline")
