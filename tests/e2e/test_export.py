"""`export`, and the targets that are only exported."""

import json
import os
import shutil
import subprocess

import tomllib
from clients import ClientTest
from harness import PLATFORM, ScratchHome

HISTORY = ["uv sync", "curl https://api.example/v1", "git push origin main", "git commit -m x"]
IMAGE = "tools.example/dev@sha256:" + "0" * 64


def log_history(test):
    for session in ("one", "two"):
        test.log_session(session, HISTORY)
    test.write(".env", "SECRET=in-dot-env\n")


class Exporting(ScratchHome):
    def setUp(self):
        super().setUp()
        log_history(self)

    def export(self, target, *words, **options):
        return self.sandcast("export", "--target", target, "--accept", "recommended", *words, **options)

    def test_a_download_from_a_mirror_that_is_hidden_is_unknown(self):
        self.write("bun.lock", "")
        self.write("~/.bunfig.toml", '[install]\nregistry = "https://npm-registry.example/bun"\n')
        install, build = "npm install left-pad", "bun add left-pad"
        self.log_session("two", [install, build])

        def verdict(target, command):
            return self.json("inspect", "--target", target, "--", command)["proposed"]

        self.assertEqual((verdict("claude", install), verdict("claude", build)), ("works", "unknown"))
        self.assertEqual((verdict("codex", install), verdict("srt", install)), ("works", "unknown"))
        self.assertIn("only the hidden", self.sandcast("inspect", "--target", "srt", "--", install).stdout)
        self.write(".npmrc", "registry=https://npm-registry.example/\n")
        accept = ("--accept", "recommended")
        self.assertEqual(self.json("inspect", "--target", "srt", *accept, "--", install)["proposed"], "works")

    def test_gemini_settings_keep_their_comments(self):
        self.write(".gemini/settings.json", '{\n  // mine\n  "ui": {"theme": "x"} // too\n}\n')
        exported = self.export("gemini").stdout
        self.assertTrue(exported.startswith('{\n  // mine\n  "ui": {"theme": "x"}, // too\n  "'), exported)

    def test_a_launch_script_of_a_newer_version_is_refused(self):
        script = self.json("export", "--target", "docker")["files"][0]
        self.write(script["path"], script["content"].replace("sandcast script 1", "sandcast script 2"))
        self.assertIn("Upgrade sandcast", self.sandcast("predict", "--target", "docker", status=2).stderr)

    def test_prints_what_apply_writes(self):
        before = sorted(self.home.rglob("*"))
        portable = self.export("sandcast").stdout
        self.assertEqual(sorted(self.home.rglob("*")), before)
        self.sandcast("apply", "--yes", "--accept", "recommended")
        self.assertEqual(portable, self.path("sandcast.toml").read_text())
        self.assertEqual(self.export("claude").stdout, self.path(".claude/settings.local.json").read_text())

    def test_every_exported_target_forecasts_and_names_its_gaps(self):
        # Whether it stops a read of ~/.ssh, and whether the granted cache works.
        targets = dict.fromkeys(("nono", "docker", "openhands"), (True, True))
        targets["gemini"] = (False, False) if PLATFORM == "linux" else (True, True)
        for target, (hides_keys, has_cache) in targets.items():
            with self.subTest(target):
                self.assertIn("does not enforce", self.export(target).stderr)
                self.assertTrue(self.json("predict", "--target", target)["gaps"])
                verdict = self.json("inspect", "--target", target, "--", "cat ~/.ssh/id_ed25519")["proposed"]
                self.assertEqual(verdict, "blocked" if hides_keys else "works")
                verdict = self.json("inspect", "--target", target, "--", "touch ~/.cache/uv/x")["proposed"]
                self.assertEqual(verdict, "works" if has_cache else "breaks")

    def test_output_saves_every_file_and_replaces_none_unasked(self):
        self.export("gemini", "--platform", "macos", "--output", "out")
        names = ["sandbox-macos-sandcast-project.sb", "sandcast-guards.toml", "settings.json"]
        self.assertEqual(sorted(os.listdir(self.path("out"))), names)
        self.assertIn(
            f'(deny file-read* (subpath "{self.home}/.ssh"))',
            self.path("out/" + names[0]).read_text().replace("/private", ""),
        )
        mine = self.write("out/settings.json", "{}")
        self.export("gemini", "--output", "out", status=2)
        self.assertEqual(mine.read_text(), "{}")

    def test_nono_gets_no_denial_that_linux_rejects_and_no_open_network(self):
        on_linux = json.loads(self.export("nono", "--platform", "linux").stdout)
        self.assertNotIn("deny", on_linux["filesystem"])
        self.assertIn("$HOME/.cache/uv", on_linux["filesystem"]["allow"])
        self.assertIn("api.example", on_linux["network"]["allow_domain"])
        on_macos = json.loads(self.export("nono", "--platform", "macos").stdout)
        self.assertLessEqual({"$WORKDIR/.env", "$WORKDIR/.git/hooks"}, set(on_macos["filesystem"]["deny"]))
        shutil.rmtree(self.path("~/.claude"))
        self.assertEqual(json.loads(self.export("nono").stdout)["network"], {"block": True})

    def test_nono_launches_package_managers_and_takes_wildcards_and_any_port(self):
        self.log_session("three", ["python3 -m http.server 0", "curl localhost:$PORT"] * 2)
        on_linux, on_macos = (json.loads(self.export("nono", "--platform", name).stdout) for name in ("linux", "macos"))
        self.assertEqual(on_linux["groups"]["exclude"], ["dangerous_commands"])
        self.assertIn("$WORKDIR/**/.env", on_macos["filesystem"]["deny"])
        self.assertEqual((on_linux["network"].get("open_port"), on_macos["network"]["open_port"]), (None, [0]))

    def test_gemini_on_macos_hides_all_that_its_own_profile_does(self):
        self.write(".gemini/settings.json", {"tools": {"sandbox": "sandbox-exec"}})
        tokens = ("gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json")
        for file in (".env", "sub/.env.test", f"~/.cache/.gemini/{tokens[1]}", *(f"~/.gemini/{n}" for n in tokens)):
            answer = self.json("inspect", "--target", "gemini", "--platform", "macos", "--", f"cat {file}")
            self.assertLessEqual({answer["today"], answer["proposed"]}, {"blocked", "breaks"}, file)

    def test_openhands_keeps_one_mount_for_each_host_path_so_each_secret_has_its_own(self):
        secrets = {".env", ".env.local", "api/.env"}
        for name in secrets:
            self.write(name, "SECRET=x\n")
        files = self.json("export", "--target", "openhands")["files"]
        volumes = tomllib.loads(files[0]["content"])["sandbox"]["volumes"].split(",")
        kept = {os.path.abspath(source): place for source, place, _ in (volume.split(":") for volume in volumes)}
        empty = ["/dev/null", *(file["path"] for file in files if not file["content"])]
        self.assertEqual({kept[source] for source in empty}, {f"/workspace/{name}" for name in secrets})

        def stopped_today():
            verdicts = {n: self.json("inspect", "--target", "openhands", "--", f"cat {n}")["today"] for n in secrets}
            return {name for name, verdict in verdicts.items() if verdict == "blocked"}

        self.write(files[0]["path"], files[0]["content"])
        self.assertEqual(stopped_today(), secrets)
        shared_source = "/dev/null:/workspace/.env:ro,/dev/null:/workspace/api/.env:ro"
        self.write(files[0]["path"], f'[sandbox]\nvolumes = "{self.project}:/workspace:rw,{shared_source}"\n')
        self.assertEqual(stopped_today(), {"api/.env"})

    def test_openhands_mounts_only_what_exists(self):
        sandbox = tomllib.loads(self.export("openhands", "--gvisor", "--image", IMAGE).stdout)["sandbox"]
        volumes = sandbox["volumes"].split(",")
        self.assertEqual(volumes[0], f"{self.project}:/workspace:rw")
        self.assertIn(f"{self.project}/.git/hooks:/workspace/.git/hooks:ro", volumes)
        self.assertIn("/dev/null:/workspace/.env:ro", volumes)
        self.assertTrue(all(os.path.exists(volume.split(":")[0]) for volume in volumes))
        self.assertEqual(
            (sandbox["base_container_image"], sandbox["docker_runtime_kwargs"]["runtime"]), (IMAGE, "runsc")
        )


class ContainerScript(ScratchHome):
    """The script is run against a stand-in engine that prints its arguments."""

    def setUp(self):
        super().setUp()
        self.project = self.project.rename(self.home / "it's a $(project) é")
        log_history(self)
        self.engine = self.write(
            "~/engine", '#!/bin/sh\n[ "$1" != --version ] || exec echo "$KIND"\nprintf \'%s\\0\' "$@"\n'
        )
        self.engine.chmod(0o755)
        self.export("--image", IMAGE)

    def export(self, *words):
        done = self.sandcast("export", "--target", "docker", *words)
        self.script = self.write("~/launch.sh", done.stdout)
        return done

    def launch(self, *words, status=0, **variables):
        env = {**self.env, "SANDCAST_ENGINE": str(self.engine), **variables}
        done = subprocess.run(["bash", self.script, *words], env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        self.argv = done.stdout.split("\0")[:-1]
        return done

    def values(self, option):
        return [self.argv[at + 1] for at, word in enumerate(self.argv) if word == option]

    def mounts(self):
        """From each place in the container to its source and whether it is read-only."""
        fields = [dict(field.partition("=")[::2] for field in mount.split(",")) for mount in self.values("--mount")]
        self.assertEqual(len({mount["target"] for mount in fields}), len(fields))
        return {mount["target"]: (mount["source"], "readonly" in mount) for mount in fields}

    def test_passes_shellcheck(self):
        self.require("shellcheck")
        done = subprocess.run(["shellcheck", self.script], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_both_phases_are_hardened_and_only_install_has_a_network(self):
        for phase, network in (("install", []), ("work", ["none"])):
            self.launch(phase, "make", "a b")
            self.assertEqual(self.argv[-3:], [IMAGE, "make", "a b"])
            self.assertEqual(self.values("--network"), network)
            self.assertEqual(self.values("--cap-drop") + self.values("--security-opt"), ["ALL", "no-new-privileges"])
            self.assertLessEqual({"--read-only", "--pids-limit", "--memory", "--cpus"}, set(self.argv))
            self.assertFalse(self.values("--user")[0].startswith("0:"))
            self.assertEqual(self.values("--env"), [f"HOME={self.home}"])

    def test_mounts_the_project_its_guards_and_private_caches_only(self):
        self.write("later/.env", "made after the export")
        self.launch("work")
        mounts, project = self.mounts(), str(self.project)
        for name, read_only in {"": False, "/.git": False, "/.git/hooks": True, "/.git/commondir": True}.items():
            self.assertEqual(mounts[project + name], (project + name, read_only))
        for name in ("/.env", "/later/.env"):
            self.assertEqual(mounts[project + name], ("/dev/null", True))
        self.assertIn(f"{self.home}/.cache/uv", mounts)
        for source, _ in mounts.values():
            self.assertTrue(source.startswith((project, f"{self.home}/.cache/sandcast/", "/dev/null")), source)
        self.git("status")

    def test_does_not_follow_a_link_that_a_command_planted(self):
        self.write("~/.ssh/key", "x")
        self.path(".vscode").symlink_to(self.path("~/.ssh"))
        self.assertIn("through a link", self.launch("work", status=125).stderr)
        self.assertEqual(self.argv, [])

    def test_image_and_runtime(self):
        self.assertNotIn("digest", self.launch("work").stderr)
        self.assertEqual(self.values("--runtime"), [])
        self.assertIn("has no digest", self.export("--image", "dev:latest", "--gvisor").stderr)
        self.assertIn("has no digest", self.launch("work").stderr)
        self.assertEqual(self.values("--runtime"), ["runsc"])
        self.export()
        self.assertIn("SANDCAST_IMAGE", self.launch("work", status=125).stderr)

    def test_podman_keeps_the_user_id(self):
        self.write("~/bin/id", "#!/bin/sh\necho 1000\n").chmod(0o755)
        for kind, expected in (("podman version 5", ["keep-id"]), ("Docker version 27", [])):
            self.launch("work", KIND=kind, PATH=f"{self.home}/bin:{self.env['PATH']}")
            self.assertEqual((self.values("--userns"), self.values("--user")), (expected, ["1000:1000"]))


class RealClients(ClientTest):
    def test_srt_enforces_the_printed_file_alone(self):
        log_history(self)
        settings = self.write("~/srt.json", self.sandcast("export", "--target", "srt").stdout)
        self.write("a.txt", "a")
        run = self.srt("git add a.txt && git commit -qm a; cat .env; touch .git/hooks/x", "-s", settings)
        self.assertEqual(self.git("log", "--format=%s"), "a\n")
        self.assertNotIn("in-dot-env", run.stdout)
        self.assertFalse(self.path(".git/hooks/x").exists())

    def test_gemini_loads_the_settings_and_obeys_the_rules(self):
        log_history(self)
        self.write("~/.ssh/id_ed25519", "private-key\n")
        for file in self.json("export", "--target", "gemini")["files"]:
            self.write(file["path"], file["content"])
        run = self.gemini(
            [
                'echo "[$GH_TOKEN]" >inside.txt; cat inside.txt; touch ~/outside.txt',
                "cat .env",
                "cat ~/.ssh/id_ed25519",
                ("write_file", {"file_path": ".husky/pre-commit", "content": "true"}),
                ("write_file", {"file_path": "notes.txt", "content": "fine"}),
            ],
            env={"GH_TOKEN": "a-token"},
        )
        self.assertNotRegex(run.stderr, "(?i)policy file|invalid")
        self.assertEqual(self.path("inside.txt").read_text(), "[]\n")
        self.assertFalse(self.path("~/outside.txt").exists())
        self.assertNotIn("in-dot-env", run.results[1])
        self.assertIn("this path holds credentials", run.results[2])
        self.assertIn("programs outside the sandbox obey this file", run.results[3])
        self.assertEqual(self.path("notes.txt").read_text(), "fine")
