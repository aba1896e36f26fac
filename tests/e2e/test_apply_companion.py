"""Learning, applying and undoing the companion and its rules, and `allow`. No client runs here."""

import json
import shutil
import subprocess

from harness import BINARY, ScratchHome

APP = "forge:github.com/acme/app"
CONSENTS = ["--auto-allow", "--trust-project", "--open-network"]
DAY = ["git commit -am fix", "git push -u origin fix", "gh pr view 1 | head -5", "gh pr create --fill", "gh pr merge 1"]
OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "my-own-hook"}]}


class Project(ScratchHome):
    def setUp(self):
        super().setUp()
        self.git("remote", "add", "origin", "https://github.com/acme/app.git")
        self.git("commit", "-q", "--allow-empty", "-m", "start")
        self.log_session("monday", [*DAY, "gh issue view 2 -R open/lib", "gh workflow run ci"])
        for session in ("tuesday", "wednesday"):
            self.log_session(session, DAY)

    def apply(self, target, *words, **options):
        return self.sandcast("apply", "--yes", "--target", target, *CONSENTS, *words, **options).stdout

    def today(self, target, command):
        return self.json("inspect", "--target", target, "--", command)["today"]

    def files(self):
        kept = (path for path in self.home.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in kept if "sandcast/backups" not in str(path)}


class Learning(Project):
    def test_review_offers_a_handful_of_rules_in_place_of_exclusions(self):
        review = {item["id"]: item["recommended"] for item in self.json("predict", "--companion")["review"]}
        recommended = {f"{APP}:{verb}": True for verb in ("read", "push", "pr", "merge")}
        self.assertEqual(review, {**recommended, f"{APP}:dispatch": False, "forge:github.com/*/*:read": False})

    def test_predict_has_a_row_for_it_and_counts_a_confirmation(self):
        report = self.json("predict", "--target", "codex")
        self.assertEqual((report["recommended"]["holdout"]["breaks"], report["companion"]["holdout"]["breaks"]), (3, 0))
        self.assertIn("and --companion", self.sandcast("predict").stdout)
        assumed = self.json("predict", "--target", "codex", "--companion", "--accept", "recommended")
        self.assertEqual((assumed["proposed"]["holdout"]["works"], assumed["approvals"]["after"]), (3, 1))

    def test_a_call_counts_as_served_only_if_the_broker_would_serve_it(self):
        self.apply("codex", "--companion", "--accept", "recommended", "--accept", "forge:github.com/*/*:read")
        expected = {
            "gh api repos/acme/app/pulls": "works",
            "gh api repos/acme/app/hooks": "breaks",
            "gh pr comment 1 -b done": "breaks",
            "gh pr view 1 -R acme/other": "unknown",
            "git clone https://github.com/open/lib /tmp/lib": "works",
        }
        self.assertEqual({command: self.today("codex", command) for command in expected}, expected)


class Applying(Project):
    def test_yes_alone_does_not_install_it(self):
        self.assertIn("--companion", self.apply("claude", "--accept", "recommended"))
        self.assertNotIn("hooks", json.loads(self.path(".claude/settings.local.json").read_text()))
        self.assertIn("version = 1", self.path("sandcast.toml").read_text())

    def test_it_goes_beside_the_users_hooks_is_remembered_and_is_undone_exactly(self):
        self.write(".claude/settings.local.json", {"hooks": {"PreToolUse": [OWN_HOOK]}})
        own = '[[hooks.PreToolUse]]\r\nhooks = [{ type = "command", command = "my-own-hook" }]\r\n'
        self.write(".codex/config.toml", own)
        before = self.files()
        self.apply("claude", "--companion", "--accept", "recommended")
        self.apply("codex")
        for target in ("claude", "codex"):
            self.assertEqual(self.today(target, "cd . && git push -u origin fix | tail"), "works")
            self.assertIn("Nothing to change", self.apply(target))
        hooks = json.loads(self.path(".claude/settings.local.json").read_text())["hooks"]["PreToolUse"]
        self.assertEqual((hooks[0], len(hooks)), (OWN_HOOK, 2))
        self.assertIn(":pre_tool_use:1:0", self.path("~/.codex/config.toml").read_text())
        for _ in range(2):
            self.sandcast("undo", "--yes")
        self.assertEqual(self.files(), before)

    def test_its_own_exclusions_are_withdrawn_and_the_users_are_named(self):
        self.write(".claude/settings.local.json", {"sandbox": {"excludedCommands": ["gh pr view *"]}})
        self.apply("claude", "--accept", "recommended")
        self.assertEqual(self.today("claude", "git push origin fix"), "outside")
        self.apply("claude", "--companion", "--accept", "recommended")
        settings = json.loads(self.path(".claude/settings.local.json").read_text())
        self.assertEqual([one for one in settings["sandbox"]["excludedCommands"] if one[0] == "g"], ["gh pr view *"])
        self.assertFalse(settings["permissions"].get("ask"))
        findings = {finding["code"]: str(finding) for finding in self.json("audit", status=None)["findings"]}
        self.assertIn("gh pr view *", findings["sandbox-weakened"])
        self.assertIn(f"{APP}:merge", findings["forge-changes"])
        self.assertNotIn("hook", findings)

    def test_an_untrusted_hook_is_told_and_not_counted_on(self):
        self.apply("codex", "--companion", "--accept", "recommended")
        config = self.path("~/.codex/config.toml")
        config.write_text(config.read_text().replace("sha256:", "sha256:0"))
        self.assertEqual(self.today("codex", "gh pr view 1"), "breaks")
        self.assertIn("not trusted", self.sandcast("audit", status=None).stdout)

    def test_a_shared_config_gets_nothing_personal_and_passes_check(self):
        for target in ("claude", "codex"):
            self.apply(target, "--companion", "--accept", "recommended", "--scope", "project")
            self.assertEqual(self.today(target, "gh pr view 1"), "works")
        policy = self.path("sandcast.toml")
        policy.write_text(policy.read_text().replace("works = []", 'works = ["gh pr view 1 -R acme/app"]'))
        self.git("add", "-A")
        self.assertNotIn(str(self.home), self.git("diff", "--cached"))
        self.sandcast("check")
        self.assertIn(f"grants {APP}:merge", self.sandcast("check", "--against", "HEAD").stdout)

    def test_another_sandcast_replaces_the_copy(self):
        self.apply("claude", "--companion")
        newer = self.scratch / "newer"
        shutil.copy(BINARY, newer)
        newer.write_bytes(newer.read_bytes() + b"newer")
        subprocess.run(
            [newer, "apply", "--yes", "--target", "claude"],
            cwd=self.project,
            env=self.env,
            check=True,
            capture_output=True,
        )
        self.assertTrue(self.path("~/.local/state/sandcast/companion/bin/sandcast").read_bytes().endswith(b"newer"))


class Allow(Project):
    def test_it_reaches_every_applied_config_and_is_undone(self):
        for target in ("claude", "codex"):
            self.apply(target, "--companion")
        before = self.files()
        self.sandcast("allow", "--yes", "https://a.example/x", "~/out", f"{APP}:read")
        for target in ("claude", "codex"):
            self.assertEqual(self.today(target, "curl https://a.example -o ~/out/a && gh pr view 1"), "works")
        self.assertIn("Nothing to change", self.apply("claude", "--prune"))
        self.sandcast("undo", "--yes")
        self.assertEqual(self.files(), before)

    def test_what_is_never_granted_exits_2_and_changes_nothing(self):
        self.assertIn("sandcast apply", self.sandcast("allow", "--yes", "a.example", status=2).stderr)
        self.apply("claude")
        before = self.files()
        for word in (
            "~/.ssh",
            "169.254.169.254",
            "*.example",
            f"{APP}:admin",
            "forge:github.com/*/*:push",
            "deny_read:~/a",
            "a b",
        ):
            self.sandcast("allow", "--yes", "b.example", word, status=2)
        self.sandcast("allow", "b.example", status=2)
        self.assertEqual(self.files(), before)
