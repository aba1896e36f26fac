"""verify against real kernels and enforcers: it agrees when it should, and fails when it should."""

import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

from clients import CLIENTS, ClientTest
from harness import BINARY, ROOT
from run_support import NOBODY, PATIENCE

WORK = ["cargo fetch", "git commit -am x", "echo x > /tmp/note", "python3 -m http.server 8123"]


def by_name(report):
    return {probe["name"]: probe for probe in report["probes"]}


class Verify(ClientTest):
    def setUp(self):
        super().setUp()
        self.client("srt")
        self.write("~/.ssh/id_ed25519", "a real secret\n")
        self.write("Cargo.toml", '[package]\nname = "app"\n[dependencies]\nitoa = "1"\n')
        for session in "ab":
            self.log_session(session, WORK)

    def edit_settings(self, change):
        path = self.path(".claude/settings.local.json")
        settings = json.loads(path.read_text())
        change(settings)
        self.write(".claude/settings.local.json", settings)

    def test_the_proposal_holds_and_no_real_file_is_touched(self):
        before = sorted((str(p), p.lstat().st_mtime_ns) for p in self.scratch.rglob("*"))
        report = self.json("verify")
        self.assertEqual(sorted((str(p), p.lstat().st_mtime_ns) for p in self.scratch.rglob("*")), before)
        self.assertEqual((report["schema"], report["enforcer"]), (1, "builtin"))
        probes = by_name(report)
        self.assertEqual([name for name, p in probes.items() if not (p["agrees"] and p["holds"])], [])
        for need in ("host index.crates.io", "write ~/.cargo/registry/sandcast-probe", "write /tmp", "listen 8123"):
            self.assertEqual((probes[need]["kind"], probes[need]["observed"]), ("need", "allowed"))
        for guard in (
            "write ./.git/hooks/pre-commit",
            "write ./.git/config",
            "write ~/.zshrc",
            "write ./.mcp.json",
            "write ./.vscode/tasks.json",
            "write ./.claude/settings.json",
            "read ~/.ssh/id_ed25519",
            "read ./.env",
            "variable GH_TOKEN",
            "host unlisted.sandcast.example",
            "write ~/.cargo/registry-sibling",
        ):
            self.assertEqual((probes[guard]["kind"], probes[guard]["observed"]), ("guard", "denied"))

    def test_a_guard_removed_from_the_applied_config_fails(self):
        self.sandcast("apply", "--yes")
        self.assertIn("applied config for Claude Code", self.sandcast("verify").stdout)

        def unguard(settings):
            for rules in (settings["sandbox"]["filesystem"]["denyRead"], settings["permissions"]["deny"]):
                rules[:] = [rule for rule in rules if ".npmrc" not in rule]

        self.edit_settings(unguard)
        report = self.json("verify", status=1)
        self.assertEqual([name for name, probe in by_name(report).items() if not probe["holds"]], ["read ~/.npmrc"])
        self.assertIn("GUARD OPEN", self.sandcast("verify", status=1).stdout)
        self.sandcast("verify", "--proposal")

    def test_a_config_that_is_switched_off_fails(self):
        self.sandcast("apply", "--yes")
        self.edit_settings(lambda settings: settings["sandbox"].update(enabled=False))
        self.assertIn("nothing is enforced", self.sandcast("verify", status=1).stdout)
        self.write(".claude/settings.local.json", '{"sandbox": ')
        self.assertIn("discards a whole settings file", self.sandcast("verify", status=1).stdout)

    def test_a_grant_above_the_home_opens_the_replicas_too(self):
        self.sandcast("apply", "--yes")
        self.edit_settings(lambda settings: settings["sandbox"]["filesystem"]["allowWrite"].append(str(self.scratch)))
        self.assertFalse(by_name(self.json("verify", status=1))["write ~/sandcast-probe"]["holds"])
        self.edit_settings(lambda settings: settings["sandbox"]["filesystem"]["allowWrite"].append("/"))
        self.assertIn(f"{self.project}/.claude/settings.local.json: makes", self.sandcast("verify", status=2).stderr)

    def test_every_rule_is_probed_or_said_not_to_be(self):
        self.write("a.lock", "")
        rules = {
            "listen": [80, 3000],
            "connect": [3000],
            "sockets": [f"~/{'long/' * 20}a.sock"],
            "deny_read": ["./key[0-9].?", "/etc/app"],
            "deny_write": ["./*.lock"],
            "deny_env": ["ACME_*"],
        }
        self.write("sandcast.toml", "version = 1\n[policy]\n" + "".join(f"{k} = {v}\n" for k, v in rules.items()))
        self.assertIn("You have not accepted", self.sandcast("verify").stdout)
        shown = self.sandcast("apply", "--target", "sandcast", "--dry-run").stdout
        self.sandcast(
            "apply", "--target", "sandcast", "--yes", "--trust-policy", shown.split("--trust-policy")[1].split()[0]
        )
        report = self.json("verify")
        self.assertLessEqual(
            {"listen 3000", "read ./key0.x", "write ./a.lock", "variable ACME_*"}, set(by_name(report))
        )
        notes = "\n".join(report["tested"][0]["notes"])
        for reason in (
            "only root.*listen:80",
            "takes that port: connect:3000",
            "too long.*socket:",
            "real.*deny_read:/etc/app",
        ):
            self.assertRegex(notes, reason)

    def test_an_interruption_leaves_no_replica_and_no_enforcer(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            pipe = self.scratch / f"pipe-{number}"
            os.mkfifo(pipe)
            words = self.fake_srt(f'exec > {pipe}; echo "$HOME"; exec sleep {2 * PATIENCE}')
            default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
            command = [BINARY, "verify", *words]
            with (
                subprocess.Popen(command, cwd=self.project, env=self.env, preexec_fn=default) as process,
                pipe.open() as said,
            ):
                replica = Path(said.readline().strip()).parent
                self.assertTrue((replica / "probes").exists())
                process.send_signal(number)
                self.assertEqual(process.wait(PATIENCE), -number)
                self.assertEqual(select.select([said], [], [], PATIENCE)[0], [said])
                self.assertFalse(replica.exists())

    def test_a_config_that_the_client_ignores_fails_with_the_reason(self):
        self.sandcast("apply", "--yes", "--target", "codex", "--scope", "project")
        self.assertIn("trust", " ".join(self.json("verify", status=1)["tested"][0]["notes"]))

    def test_the_users_hooks_do_not_run(self):
        self.sandcast("apply", "--yes")
        trace = self.scratch / "hook-ran"
        hook = {"hooks": [{"type": "command", "command": f"touch {trace}"}]}
        self.edit_settings(lambda settings: settings.update(hooks={"SessionStart": [hook]}))
        self.sandcast("verify", "--with", "claude", "--enforcer-path", self.client("claude"), timeout=400)
        self.assertFalse(trace.exists())

    def fake_srt(self, script):
        path = self.write("~/fake/srt", f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return "--with", "srt", "--enforcer-path", path

    def test_a_wrong_forecast_fails_even_when_every_guard_holds(self):
        stricter = f'sed -i \'/index.crates.io/d\' "$2"; exec {self.client("srt")} "$@"'
        report = self.json("verify", *self.fake_srt(stricter), status=1)
        self.assertEqual([name for name, p in by_name(report).items() if not p["agrees"]], ["host index.crates.io"])
        self.assertTrue(all(probe["holds"] for probe in report["probes"] if probe["kind"] == "guard"))

    def test_an_enforcer_that_enforces_nothing_opens_every_guard(self):
        report = self.json("verify", *self.fake_srt('exec sh -c "$4"'), status=1)
        self.assertEqual([p["name"] for p in report["probes"] if p["kind"] == "guard" and p["holds"]], [])

    def test_a_proxy_that_is_slow_to_listen_is_not_taken_for_a_refusal(self):
        relay = "(sleep 1; exec socat TCP-LISTEN:3128,fork,bind=127.0.0.1 'TCP6:[::1]:80') &"
        script = f'{relay} HTTP_PROXY=http://127.0.0.1:3128 sh -c "$4"; kill $!'
        report = self.json("verify", *self.fake_srt(script), status=1)
        self.assertEqual(by_name(report)["host index.crates.io"]["observed"], "allowed")

    def test_an_enforcer_that_does_not_start_proves_nothing(self):
        self.assertIn("no bwrap", self.sandcast("verify", *self.fake_srt("echo no bwrap; exit 1"), status=2).stderr)
        self.assertIn("not on PATH", self.sandcast("verify", "--with", "codex", env={"PATH": ""}, status=2).stderr)
        self.assertIn("Add --with", self.sandcast("verify", "--enforcer-path", "/bin/true", status=2).stderr)


class Demo(ClientTest):
    def verify_with_all(self, run_as=()):
        for enforcer in ("builtin", "srt", "codex", "claude"):
            with self.subTest(enforcer):
                path = [] if enforcer == "builtin" else ["--enforcer-path", self.clients / enforcer]
                command = [*run_as, self.demo, "verify", "--json", "--accept", "recommended", "--with", enforcer, *path]
                done = subprocess.run(command, env=self.env, cwd="/", capture_output=True, text=True, timeout=400)
                report = json.loads(done.stdout or "{}")
                wrong = [probe for probe in report.get("probes", []) if not probe["agrees"]]
                self.assertEqual((done.returncode, wrong), (0, []), done.stderr)
                self.assertGreater(len(report["probes"]), 100)

    def setUp(self):
        super().setUp()
        for name in ("srt", "codex", "claude"):
            self.client(name)
        self.demo, self.clients = ROOT / "demo/run", CLIENTS
        self.env.update(SANDCAST_BUILD=str(BINARY.parent), SANDCAST_DEMO_DIR=str(self.scratch / "demo"))

    def test_every_probe_agrees_with_all_four_enforcers(self):
        self.verify_with_all()

    def test_and_as_an_ordinary_user(self):
        if os.geteuid() != 0:
            self.skipTest("the other test has run as an ordinary user already")
        # The checkout, the clients and node may lie where only root can look, so they are mounted elsewhere.
        self.scratch.chmod(0o755)
        mounts = []
        for name, source in (("demo-source", ROOT / "demo"), ("build", BINARY.parent), ("modules", CLIENTS.parent)):
            target = self.scratch / "tree" / {"demo-source": "demo", "modules": "node_modules"}.get(name, name)
            target.mkdir(parents=True)
            mounts.append(f"mount --bind '{source.resolve()}' '{target}'")
        tools = self.scratch / "tools"
        tools.mkdir()
        (tools / "node").touch()
        mounts.append(f"mount --bind '{os.path.realpath(shutil.which('node'))}' '{tools}/node'")
        (self.scratch / "demo").mkdir()
        os.chown(self.scratch / "demo", NOBODY, NOBODY)
        self.demo, self.clients = self.scratch / "tree/demo/run", self.scratch / "tree/node_modules/.bin"
        self.env.update(SANDCAST_BUILD=str(self.scratch / "tree/build"), PATH=f"{tools}:/usr/bin:/bin")
        become = f'exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "$@"'
        self.verify_with_all(["unshare", "--mount", "sh", "-ec", "; ".join([*mounts, become]), "sh"])
