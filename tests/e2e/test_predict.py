"""predict, explain and inspect, as a user or a script sees them."""

import json
import os
import pty
import subprocess

from harness import BINARY, ScratchHome

VERDICTS = {"outside", "blocked", "breaks", "unknown", "degrades", "works"}
WORK = ["npm install", "ls", "git commit -am x", "curl -s https://api.example/v1", "gh pr view 1 | head -5"]


def targets(report, key):
    return [rule["target"] for rule in report["policy"][key]]


class WithHistory(ScratchHome):
    def setUp(self):
        super().setUp()
        self.write("package.json", {"name": "app", "dependencies": {"ms": "2"}})
        self.write("Cargo.toml", '[package]\nname = "app"\n[dependencies]\nitoa = "1"\n')
        for session in "abcd":
            self.log_session(session, WORK)


class Predict(WithHistory):
    def test_json_keeps_the_contract(self):
        self.log_session("e", WORK)
        report = self.json("predict", "--calls")
        self.assertEqual((report["schema"], report["targets"]), (1, ["claude"]))
        counts = {key: report["history"][key] for key in ("calls", "not_run", "train", "holdout", "skipped_lines")}
        self.assertEqual(counts, {"calls": 25, "not_run": 0, "train": 20, "holdout": 5, "skipped_lines": 0})
        for counts in (report["today"]["all"], report["today"]["holdout"], report["proposed"]["holdout"]):
            self.assertEqual(set(counts), VERDICTS)
        self.assertEqual(report["today"]["holdout"]["breaks"], 3)
        causes = {"inexpressible": 0, "guard": 0, "credentials": 1, "ungranted": 1}
        self.assertEqual(report["proposed"]["causes"], causes)
        self.assertEqual(report["proposed"]["recovery"], {"rewrite": 0, "approve": 2, "none": 0})
        self.assertEqual(report["recommended"]["holdout"]["breaks"], 0)
        self.assertIn({"id": "host:npm-registry.example", "target": "npm-registry.example"}, report["policy"]["hosts"])
        recommended = {item["id"] for item in report["review"] if item["recommended"]}
        self.assertEqual(recommended, {"host:api.example", "outside:gh pr view *", "outside:head -5"})
        self.assertEqual(report["calls"][1]["command"], "ls")
        self.assertEqual(report["calls"][1]["today"], "works")

    def test_the_holdout_does_not_teach_its_own_policy(self):
        self.log_session("e", ["cargo fetch"] * 5)
        report = self.json("predict")
        self.assertEqual(report["proposed"]["causes"]["ungranted"], 5)
        self.assertIn("index.crates.io", targets(report, "hosts"))

    def test_a_refused_call_is_no_evidence(self):
        refusal = "The user doesn't want to proceed with this tool use."
        self.log_session("e", [("cargo fetch", refusal, True)])
        report = self.json("predict")
        self.assertEqual(report["history"]["not_run"], 1)
        self.assertNotIn("index.crates.io", json.dumps(report))

    def test_a_denial_in_output_goes_to_review(self):
        denial = "Exit code 1\n<sandbox_violations>\ndeny network-outbound cdn.example:443 (user denied)"
        for session in "ef":
            self.log_session(session, [("acme sync", denial, True)])
        report = self.json("predict", "--accept", "recommended")
        (item,) = [item for item in report["review"] if item["id"] == "host:cdn.example"]
        self.assertFalse(item["recommended"])
        self.assertNotIn("cdn.example", targets(report, "hosts"))
        self.assertEqual(report["unknown_programs"], [{"name": "acme", "calls": 2}])

    def test_a_one_off_needs_one_file_and_an_acceptance(self):
        self.log_session("e", ["mv build.zip ~/Downloads/", "echo x >> ~/.zshrc"])
        zip_file = str(self.path("~/Downloads/build.zip"))
        self.assertNotIn(zip_file, targets(self.json("predict", "--accept", "recommended"), "writes"))
        for spelling in ("write:~/Downloads/build.zip", f"write:{zip_file}"):
            self.assertIn(zip_file, targets(self.json("predict", "--accept", spelling), "writes"))
        self.assertIn("never granted", self.sandcast("predict", "--accept", "write:~/.zshrc", status=2).stderr)
        self.assertIn("no review item", self.sandcast("predict", "--accept", "host:typo.example", status=2).stderr)

    def test_the_report_fits_a_screen_and_writes_nothing(self):
        before = sorted((str(p), p.lstat().st_mtime_ns) for p in self.scratch.rglob("*"))
        out = self.sandcast().stdout
        self.assertEqual(sorted((str(p), p.lstat().st_mtime_ns) for p in self.scratch.rglob("*")), before)
        self.assertLessEqual(len(out.splitlines()), 40)
        self.assertLessEqual(max(map(len, out.splitlines())), 100)
        for phrase in ("Sandbox on today", "95%", "too short", "estimate", "sandcast explain", "sandcast apply"):
            self.assertIn(phrase, out)
        self.assertNotIn("\x1b", out)

    def test_colour_needs_a_terminal_and_no_no_color(self):
        for extra, coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
            reader, writer = pty.openpty()
            env = {**self.env, **extra}
            with subprocess.Popen([BINARY], cwd=self.project, env=env, stdout=writer, stderr=subprocess.DEVNULL):
                self.assertEqual(b"\x1b[" in os.read(reader, 65536), coloured)
            os.close(reader)
            os.close(writer)

    def test_a_policy_file_is_judged_in_place_of_a_learned_one(self):
        self.log_session("e", WORK)
        policy = self.write(
            "~/all.toml", self.sandcast("export", "--target", "sandcast", "--accept", "recommended").stdout
        )
        self.assertEqual(self.json("predict", "--policy", policy)["proposed"]["holdout"]["breaks"], 0)
        self.assertIn("no such file", self.sandcast("predict", "--policy", "absent.toml", status=2).stderr)

    def test_a_project_includes_its_worktrees(self):
        self.git("commit", "-q", "--allow-empty", "-m", "start")
        self.git("worktree", "add", "-q", "../second")
        self.log_session("e", ["git commit -am y"] * 5, cwd=self.home / "second")
        report = self.json("predict")
        self.assertEqual((report["history"]["calls"], report["proposed"]["holdout"]["works"]), (25, 5))

    def test_with_no_history_it_says_where_it_looked(self):
        other = self.home / "other"
        other.mkdir()
        error = self.sandcast(cwd=other, status=2).stderr
        for phrase in (f"no agent history for {other}", ".claude/projects", ".codex/sessions", str(self.project)):
            self.assertIn(phrase, error)

    def test_a_file_that_is_no_log_is_named_with_its_lines(self):
        error = self.sandcast("--history", self.write("notes.jsonl", "one\ntwo\n"), status=2).stderr
        self.assertIn("notes.jsonl:2: is torn or not JSON", error)

    def test_the_next_steps_name_the_options_that_they_need_too(self):
        self.assertNotIn("Give each", self.sandcast("--accept", "recommended", "--threads", "1").stdout)
        out = self.sandcast("--project", self.project, "--strict", cwd=self.home).stdout
        self.assertIn("Give each the same --project, --strict.", out)

    def test_a_tool_that_lacks_a_socket_is_not_said_to_lack_credentials(self):
        self.log_session("e", ["docker ps", "gh pr list"] * 3)
        out = self.sandcast().stdout
        self.assertIn("docker needs its server's socket", out)
        self.assertIn("gh needs credentials", out)

    def test_the_page_goes_to_a_file_or_standard_output_and_replaces_no_pipe(self):
        self.sandcast("--html", "page.html")
        self.assertEqual(self.sandcast("--html", "-").stdout, self.path("page.html").read_text())
        self.assertFalse(self.path("-").exists())
        self.assertIn("--json", self.sandcast("--html", "-", "--json", status=2).stderr)
        os.mkfifo(self.path("pipe"))
        self.assertIn("left as it is", self.sandcast("--html", "pipe", status=2).stderr)
        self.assertTrue(self.path("pipe").is_fifo())
        self.assertIn("a folder that you can write", self.sandcast("--html", "gone/page.html", status=2).stderr)

    def test_shared_options_may_come_before_the_command(self):
        out = self.sandcast("--target", "sandcast", "--json", "inspect", "--", "ls").stdout
        self.assertEqual(json.loads(out)["targets"][0]["name"], "sandcast")

    def test_a_registry_is_for_a_tool_that_some_knowledge_file_names(self):
        error = self.sandcast("--registry", "pypi=mirror.example", status=2).stderr
        self.assertRegex(error, r"no registry is called 'pypi'\n.*npm, nuget, pip")
        acme = 'format = 1\n[acme]\nbasis = "documented"\nneeds = ["host {registry:pypi}"]\n'
        self.write("~/.config/sandcast/knowledge/acme.toml", acme)
        (need,) = self.json("inspect", "--registry", "pypi=mirror.example", "--", "acme")["needs"]
        self.assertEqual(need["target"], "mirror.example")

    def test_usage_errors_name_the_option(self):
        for words in (
            ["--since", "soon"],
            ["--target", "vim"],
            ["--registry", "npm"],
            ["--nope"],
            ["--history", "gone"],
        ):
            self.assertIn(words[-1], self.sandcast("predict", *words, status=2).stderr)
        self.assertIn("no command 'prodict'", self.sandcast("prodict", status=2).stderr)


class Explain(WithHistory):
    def test_a_rule_shows_its_evidence_and_worth(self):
        (rule,) = self.json("explain", "npm-registry.example")["rules"]
        self.assertEqual((rule["calls"], rule["sessions"], rule["breaks_without"]), (4, 4, 4))
        self.assertEqual(rule["examples"][0]["command"], "npm install")
        text = self.sandcast("explain", "host:api.example").stdout
        for phrase in ("recommended", "2026-03-01", "Risk", "4 more calls would break", "curl -s"):
            self.assertIn(phrase, text)

    def test_a_guard_shows_its_reason_and_cost(self):
        self.assertIn("git over SSH", self.sandcast("explain", self.path("~/.ssh/id_ed25519")).stdout)
        self.assertIn("no rule", self.sandcast("explain", "nothing.example", status=2).stderr)


class Inspect(WithHistory):
    def test_verdicts(self):
        self.write(".env", "A=1\n")
        for command, today, proposed in [
            ("npm ci", "breaks", "works"),
            ("cat .env", "works", "blocked"),
            ("grep -r A .", None, "breaks"),
            ("echo x > .git/hooks/pre-commit", "blocked", "blocked"),
            ("acme build", "unknown", "unknown"),
            ("touch 'a b' [x,y]", "works", "works"),
        ]:
            answer = self.json("inspect", "--", command)
            self.assertEqual((answer["today"], answer["proposed"]), (today or answer["today"], proposed), command)

    def test_untracked_dotenv_files_of_packages_are_hidden_as_at_the_root(self):
        self.write("apps/web/.env.test", "A=1\n")
        self.git("add", "apps")
        verdicts = {"apps/web/.env.production": "blocked", "apps/web/.env.example": "works", ".env.staging": "blocked"}
        for name in verdicts:
            self.write(name, "A=1\n")
        for name, verdict in {**verdicts, "apps/web/.env.test": "works"}.items():
            self.assertEqual(self.json("inspect", "--", f"cat {name}")["proposed"], verdict, name)

    def test_a_link_does_not_turn_the_home_into_a_project(self):
        (self.scratch / "link").symlink_to("home")
        words = ("--target", "sandcast", "--", f"touch {self.home}/x")
        answer = self.json("inspect", *words, cwd=self.home, env={"HOME": str(self.scratch / "link")})
        self.assertEqual(answer["proposed"], "breaks")

    def test_a_nested_submodule_keeps_its_pointer(self):
        self.write(".git/modules/deps/lib/HEAD", "ref: refs/heads/main\n")
        self.write(".git/modules/deps/lib/config", "[core]\n\tworktree = ../../../../deps/lib\n")
        self.write("deps/lib/.git", "gitdir: ../../.git/modules/deps/lib\n")
        self.assertEqual(self.json("inspect", "--", "echo x > deps/lib/.git")["proposed"], "blocked")

    def test_a_hooks_folder_is_guarded_wherever_git_learns_of_it(self):
        self.write("~/settings/git/config", "[core]\n\thooksPath = tools/hooks\n")
        planting = ("inspect", "--", "echo x > tools/hooks/pre-commit")
        self.assertEqual(self.json(*planting)["proposed"], "works")
        for name, place in (("XDG_CONFIG_HOME", "~/settings"), ("GIT_CONFIG_GLOBAL", "~/settings/git/config")):
            self.assertEqual(self.json(*planting, env={name: str(self.path(place))})["proposed"], "blocked", name)
        for condition in ("gitdir:~/project/", "onbranch:release"):
            self.write("~/.gitconfig", f'[includeIf "{condition}"]\n\tpath = settings/git/config\n')
            self.assertEqual(self.json(*planting)["proposed"], "blocked", condition)

    def test_a_config_that_git_rejects_is_a_gap(self):
        self.write("~/.gitconfig", "[core\n")
        self.assertIn("git-unread", [gap["code"] for gap in self.json("export")["gaps"]])

    def test_maven_stops_at_hidden_settings(self):
        self.write("~/.m2/settings.xml", "<settings/>")
        for command, cause in (("mvn -o package", "guard"), ("mvn -o -s own.xml package", "ungranted")):
            self.assertEqual(self.json("inspect", "--", command)["targets"][0]["proposed"]["cause"], cause)
        in_our_own = self.json("inspect", "--target", "sandcast", "--platform", "linux", "--", "mvn -o package")
        in_our_own = in_our_own["targets"][0]["proposed"]
        self.assertEqual([denied for denied in in_our_own["denied"] if denied["kind"] == "read"], [])

    def test_it_loads_no_library_from_the_project(self):
        for name in ("libm.so.6", "libstdc++.so.6"):
            self.write(name, "left by a sandboxed command")
        self.assertEqual(self.json("inspect", "--", "ls")["today"], "works")

    def test_it_names_the_smallest_fix(self):
        self.assertIn("--accept host:api.example", self.sandcast("inspect", "--", "curl https://api.example").stdout)
        self.assertIn("allow host:new.example", self.sandcast("inspect", "--", "curl https://new.example").stdout)
        self.assertIn("allow 'write:~/notes'", self.sandcast("inspect", "--", "sed -i s/a/b/ ~/notes/a.txt").stdout)
        out = self.sandcast("inspect", "--accept", "recommended", "--", "gh pr view 1 > out.txt").stdout
        self.assertIn("another form of it runs", out)
