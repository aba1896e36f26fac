"""`apply` and `undo`, as a user meets them."""

import json
import os
import re
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import tomllib
from harness import BINARY, PLATFORM, ScratchHome

SETTINGS = ".claude/settings.local.json"
STATE = "~/.local/state/sandcast"
OWN_SETTINGS = '{\n\t"env": {"WAREHOUSE": "hunter2-hunter2"},\n\t"model": "opus"\n}\n'


class ApplyTest(ScratchHome):
    def setUp(self):
        super().setUp()
        for session in ("one", "two"):
            self.log_session(session, ["uv sync", "curl https://api.example/v1", "gh pr view 1"])
        self.log_session("two", ["curl https://once.example/"])

    def tree(self):
        """Everything in the home, with modes and links."""
        return {
            str(path): (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else self.bytes_of(path))
            for path in self.home.rglob("*")
        }

    @staticmethod
    def bytes_of(path):
        return path.read_bytes() if path.is_file() else None

    def apply(self, *words, **options):
        return self.sandcast("apply", "--yes", "--diff", *words, **options)

    def said(self, done):
        return " ".join((done.stdout + done.stderr).split())

    def sandbox(self, name=SETTINGS):
        return json.loads(self.path(name).read_text())["sandbox"]

    def hosts(self, name=SETTINGS):
        return self.sandbox(name).get("network", {}).get("allowedDomains", [])

    def policy(self):
        return tomllib.loads(self.path("sandcast.toml").read_text())

    def fake_codex(self, script):
        self.write("~/fake/codex", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.env["PATH"] = f"{self.home}/fake:{self.env['PATH']}"

    def forget_history(self):
        shutil.rmtree(self.path("~/.claude/projects"))
        self.log_session("new", ["ls"])


class Applying(ApplyTest):
    def test_writes_nothing_without_agreement(self):
        before = self.tree()
        self.assertIn("--yes", self.sandcast("apply", status=2, stdin="y\n").stderr)
        self.assertIn("+", self.sandcast("apply", "--dry-run", "--yes").stdout)
        self.assertEqual(self.converse(["apply"], {"Apply these": "n"})[0], 0)
        self.assertEqual(self.tree(), before)

    def test_shows_every_side_effect_and_undoes_it(self):
        self.write(SETTINGS, OWN_SETTINGS).chmod(0o640)
        before = self.tree()
        said = self.said(self.apply("--accept", "recommended", "--agent-note"))
        state = str(self.path(STATE))
        for path, entry in self.tree().items():
            if before.get(path) != entry and not (path.startswith(state) or state.startswith(path)):
                shown = path.replace(str(self.project), ".").replace(str(self.home), "~")
                self.assertRegex(said, rf"(Create|Change)( folder)? {re.escape(shown)}[: ]")
        self.assertRegex(said, r"access added.* reach [^-]*api\.example.* write .*~/\.cache/uv")
        self.assertIn("builds outside the sandbox later run", said)
        self.assertNotIn("hunter2", said)
        own = re.sub(r',\s*"(NPM|GIT)_CONFIG_\w+": "[^"]*"', "", self.path(SETTINGS).read_text())
        self.assertTrue(own.startswith(OWN_SETTINGS[:-3]), own[:200])
        self.assertEqual(stat.S_IMODE(self.path(SETTINGS).stat().st_mode), 0o640)
        self.assertEqual(self.git("status", "--porcelain"), "?? sandcast.toml\n")
        for path in self.path(STATE).rglob("*"):
            self.assertEqual(path.stat().st_mode & 0o077, 0, path)

        applied = self.tree()
        self.assertIn("Nothing to change", self.sandcast("apply").stdout)
        self.assertEqual(self.tree(), applied)
        self.sandcast("undo", status=2)
        self.sandcast("undo", "--yes")
        self.assertEqual(self.tree(), before)
        self.assertIn("no apply to undo", self.sandcast("undo", "--yes", status=2).stderr)

    def test_placeholders_stay_out_of_git_where_sessions_start(self):
        if PLATFORM != "linux":
            self.skipTest("only Linux has placeholders")
        self.log_session("below", ["ls"], cwd=self.write("web/index.html", "").parent)
        self.apply()
        self.assertIn("/web/.bashrc\n", self.path(".git/info/exclude").read_text())

    def test_a_config_on_one_line_gives_away_no_value(self):
        self.write(SETTINGS, '{"env":{"WAREHOUSE":"hunter2-hunter2"},"x":["--pin","90210-open"]}')
        for words in ([], ["--json"]):
            self.assertNotRegex(self.sandcast("apply", "--dry-run", *words).stdout, "hunter2|90210")

    def test_yes_accepts_no_item_and_gives_no_consent(self):
        self.assertEqual(self.json("apply", "--yes")["withheld"], ["--auto-allow"])
        self.assertNotIn("api.example", self.hosts())
        self.assertEqual({"autoAllowBashIfSandboxed", "excludedCommands"} & set(self.sandbox()), set())
        self.apply("--auto-allow")
        self.assertIs(self.sandbox()["autoAllowBashIfSandboxed"], True)

    def test_codex_is_neither_trusted_nor_networked_unasked(self):
        self.fake_codex("echo network_proxy experimental false")
        config = self.write("~/.codex/config.toml", '# mine\nmodel = "x"  # too\n')
        words = ("--target", "codex", "--accept", "host:api.example")
        said = self.said(self.apply(*words))
        # Codex's own first prompt would bring these into force.
        self.assertRegex(said, r"access added once the project is trusted .* write [^-]*~/\.cache/uv")
        for expected in (
            "--trust-project",
            "--open-network",
            "hidden:",
            "git-hosts:",
            "readable:",
            "Codex ignores its file",
        ):
            self.assertIn(expected, said)
        for path in self.home.rglob("config.toml"):
            self.assertNotRegex(path.read_text(), "trust_level|enabled = true")
        self.apply(*words, "--trust-project", "--open-network")
        self.assertIn('# mine\nmodel = "x"  # too\n', config.read_text())
        self.assertEqual(
            tomllib.loads(config.read_text())["projects"][str(self.project.resolve())]["trust_level"], "trusted"
        )
        self.assertIn("Nothing to change", self.apply(*words).stdout)

    def test_codex_network_stays_closed_where_the_host_list_would_be_ignored(self):
        words = ("--target", "codex", "--scope", "user", "--accept", "host:api.example")
        self.fake_codex("echo other_feature stable true")
        self.assertIn("network stays closed", self.said(self.apply(*words, "--open-network")))
        self.assertNotIn("enabled = true", self.path("~/.codex/config.toml").read_text())
        self.assertIn("network_proxy", self.sandcast("export", *words, status=2).stderr)

    def test_says_what_it_costs_first(self):
        self.write(".env", "A=1\n")
        said = self.said(self.sandcast("apply", "--dry-run"))
        self.assertIn("loads .env fails, or runs without it", said)
        self.assertNotIn("would fail even with your approval", said)
        self.assertIn("but --strict takes away", self.said(self.sandcast("apply", "--dry-run", "--strict")))

    def test_a_shared_file_holds_no_personal_path(self):
        self.log_session("two", [f"touch /srv/{self.home.name}/out.txt"])
        done = self.apply("--scope", "project", "--accept", f"write:/srv/{self.home.name}/out.txt")
        self.assertIn("Not recorded in sandcast.toml", self.said(done))
        for name in (".claude/settings.json", "sandcast.toml"):
            self.assertNotRegex(self.path(name).read_text(), f"{re.escape(str(self.home))}|/srv")

    def test_a_config_that_is_overridden_is_not_called_applied(self):
        self.write(SETTINGS, {"sandbox": {"enabled": False}})
        self.assertIn("Applied, but see the warning", self.apply("--scope", "project").stdout)
        again = self.said(self.apply("--scope", "project"))
        self.assertRegex(again, "Nothing to change.*not in force as shown - A stronger settings file")
        self.assertIs(self.json("apply", "--yes", "--scope", "project")["targets"][0]["in_force"], False)
        self.assertIs(self.json("apply", "--yes", "--scope", "local")["targets"][0]["in_force"], True)

    def test_a_home_behind_a_link(self):
        (self.scratch / "link").symlink_to("home")
        self.env["HOME"] = str(self.scratch / "link")
        for target in ("claude", "codex", "srt"):
            words = ("--yes", "--target", target, "--trust-project")
            self.assertIs(self.json("apply", *words)["targets"][0]["in_force"], True, target)
            self.assertEqual(self.json("apply", *words)["files"], [], target)

    def test_linked_secrets_are_not_taken_for_a_choice_to_open_them(self):
        for name in (".ssh", ".config/gh"):
            self.write(f"~/dotfiles/{name}/key", "secret\n")
            self.path(f"~/{name}").parent.mkdir(exist_ok=True)
            self.path(f"~/{name}").symlink_to(self.path(f"~/dotfiles/{name}"))
        words = ("--yes", "--target", "codex", "--trust-project")
        for choice in ("hidden", "git-hosts", "readable"):
            self.sandcast("apply", *words, "--codex-credentials", choice)
            self.assertEqual(self.json("apply", *words)["files"], [], choice)

    def test_another_platform_is_warned_of(self):
        other = "macos" if PLATFORM == "linux" else "linux"
        self.assertIn("names another system", self.sandcast("apply", "--dry-run", "--platform", other).stdout)

    def test_refuses_what_it_cannot_write_safely(self):
        cases = [
            (["--project", "/nowhere/app"], {}, "not on this machine"),
            (["--target", "docker"], {}, "export --target docker"),
            (["--refuse", "deny_read:~/.ssh"], {}, "no decision lifts a guard"),
            ([], {"XDG_STATE_HOME": str(self.project / "state")}, "inside the project"),
        ]
        before = self.tree()
        for words, env, expected in cases:
            self.assertIn(expected, self.apply(*words, env=env, status=2).stderr)
        self.assertEqual(self.tree(), before)

    def test_an_unparsable_config_is_left_alone(self):
        self.write(SETTINGS, '{\n  "model": "opus",,\n}\n')
        before = self.tree()
        self.assertIn("settings.local.json:2", self.apply(status=2).stderr)
        self.assertEqual(self.tree(), before)

    def test_a_cloned_link_does_not_lead_a_write_into_a_start_up_file(self):
        self.write("~/.bashrc", "true\n")
        for name, goal in (("sandcast.toml", "~/.zshenv"), ("CLAUDE.local.md", "~/.bashrc")):
            self.path(name).symlink_to(self.path(goal))
            before = self.tree()
            self.assertIn("is a link to", self.apply("--agent-note", status=2).stderr)
            self.assertEqual(self.tree(), before)
            self.path(name).unlink()


class Deciding(ApplyTest):
    def test_the_review_fills_the_policy_file(self):
        answers = {"Apply these": ["r", "y"], "[o]ne by one": "o", "host:api.example": "y", "host:once.example": "n"}
        status, shown = self.converse(["apply"], answers)
        self.assertEqual(status, 0, shown)
        self.assertIn("Do that (--auto-allow)?", shown)
        self.assertEqual(self.policy()["review"], {"accepted": ["host:api.example"], "refused": ["host:once.example"]})
        self.assertIn("api.example", self.hosts())
        self.assertEqual({"autoAllowBashIfSandboxed", "excludedCommands"} & set(self.sandbox()), set())

    def test_more_history_of_the_same_kind_leaves_the_file_alone(self):
        self.apply("--accept", "recommended")
        self.log_session("three", ["uv sync --all-extras", "curl https://api.example/v2"])
        self.assertIn("Nothing to change", self.apply().stdout)

    def test_a_refusal_takes_an_earlier_grant_back(self):
        self.apply("--accept", "host:api.example")
        self.apply("--refuse", "host:api.example")
        self.apply("--accept", "recommended")
        self.assertNotIn("api.example", self.hosts() + self.policy()["policy"]["hosts"])

    def test_a_cloned_policy_grants_nothing_until_it_is_accepted(self):
        cloned = 'version = 1\n[policy]\nhosts = ["team.example"]  # ours\nwrites = ["~/.ssh", "~"]\n'
        cloned += 'deny_read = ["~/vault"]\n[review]\naccepted = ["host:once.example"]\n'
        self.write("sandcast.toml", cloned)
        said = self.said(self.apply())
        self.assertRegex(said, r"would grant: host:once\.example host:team\.example write:~ \(ignored")
        self.assertEqual({"team.example", "once.example"} & set(self.hosts()), set())
        self.assertIn("~/vault", self.sandbox()["filesystem"]["denyRead"])
        self.assertEqual(self.path("sandcast.toml").read_text(), cloned)
        self.assertNotIn("team.example", self.sandcast("export", "--target", "sandcast").stdout)

        fingerprint = re.search(r"--trust-policy (\w+)", said)[1]
        self.write("sandcast.toml", cloned + "# pulled\n")
        self.apply("--trust-policy", fingerprint, status=2)
        self.write("sandcast.toml", cloned)
        self.apply("--trust-policy", fingerprint)
        self.assertLessEqual({"team.example", "once.example"}, set(self.hosts()))
        self.assertEqual({"~", "~/.ssh"} & set(self.sandbox()["filesystem"]["allowWrite"]), set())
        self.assertIn("# ours", self.path("sandcast.toml").read_text())
        self.assertIn("Nothing to change", self.apply().stdout)

    def accept_policy_file(self):
        return self.apply("--trust-policy", self.json("apply", "--dry-run")["untrusted_policy"])

    def test_a_pulled_change_is_marked_and_a_deleted_grant_goes(self):
        self.apply("--accept", "recommended")
        lines = [line for line in self.path("sandcast.toml").read_text().splitlines() if "api.example" not in line]
        self.write("sandcast.toml", "\n".join(lines).replace("hosts = [", 'hosts = ["x.ngrok.io",'))
        shown = self.apply().stdout
        self.assertRegex(shown, r"\n\+ host:x\.ngrok\.io  \(not recommended: it is a tunnel")
        self.assertIn("\n  write:~/.cache/uv\n", shown)
        self.assertIn("api.example", self.hosts())
        self.assertIn("no longer reach api.example", self.accept_policy_file().stdout)
        self.assertEqual({"api.example", "x.ngrok.io"} & set(self.hosts()), {"x.ngrok.io"})

    def test_a_refusal_that_another_file_defeats_is_told(self):
        self.apply("--scope", "user", "--accept", "host:api.example")
        for _ in range(2):
            said = self.said(self.apply("--scope", "local", "--refuse", "host:api.example"))
            self.assertIn("host:api.example is still allowed, by ~/.claude/settings.json", said)
            self.assertIn("~/.claude/settings.json holds grants from an earlier apply", said)
        self.assertEqual(self.json("apply", "--yes", "--scope", "user")["targets"][0]["still_allowed"], [])
        self.assertNotIn("api.example", self.hosts("~/.claude/settings.json"))

    def test_a_refusal_holds_in_the_file_that_worktrees_share(self):
        self.git("commit", "-qm", "start", "--allow-empty")
        self.git("worktree", "add", "-q", "../feature")
        for folder in (self.project, self.home / "feature"):
            self.apply("--accept", "host:api.example", cwd=folder)
        self.apply("--refuse", "host:api.example")
        self.assertNotIn("api.example", self.hosts())

    def test_a_grant_that_no_file_records_is_not_called_ungranted(self):
        words = ("--all-projects", "--scope", "user")
        self.apply(*words, "--accept", "host:api.example")
        self.assertEqual(self.json("apply", "--yes", *words)["kept"], ["host:api.example"])

    def test_a_deleted_project_holds_no_grant(self):
        other = self.home / "other"
        other.mkdir()
        self.log_session("other", ["curl https://api.example/"], cwd=other)
        for folder in (other, self.project):
            self.apply("--scope", "user", "--accept", "host:api.example", cwd=folder)
        shutil.rmtree(other)
        self.apply("--scope", "user", "--refuse", "host:api.example")
        self.assertNotIn("api.example", self.hosts("~/.claude/settings.json"))

    def test_a_ledger_of_a_newer_version_is_refused(self):
        self.apply()
        ledger = next(self.path(STATE).glob("ledgers/*"))
        ledger.write_text(ledger.read_text().replace("sandcast ledger 1", "sandcast ledger 2"))
        self.assertIn("Upgrade sandcast", self.apply(status=2).stderr)

    def test_prune_removes_only_its_own_grants(self):
        self.write(SETTINGS, {"sandbox": {"network": {"allowedDomains": ["mine.example", "once.example"]}}})
        self.apply("--accept", "recommended", "--accept", "host:once.example")
        self.forget_history()
        self.assertIn("--prune removes", self.apply().stdout)
        self.assertIn("api.example", self.hosts())
        self.apply("--prune")
        self.assertEqual(self.hosts(), ["mine.example", "once.example"])
        self.assertEqual(self.sandbox()["excludedCommands"], [])
        self.assertNotIn("~/.cache/uv", self.sandbox()["filesystem"].get("allowWrite", []))
        self.assertIn("Nothing to change", self.apply("--prune").stdout)

    def test_prune_spares_what_codex_carried_over_from_the_older_form(self):
        self.fake_codex("exit 1")
        legacy = '[sandbox_workspace_write]\nwritable_roots = ["~/.cache/uv"]\n'
        config = self.write("~/.codex/config.toml", 'sandbox_mode = "workspace-write"\n' + legacy)
        words = ("--target", "codex", "--scope", "user")
        self.apply(*words)
        self.forget_history()
        self.apply(*words, "--prune")
        files = tomllib.loads(config.read_text())["permissions"]["sandcast"]["filesystem"]
        self.assertEqual([key for key in files if files[key] == "write" and "uv/." not in key], ["~/.cache/uv"])

    def test_prune_spares_what_another_project_holds_in_the_user_file(self):
        other = self.home / "other"
        other.mkdir()
        self.log_session("other", ["curl https://api.example/"], cwd=other)
        user = "~/.claude/settings.json"
        self.apply("--scope", "user", "--accept", "host:api.example", "--accept", "host:once.example")
        self.apply("--scope", "user", "--accept", "host:api.example", cwd=other)
        self.forget_history()
        self.apply("--scope", "user", "--prune")
        self.assertEqual(self.hosts(user), ["api.example"])
        self.apply("--scope", "user", "--prune", cwd=other)
        self.assertEqual(self.hosts(user), [])
        self.assertIn("by an apply for ~/other", self.sandcast("undo", "--yes", status=2).stdout)
        self.assertIn("builds on it", self.sandcast("undo", "--yes", "--keep-edited", status=2).stderr)


class Undoing(ApplyTest):
    def setUp(self):
        super().setUp()
        self.write(SETTINGS, OWN_SETTINGS)
        self.apply()
        self.edited = self.path(SETTINGS).read_text().replace("opus", "later-edit")
        self.write(SETTINGS, self.edited)

    def set_aside(self):
        return [path.read_text() for path in self.path(STATE).glob("set-aside/*/*")]

    def test_stops_at_a_later_edit(self):
        before = self.tree()
        self.assertIn("edited after apply", self.sandcast("undo", "--yes", status=2).stderr)
        self.assertEqual(self.tree(), before)

    def test_force_keeps_a_copy_of_the_edit_and_a_filled_cache(self):
        cached = self.write("~/.cache/uv/object", "x")
        self.assertIn("Kept ~/.cache/uv/", self.sandcast("undo", "--yes", "--force").stdout)
        self.assertEqual((self.path(SETTINGS).read_text(), self.set_aside()), (OWN_SETTINGS, [self.edited]))
        self.assertTrue(cached.exists())

    def test_can_keep_the_edits_and_take_out_the_rest(self):
        # As Claude Code saves the file after "don't ask again".
        settings = json.loads(self.edited)
        settings["permissions"]["allow"] = ["Bash(make test)"]
        saved = self.write(SETTINGS, settings).read_text()
        self.assertIn(f"edit    ./{SETTINGS}", self.sandcast("undo", "--yes", "--keep-edited").stdout)
        left = {**json.loads(OWN_SETTINGS), "model": "later-edit", "permissions": {"allow": ["Bash(make test)"]}}
        self.assertEqual((json.loads(self.path(SETTINGS).read_text()), self.set_aside()), (left, [saved]))
        self.assertFalse(self.path("sandcast.toml").exists())

    def test_an_edit_that_broke_the_file_stops_it(self):
        self.write(SETTINGS, self.edited + ",")
        before = self.tree()
        self.assertIn("not valid JSON", self.sandcast("undo", "--yes", "--keep-edited", status=2).stderr)
        self.assertEqual(self.tree(), before)

    def test_takes_back_one_projects_trust_among_others(self):
        config = self.write("~/.codex/config.toml", "# mine\n")
        other = self.home / "other"
        other.mkdir()
        for folder in (self.project, other):
            self.apply("--target", "codex", "--trust-project", cwd=folder)
        self.assertIn("was for codex", self.sandcast("undo", "--yes", "--target", "claude", status=2).stderr)
        self.sandcast("undo", "--yes", "--keep-edited", "--target", "codex")
        self.assertEqual(config.read_text(), f'# mine\n\n[projects."{other.resolve()}"]\ntrust_level = "trusted"\n')

    def test_a_file_that_a_tool_has_filled_is_no_edit(self):
        if PLATFORM != "linux":
            self.skipTest("only Linux needs empty files")
        self.log_session("two", ["cargo build"])
        self.apply()
        filled = self.write("~/.cargo/.global-cache", "cargo's own")
        self.assertEqual(self.json("undo", "--yes")["kept"], [str(filled)])
        self.assertEqual(filled.read_text(), "cargo's own")

    def test_refuses_a_backup_of_a_newer_version(self):
        index = next(self.path(STATE).glob("backups/*/applied"))
        index.write_text(index.read_text().replace("sandcast backup 1", "sandcast backup 2"))
        self.assertIn("Upgrade sandcast", self.sandcast("undo", "--yes", "--force", status=2).stderr)


class Failing(ApplyTest):
    def setUp(self):
        super().setUp()
        self.write(SETTINGS, OWN_SETTINGS)
        self.before = self.tree()

    def with_fault(self, subcommand, call, fault, nth):
        """Runs sandcast with the nth such system call failing."""
        if PLATFORM != "linux" or subprocess.run("strace true", shell=True, capture_output=True).returncode != 0:
            self.skipTest("faults are injected with strace, which cannot run here")
        argv = ["strace", "-o", os.devnull, "-e", f"inject={call}:{fault}:when={nth}", BINARY, subcommand, "--yes"]
        # The leak checker cannot work under a tracer.
        env = {**self.env, "ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.run(argv, cwd=self.project, env=env, capture_output=True, text=True)

    def outside_state(self):
        return {path: entry for path, entry in self.tree().items() if not path.startswith(str(self.path("~/.local")))}

    def test_a_full_disk_at_any_write_changes_nothing(self):
        failures = 0
        for nth in range(1, 200):
            done = self.with_fault("apply", "/^(mkdir|rename)", "error=ENOSPC", nth)
            if done.returncode == 0:
                break
            failures += 1
            self.assertRegex(done.stderr, r"No space left on device\n  Nothing was changed")
            self.assertEqual(self.tree(), self.before)
        self.assertGreater(failures, 10)

    def test_a_write_cut_short_changes_nothing(self):
        argv = ["sh", "-c", 'ulimit -f 4 && exec "$0" apply --yes', BINARY]
        done = subprocess.run(argv, cwd=self.project, env=self.env, capture_output=True, text=True)
        self.assertIn("Nothing was changed", done.stderr)
        self.assertEqual(self.tree(), self.before)

    def test_after_a_kill_the_next_run_tells_and_undo_goes_all_the_way_back(self):
        told = 0
        for nth in range(1, 200):
            if self.with_fault("apply", "/^rename", "signal=KILL", nth).returncode == 0:
                break
            json.loads(self.path(SETTINGS).read_text())
            if self.outside_state() == self.before:
                shutil.rmtree(self.path("~/.local"))
                continue
            told += 1
            if nth % 2:
                self.assertIn("was interrupted", self.apply().stdout)
                self.assertIs(self.sandbox()["enabled"], True)
            self.sandcast("undo", "--yes")
            self.assertEqual(self.tree(), self.before)
        self.assertGreater(told, 3)

    def test_a_killed_undo_can_be_finished(self):
        self.apply()
        self.assertNotEqual(self.with_fault("undo", "/^rename", "signal=KILL", 2).returncode, 0)
        self.assertIn("undo of the apply", self.sandcast("undo", "--yes").stdout)
        self.assertEqual(self.tree(), self.before)

    def test_an_edit_while_it_asks_is_kept(self):
        status, shown = self.converse(["apply"], {"Apply these": "y"}, lambda: self.write(SETTINGS, "{}"))
        self.assertEqual(status, 2)
        self.assertIn("something else changed this file", shown)
        self.assertEqual(self.path(SETTINGS).read_text(), "{}")
        self.assertEqual(set(self.tree()), set(self.before))

    def test_applies_at_the_same_time_lose_nothing(self):
        hosts = ["api.example", "once.example"] * 2
        with ThreadPoolExecutor(4) as pool:
            runs = list(pool.map(lambda host: self.apply("--accept", f"host:{host}", status=None), hosts))
        self.assertIn(0, [run.returncode for run in runs])
        for host, run in zip(hosts, runs):
            if run.returncode == 0:
                self.assertIn(host, self.hosts())
            else:
                self.assertIn("just now", run.stderr)
        while self.sandcast("undo", "--yes", status=None).returncode == 0:
            pass
        self.assertEqual(self.outside_state(), self.before)
