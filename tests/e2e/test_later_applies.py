"""What a second apply, for another agent, branch or worktree, must leave as the user had it."""

import json
import shutil

from harness import ScratchHome

CONSENTS = ["--auto-allow", "--trust-project", "--open-network"]


class Project(ScratchHome):
    def setUp(self):
        super().setUp()
        self.write(".gitignore", ".env\n")
        self.write(".env", "A_TOKEN=a1\n")
        self.write(".husky/pre-commit", "true\n")
        self.write("~/.ssh/id_ed25519", "key\n")
        self.commit()
        for session in ("monday", "tuesday"):
            self.log_session(session, ["git commit -am fix", "curl https://a.example/"])

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "step")

    def apply(self, target, *words, **options):
        return self.sandcast("apply", "--yes", "--target", target, *CONSENTS, *words, **options).stdout

    def today(self, target, command, **options):
        return self.json("inspect", "--target", target, "--", command, **options)["today"]

    def other_repository(self):
        other = self.home / "other"
        self.git("init", "-q", str(other))
        self.log_session("elsewhere", ["git status"], cwd=other)
        return other


class TwoAgents(Project):
    def test_a_config_that_another_project_applied_guards_the_new_one(self):
        other = self.other_repository()
        self.apply("claude", "--all-projects", "--scope", "user")
        self.apply("codex", cwd=other)
        self.assertEqual(self.today("claude", "echo x > .codex/config.toml", cwd=other), "blocked")

    def test_a_dot_env_file_opens_for_one_at_a_time_and_its_keys_are_named_for_each(self):
        self.apply("claude")
        self.apply("codex", "--accept", "dotenv:./.env")
        self.assertEqual(self.today("claude", "cat .env"), "blocked")
        self.assertIn("A_TOKEN", self.apply("claude"))
        for target in ("codex", "claude"):
            self.assertIn("Nothing to change", self.apply(target))
        self.assertEqual(self.today("claude", "cat .env"), "works")

    def test_what_was_changed_by_hand_for_the_first_stays(self):
        self.apply("claude", "--accept", "host:a.example")
        file = self.path(".claude/settings.local.json")
        settings = json.loads(file.read_text())
        settings["sandbox"]["network"]["allowedDomains"].remove("a.example")
        self.write(".claude/settings.local.json", settings)
        self.apply("codex")
        self.assertNotIn("a.example", file.read_text())
        switched_off = file.read_text().replace('"enabled": true', '"enabled": false')
        file.write_text(switched_off)
        self.apply("codex")
        self.assertEqual(file.read_text(), switched_off)


class HomeGuards(Project):
    def test_one_projects_choice_does_not_lift_them(self):
        other = self.other_repository()
        self.apply("codex", "--guard-home")
        told = self.apply("codex", "--guard-home", "--codex-credentials", "readable", cwd=other)
        self.assertIn("in every project, whatever", " ".join(told.split()))
        self.assertEqual(self.today("codex", "cat ~/.ssh/id_ed25519", cwd=self.scratch), "blocked")

    def test_other_projects_keep_their_network(self):
        other = self.other_repository()
        legacy = 'sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nnetwork_access = true\n'
        self.write("~/.codex/config.toml", legacy)
        self.apply("codex", "--guard-home")
        self.assertEqual(self.today("codex", "curl https://b.example/", cwd=other), "works")
        self.assertEqual(self.today("codex", "curl https://b.example/"), "breaks")


class Refusals(Project):
    def setUp(self):
        super().setUp()
        self.apply("claude", "--accept", "host:a.example")
        self.commit()

    def test_one_in_the_main_checkout_holds_in_a_worktree(self):
        self.git("worktree", "add", "-q", "../feature")
        self.apply("claude", cwd=self.home / "feature")
        self.apply("claude", "--refuse", "host:a.example")
        self.apply("claude", cwd=self.home / "feature")
        self.assertEqual(self.today("claude", "curl https://a.example/"), "breaks")

    def test_one_beside_an_unaccepted_edit_is_remembered(self):
        self.write("sandcast.toml", self.path("sandcast.toml").read_text() + "# an edit\n")
        self.apply("claude", "--refuse", "host:a.example")
        self.apply("claude")
        self.assertEqual(self.today("claude", "curl https://a.example/"), "breaks")


class Checkouts(Project):
    def test_an_apply_on_an_older_branch_leaves_the_way_back_open(self):
        self.git("branch", "older")
        self.apply("claude")
        self.commit()
        self.git("checkout", "-q", "older")
        self.apply("claude")
        self.git("checkout", "-q", "main")
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_a_new_project_in_an_old_place_has_its_keys_named(self):
        self.apply("claude", "--accept", "dotenv:./.env")
        shutil.rmtree(self.project)
        self.write(".env", "NEW_TOKEN=b2\n")
        self.git("init", "-q")
        self.assertIn("NEW_TOKEN", self.apply("claude"))

    def test_a_config_that_becomes_shared_can_be_committed(self):
        self.write("package.json", {"name": "app"})
        self.apply("codex")
        self.apply("codex", "--scope", "project")
        self.assertIn(".codex/config.toml", self.git("status", "--porcelain", "-uall"))

    def test_the_users_own_rule_on_the_policy_file_stays(self):
        self.write(".claude/settings.local.json", {"permissions": {"deny": ["Edit(./sandcast.toml)"]}})
        self.apply("claude")
        self.assertIn("Edit(./sandcast.toml)", self.path(".claude/settings.local.json").read_text())

    def test_rarer_ways_to_rewrite_a_guarded_file_are_not_called_harmless(self):
        self.git("branch", "same")
        self.git("checkout", "-qb", "feature")
        self.write(".husky/pre-commit", "false\n")
        self.commit()
        self.write("~/change.diff", self.git("diff", "main"))
        self.git("checkout", "-q", "main")
        self.apply("claude")
        self.write(".husky/new", "true\n")
        self.git("stash", "-u")
        self.write(".husky/pre-commit", "echo\n")
        expected = {
            "git checkout feature -- '*pre-commit'": "breaks",
            "git merge same feature": "breaks",
            "git stash pop": "breaks",
            "git stash branch fresh": "breaks",
            "git merge --autostash same": "breaks",
            "git apply ~/change.diff": "breaks",
            "git merge same": "works",
            "git branch -f same feature && git checkout same": "unknown",
            "git read-tree -mu feature": "unknown",
            "git diff main feature | git apply": "unknown",
        }
        self.assertEqual({command: self.today("claude", command) for command in expected}, expected)
