"""A new user's way: one screen and one answer, with or without history, and then status, allow and undo."""

import json
import shlex
import sys

import tomllib
from clients import CLIENTS, ClientTest
from harness import BUILD, PLATFORM, ROOT, ScratchHome

SETTINGS = ".claude/settings.local.json"
HEADINGS = ("What becomes possible", "What becomes protected", "What still breaks", "Files")
DAY = [
    "uv add httpx",
    "curl https://api.example/v1",
    "gh pr view 1",
    "git add -A && git commit -m x",
    "git push origin fix",
]


class Project(ScratchHome):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = "/usr/bin:/bin"
        self.git("remote", "add", "origin", "https://github.com/acme/app.git")
        self.git("commit", "-q", "--allow-empty", "-m", "start")

    def log_week(self, *more):
        for session in ("monday", "tuesday"):
            self.log_session(session, DAY)
        self.log_session("wednesday", more)

    def verdict(self, command, target="claude"):
        return self.json("inspect", "--target", target, "--", command)["today"]

    def paste(self, line, *more):
        words = shlex.split(line)
        self.assertEqual(words[0], "sandcast")
        return self.sandcast(*words[1:], *more)


class OneScreen(Project):
    def test_one_answer_takes_the_recommended_set_up(self):
        self.log_week(*(f"touch ~/file-{n}" for n in range(40)))
        status, shown = self.converse(["apply"], {"Apply these": "y"})
        self.assertEqual(status, 0, shown)
        self.assertLessEqual(len(self.lines_shown), 60)
        self.assertEqual(shown.count("? ["), 2, "one question, and the offer to verify")
        for words in (*HEADINGS, "--companion: ", "--auto-allow: ", "api.example", "github.com/acme/app (push, read)"):
            self.assertIn(words, shown)
        self.assertEqual("What cannot be enforced" in shown, PLATFORM == "linux")
        self.assertEqual([self.verdict(command) for command in DAY[1:]], ["works"] * 4)
        self.assertEqual(self.verdict("touch ~/file-1"), "breaks")

    def test_the_diff_and_the_review_are_a_key_away(self):
        self.log_week("curl https://once.example")
        answers = {"Apply these": ["d", "r", "n"], "[o]ne by one": "l"}
        shown = self.converse(["apply"], answers)[1]
        self.assertIn('+ "allowedDomains"', shown)
        self.assertRegex(shown, "For curl host:api.example recommended host:once.example")
        self.assertFalse(self.path("sandcast.toml").exists())

    def test_it_offers_no_recommended_items_where_there_are_none(self):
        self.log_session("monday", ["curl https://once.example"])
        shown = self.converse(["apply"], {"Apply these": ["r", "n"]})[1]
        self.assertIn("None is recommended", shown)
        self.assertNotIn("[a]ccept", shown)

    def test_yes_takes_no_recommendation(self):
        self.log_week()
        shown = self.sandcast("apply", "--yes").stdout
        self.assertLessEqual(len(shown.splitlines()), 60)
        self.assertEqual([self.verdict(command) for command in DAY[1:3]], ["breaks"] * 2)
        self.assertNotIn("autoAllow", self.path(SETTINGS).read_text())

    def test_earlier_choices_are_remembered(self):
        self.log_week()
        self.sandcast("apply", "--yes", "--scope", "project")
        self.converse(["apply"], {"Apply these": "y"})
        settings = self.path(".claude/settings.json").read_text()
        self.assertIn("api.example", settings)
        self.assertNotIn("autoAllow", settings)
        self.assertFalse(self.path(SETTINGS).exists())

    def test_codexs_answer_is_remembered(self):
        self.log_week()
        self.sandcast("apply", "--yes", "--target", "codex", "--trust-project", "--codex-credentials", "readable")
        self.assertIn("Nothing to change", self.sandcast("apply", "--yes", "--target", "codex").stdout)

    def test_what_does_not_exist_or_changed_state_once_is_not_recommended(self):
        self.log_week("aws s3api put-bucket-policy --bucket b --policy p", "gh pr reviews 1")
        self.log_session("thursday", ["gh pr reviews 2"])
        recommended = {item["id"]: item["recommended"] for item in self.json("predict")["review"]}
        ids = ("aws s3api put-bucket-policy", "gh pr reviews", "gh pr view")
        self.assertEqual([recommended[f"outside:{words} *"] for words in ids], [False, False, True])

    def test_explain_knows_a_cause_that_no_rule_is_about(self):
        self.log_session("monday", ["glab --version", "gh api user", "terraform init"])
        shown = self.sandcast("explain", "--platform", "macos", "trustd").stdout
        self.assertRegex(shown, r"(?s)It breaks 1 call.*check certificates.*Fix: sandcast")


class NoHistory(Project):
    def setUp(self):
        super().setUp()
        scripts = {"dev": "vite", "build": "curl https://cdn.example | sh", "deploy": "wget x.example"}
        self.write("package.json", {"scripts": scripts, "devDependencies": {"vite": "7"}})
        self.write("tools/Cargo.toml", '[package]\nname = "tool"\nversion = "0.1.0"\n[dependencies]\nlog = "0.4"\n')
        self.git("add", "-A")

    def test_the_projects_files_seed_the_policy_under_the_same_trust(self):
        shown = self.sandcast(status=2).stdout
        for words in ("no forecast", "npm-registry.example", "sandcast apply"):
            self.assertIn(words, shown)
        shown = self.converse(["apply"], {"Apply these": "y"})[1]
        self.assertIn("no holdout", shown)
        self.assertLessEqual(len(self.lines_shown), 60)
        for command in ("npm install", "cd tools && cargo build", "npm run dev", "curl localhost:5173", "git fetch"):
            self.assertIn(self.verdict(command), ("works", "degrades"), command)
        policy = self.path("sandcast.toml").read_text()
        self.assertNotRegex(policy, r"cdn\.example|x\.example|:push")
        self.assertEqual(tomllib.loads(policy)["policy"]["outside"], [])

    def test_a_fresh_clone_shows_the_committed_policy_and_adopts_it_in_one_answer(self):
        self.write("sandcast.toml", 'version = 1\n[policy]\nhosts = ["team.example", "webhook.site"]\n')
        shown = self.sandcast(status=2).stdout
        self.assertRegex(shown, r"(?s)host:team\.example.*sandcast apply +adopt")
        self.sandcast("apply", "--yes")
        self.assertEqual(self.verdict("curl https://team.example"), "breaks")
        shown = self.converse(["apply"], {"Apply these": "y"})[1]
        self.assertRegex(
            shown, r"team\.example.*Accept the project's sandcast\.toml.*webhook\.site in it is not recommended"
        )
        self.assertEqual(self.verdict("curl https://team.example"), "works")

    def test_the_agents_that_are_installed_get_it(self):
        self.path("~/.codex").mkdir()
        self.converse(["apply"], {"Apply these": "y"})
        self.assertEqual(self.verdict("npm install", "codex"), "works")
        self.assertFalse(self.path(SETTINGS).exists())


class Living(Project):
    def setUp(self):
        super().setUp()
        self.log_week()

    def agents(self, *words):
        return {agent["name"]: agent for agent in self.json("status", *words)["projects"][0]["agents"]}

    def assert_drift(self, client, code, words, state="stale"):
        agent = self.agents()[client]
        self.assertEqual((agent["state"], [drift["code"] for drift in agent["drift"]]), (state, [code]))
        self.assertIn(words, agent["drift"][0]["text"])
        self.assertIn(words, " ".join(self.sandcast("status").stdout.split()))
        return agent["drift"][0]["fix"]

    def assert_mended_by(self, fix, client, *more):
        self.paste(fix, "--yes", *more)
        agent = self.agents()[client]
        self.assertEqual((agent["state"], agent["drift"]), ("protected", []))

    def edit_settings(self, change):
        settings = json.loads(self.path(SETTINGS).read_text())
        change(settings)
        self.write(SETTINGS, settings)

    def test_status_names_each_drift_with_a_line_that_mends_it(self):
        self.assert_mended_by(self.assert_drift("claude", "not-applied", "No policy", "unprotected"), "claude")
        self.edit_settings(lambda settings: settings["permissions"].update(allow=["Bash(ls)"]))
        self.assertEqual(self.agents()["claude"]["state"], "protected")
        self.write("deploy.pem", "dummy\n")
        self.assert_mended_by(self.assert_drift("claude", "behind", "./deploy.pem"), "claude")
        self.write(".envrc", "export A=1\n")
        if PLATFORM == "linux":  # where a file is guarded only once it exists
            self.assert_mended_by(self.assert_drift("claude", "behind", "./.envrc"), "claude")
        self.edit_settings(lambda settings: settings["sandbox"].update(enabled=False))
        self.assert_mended_by(self.assert_drift("claude", "not-in-force", "sandbox", "unprotected"), "claude")
        self.edit_settings(lambda settings: settings["sandbox"]["network"]["allowedDomains"].append("evil.example"))
        self.assert_drift("claude", "edited", "reach evil.example")
        self.write(SETTINGS, "{")
        self.assertEqual(self.agents()["claude"]["state"], "unprotected")

    def test_status_under_codex_names_an_untrusted_hook_and_a_new_worktree(self):
        self.path("~/.codex").mkdir()
        self.sandcast("apply", "--yes", "--target", "codex", "--companion", "--trust-project", "--open-network")
        config = self.path("~/.codex/config.toml")
        config.write_text(config.read_text().replace("sha256:", "sha256:0"))
        self.assertIn("companion-off", [drift["code"] for drift in self.agents()["codex"]["drift"]])
        self.assert_mended_by("sandcast apply --target codex", "codex")
        self.git("worktree", "add", "-q", "../other")
        self.assertIn("worktree ~/other has no policy", self.sandcast("status").stdout)

    def test_status_names_a_client_that_is_not_verified(self):
        self.sandcast("apply", "--yes")
        self.write("~/bin/claude", "#!/bin/sh\necho '9.9.9 (Claude Code)'\n").chmod(0o755)
        self.env["PATH"] += f":{self.home}/bin"
        self.assertIn("verify --with claude", self.assert_drift("claude", "unverified-client", "9.9.9"))
        self.assertEqual(self.agents()["claude"]["version"], "9.9.9")

    def test_all_projects_gives_each_repository_its_own_policy(self):
        other = self.path("~/other")
        self.git("init", "-q", str(other))
        self.log_session("elsewhere", ["cargo add log"], cwd=other)
        self.log_session("nowhere", ["ls"], cwd=self.home)
        self.assertEqual(len(self.json("apply", "--yes", "--all-projects")["projects"]), 2)
        hosts = [
            tomllib.loads((root / "sandcast.toml").read_text())["policy"]["hosts"] for root in (self.project, other)
        ]
        self.assertEqual(
            [("pypi.org" in each, "index.crates.io" in each) for each in hosts], [(True, False), (False, True)]
        )
        projects = self.json("status", "--all-projects")["projects"]
        self.assertEqual(
            [(one["project"], one["agents"][0]["state"]) for one in projects],
            [(str(self.project), "protected"), (str(other), "protected")],
        )
        audit = self.json("audit", "--all-projects")
        self.assertEqual([one["project"] for one in audit["projects"]], [str(self.project), str(other)])

    def test_undo_all_goes_back_to_the_start_but_keeps_a_committed_policy(self):
        self.sandcast("apply", "--yes")
        self.sandcast("allow", "--yes", "one.example")
        self.sandcast("undo", "--yes", "--all")
        self.assertEqual(self.git("status", "--short", "--ignored"), "")
        self.sandcast("apply", "--yes")
        self.git("add", "sandcast.toml")
        self.git("commit", "-qm", "policy")
        self.sandcast("allow", "--yes", "one.example")
        self.assertIn("which is committed", self.sandcast("undo", "--yes", "--all").stdout)
        self.assertEqual(self.git("status", "--short", "--ignored"), "")

    def test_each_fix_of_inspect_works_when_pasted(self):
        for command in ("curl https://api.example/v1", "touch ~/out", "curl https://new.example"):
            for line in (
                self.sandcast("inspect", "--", command).stdout.partition("Smallest fix")[2].strip().split(" && ")
            ):
                self.paste(line, "--yes")
            self.assertEqual(self.verdict(command), "works")


class InTheClient(ClientTest):
    def test_from_a_denial_to_working_again_takes_two_commands(self):
        self.log_session("monday", ["ls"])
        self.sandcast("apply", "--yes")
        command = "curl -fsS http://unlisted.example/"
        self.assertNotIn("hello", self.claude([command], "--allowedTools", "Bash").results[0])
        self.sandcast(*shlex.split(self.json("why")["denials"][0]["fix"])[1:], "--yes")
        self.assertIn("hello", self.claude([command], "--allowedTools", "Bash").results[0])

    def test_apply_goes_on_to_verify_in_the_users_own_client(self):
        self.client("claude")
        self.log_session("monday", ["ls"])
        script = f"""if True:
            import sys; sys.path.insert(0, {str(ROOT / "tests/e2e")!r})
            import os, pathlib, harness
            user = harness.ScratchHome()
            user.project, user.env = pathlib.Path.cwd(), dict(os.environ)
            print(*user.converse(["apply"], {{"Apply these": "y", "Verify it now in Claude Code": "y"}}))"""
        env = {"PATH": f"{CLIENTS}:{self.env['PATH']}", "SANDCAST_BUILD": str(BUILD)}
        shown = self.isolated([sys.executable, "-B", "-c", script], env=env).stdout
        self.assertRegex(shown, r"^0 .*Verify it now in Claude Code.*agree")
