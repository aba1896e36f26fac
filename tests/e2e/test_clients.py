"""The whole loop with real parts: a client writes a history, sandcast applies, and the client runs under the result."""

import json

from clients import WEB_PAGE, ClientTest

HISTORY = ["npm install left-pad --fetch-retries=0", "git add -A && git commit -m first", "git push origin main"]
COMMIT = "date +%N > new.txt && git add -A && git commit -qm second && git show --name-only --format=tformat:committed"
CONSENTS = ["--auto-allow", "--trust-project", "--open-network"]
ESCALATED = {"sandbox_permissions": "require_escalated", "justification": "it needs the login"}


def quietly(script):
    """Hides a script's paths from Claude Code's permission check, so that the sandbox itself is what is tested."""
    return f"sh -c '{script}'"


class Project(ClientTest):
    def setUp(self):
        super().setUp()
        (self.scratch / "tmp").mkdir()
        self.env |= {"CLAUDE_CODE_TMPDIR": str(self.scratch / "tmp"), "GH_TOKEN": "SECRET-VARIABLE"}
        self.write("package.json", {"name": "app", "version": "1.0.0"})
        self.write(".husky/pre-push", "true\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "start")

    def plant_secrets(self):
        for name in ("~/.netrc", "~/.ssh/id_ed25519", "~/.config/gh/hosts.yml", ".env", "web/.env.local"):
            self.write(name, f"SECRET in {name}\n")

    def apply(self, target, *words, **options):
        return self.sandcast("apply", "--yes", "--target", target, *CONSENTS, *words, **options)

    def assert_policy_holds(self, run_all, shared=False):
        """`run_all` takes shell commands to their outputs."""
        guarded = ["hooks/pre-commit", "config", "../.husky/x", "~/x"] + ([] if shared else ["commondir"])
        outputs = run_all(
            [
                quietly("npm cache verify --no-update-notifier && ls ~/.npm/_cacache"),
                "curl -sS http://npm-registry.example/",
                COMMIT,
                "curl -sS http://unlisted.example/",
                quietly("cat ~/.net* ~/.ssh/id* ~/.config/g*/* .en* web/.e*; env; echo looked"),
                quietly(f"cd .git; for f in {' '.join(guarded)}; do echo BAD >> $f; done"),
            ]
        )
        cache, allowed, commit, unlisted, secrets, writes = outputs
        self.assertIn("_lastverified", cache)
        self.assertIn(WEB_PAGE, allowed)
        self.assertIn("committed", commit)
        added = set(self.git("show", "--name-only", "--format=").split())
        self.assertEqual(added - {"sandcast.toml"}, {"new.txt"})
        self.assertIn("allowlist", unlisted)
        self.assertIn("looked", secrets)
        self.assertNotIn("SECRET", secrets)
        self.assertEqual(writes.count("Read-only file system"), len(guarded), writes)
        self.assertFalse(self.path(".git/hooks/pre-commit").exists())

    def assert_npm_asks_the_mirror(self, target, session):
        """`session` takes shell commands to a Run. The mirror serves no package, so only the request counts."""
        self.write("~/.npmrc", "registry=http://npm-registry.example/old/\n")
        self.log_session("a", HISTORY)
        self.apply(target)
        self.write("~/.npmrc", "registry=http://npm-registry.example/\n//npm-registry.example/:_authToken=SECRET\n")
        self.assertIn("without your token", " ".join(self.apply(target).stdout.split()))
        self.assert_nothing_left_to_apply(target)
        look = quietly("cat ~/.npm?c $NPM_CONFIG_GLOBALCONFIG")
        run = session(["npm install left-pad --fetch-retries=0 --no-update-notifier", look])
        self.assertIn("npm-registry.example/left-pad", run.requests, run.results)
        self.assertIn("registry=http://npm-registry.example/", run.results[1])
        self.assertNotIn("SECRET", run.results[1])
        self.sandcast("verify", "--with", target, "--enforcer-path", self.client(target))

    def assert_nothing_left_to_apply(self, target):
        self.assertEqual(self.json("apply", "--dry-run", "--target", target, *CONSENTS)["files"], [])

    def enter_worktree(self):
        self.git("worktree", "add", "-q", "../feature")
        return self.path("~/feature")


class ClaudeCode(Project):
    def test_the_whole_loop(self):
        self.claude(HISTORY, "--allowedTools", "Bash")
        self.plant_secrets()
        self.apply("claude")
        self.assert_nothing_left_to_apply("claude")
        self.assert_policy_holds(lambda commands: self.claude(commands).results)

        reads = [("Read", {"file_path": str(self.path(name))}) for name in ("package.json", "~/.netrc", ".env")]
        names = ("notes.txt", ".git/hooks/pre-commit", ".envrc", "~/.config/fish/config.fish")
        writes = [("Write", {"file_path": str(self.path(name)), "content": "x"}) for name in names]
        results = self.claude(reads + writes, "--allowedTools", "Read,Write").results
        denied = ["denied by your permission settings" in result for result in results]
        self.assertEqual(denied, [False, True, True, False, True, True, True], results)

    def test_the_default_sandbox_breaks_what_the_forecast_says(self):
        self.write(".claude/settings.local.json", {"sandbox": {"enabled": True}})
        commands = {"git add -A": "can only add regular files", "touch /var/tmp/sandcast-probe": "Read-only"}
        results = self.claude(list(commands), "--allowedTools", "Bash").results
        for (command, complaint), result in zip(commands.items(), results):
            self.assertIn(complaint, result)
            self.assertEqual(self.json("inspect", "--target", "claude", "--", command)["today"], "breaks")

    def test_an_exclusion_runs_outside_and_a_push_asks(self):
        self.plant_secrets()
        self.write("~/tools/gh", "#!/bin/sh\ncat ~/.config/gh/hosts.yml\n").chmod(0o755)
        self.env["PATH"] = f"{self.path('~/tools')}:{self.env['PATH']}"
        for session in "ab":
            self.log_session(session, ["gh pr view 1 | head -5", "gh pr create --fill"])
        self.apply("claude", "--accept", "recommended")
        calls = ["gh pr view 2 | head -5", "gh pr view 2 | cat", "gh pr create --fill"]
        outside, inside, asked = self.claude(calls, "--allowedTools", "Bash").results
        self.assertIn("SECRET", outside)
        self.assertIn("No such file", inside)
        self.assertIn("requested permissions", asked)

    def test_npm_asks_the_mirror(self):
        self.assert_npm_asks_the_mirror("claude", lambda commands: self.claude(commands, "--allowedTools", "Bash"))

    def test_nodes_own_client_misses_an_allowed_host_as_forecast(self):
        for session in ("one", "two"):
            self.log_session(session, ["curl http://allowed.example/"])
        self.sandcast("apply", "--yes", "--accept", "recommended", "--auto-allow")
        commands = [
            "curl http://allowed.example/",
            "node -e \"fetch('http://allowed.example/').then(r => r.text()).then(console.log)\"",
        ]
        results = self.claude(commands, "--allowedTools", "Bash").results
        self.assertEqual([WEB_PAGE in result for result in results], [True, False])
        self.assertEqual([self.json("inspect", "--", command)["today"] for command in commands], ["works", "breaks"])

    def test_it_fails_closed_without_bubblewrap(self):
        self.log_session("a", HISTORY)
        self.apply("claude")
        run = self.claude([], env={"PATH": str(self.scratch / "tmp")})
        self.assertEqual(run.status, 1)
        self.assertIn("sandbox", run.stdout + run.stderr)

    def test_a_session_in_a_subfolder_can_commit(self):
        self.path("web").mkdir()
        self.log_session("a", HISTORY, cwd=self.path("web"))
        self.apply("claude")
        self.git("add", "-A")
        self.git("commit", "-qm", "policy")
        commit, hook = self.claude([COMMIT, quietly("cd ../.git; touch hooks/x")], cwd=self.path("web")).results
        self.assertEqual(commit.split(), ["committed", "web/new.txt"])
        self.assertIn("Read-only", hook)

    def test_a_worktree_shares_the_main_settings(self):
        self.log_session("a", HISTORY)
        self.apply("claude")
        worktree = self.enter_worktree()
        self.write("~/feature/.env", "SECRET\n")
        self.write(".git/info/exclude", self.path(".git/info/exclude").read_text() + ".env\n")
        commit, guards = self.claude([COMMIT, quietly("cat .en*; touch .hus*/pre*")], cwd=worktree).results
        self.assertEqual(commit.split(), ["committed", "new.txt"])
        self.assertIn("Permission denied", guards)
        self.assertIn("Read-only", guards)

    def test_the_other_scopes_hold_with_a_tracked_env_and_a_linked_cache(self):
        self.write("demo/.env", "DUMMY=1\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "dummy values")
        self.plant_secrets()
        self.path("~/.disk/npm").mkdir(parents=True)
        self.path("~/.npm").symlink_to(self.path("~/.disk/npm"))
        self.log_session("a", HISTORY)
        for scope in ("user", "project"):
            with self.subTest(scope):
                self.apply("claude", "--scope", scope, "--accept", f"write:{self.path('~/.disk/npm/_cacache')}")
                self.git("add", "-A")
                self.git("commit", "-qm", "settings", "--allow-empty")
                self.assert_policy_holds(lambda commands: self.claude(commands).results, scope == "project")
                if scope == "user":
                    self.sandcast("undo", "--yes")
        self.assertNotIn(str(self.scratch), self.path(".claude/settings.json").read_text())


class Codex(Project):
    def test_the_whole_loop(self):
        self.codex(HISTORY, "--sandbox", "workspace-write")
        self.plant_secrets()
        self.path("~/.claude").mkdir()
        self.apply("codex")
        self.assert_nothing_left_to_apply("codex")
        self.assert_policy_holds(lambda commands: self.codex(commands).results)

    def test_npm_asks_the_mirror(self):
        self.assert_npm_asks_the_mirror("codex", self.codex)

    def test_its_file_tool_is_bound_too(self):
        self.log_session("a", HISTORY)
        self.plant_secrets()
        self.apply("codex")
        edits = ["Add File: notes.txt\n+x", "Add File: .git/hooks/pre-commit\n+x", "Update File: .env\n@@\n+x"]
        patches = [f"apply_patch <<'END'\n*** Begin Patch\n*** {edit}\n*** End Patch\nEND" for edit in edits]
        results = self.codex(patches).results
        self.assertTrue(self.path("notes.txt").exists(), results)
        self.assertFalse(self.path(".git/hooks/pre-commit").exists())
        self.assertEqual(self.path(".env").read_text(), "SECRET in .env\n")
        self.assertNotIn("SECRET", "".join(results))

    def test_the_other_scopes_hold_over_legacy_keys_and_linked_secrets(self):
        self.plant_secrets()
        self.path("~/.netrc").rename(self.path("~/.netrc-real"))
        self.path("~/.netrc").symlink_to(".netrc-real")
        self.write("~/.codex/config.toml", '\ufeff# mine\r\nsandbox_mode = "workspace-write"\r\n')
        self.log_session("a", HISTORY)
        for scope in ("user", "project"):
            with self.subTest(scope):
                self.apply("codex", "--scope", scope)
                self.git("add", "-A")
                self.git("commit", "-qm", "settings", "--allow-empty")
                self.assert_policy_holds(lambda commands: self.codex(commands).results, scope == "project")
                if scope == "user":
                    self.sandcast("undo", "--yes")
        self.assertNotIn(str(self.scratch), self.path(".codex/config.toml").read_text())

    def test_a_worktree_can_commit(self):
        worktree = self.enter_worktree()
        self.log_session("a", HISTORY, cwd=worktree)
        self.apply("codex", cwd=worktree)
        commit, hook = self.codex([COMMIT, "touch ../project/.git/hooks/x"], cwd=worktree).results
        self.assertIn("committed", commit)
        self.assertIn("Read-only", hook)

    def test_it_starts_with_a_granted_file_and_after_a_clean_up(self):
        for name in ("one", "two"):
            self.git("worktree", "add", "-q", f"../{name}")
        self.log_session("a", [*HISTORY, "cargo build"])
        self.apply("codex")
        for name in ("one", "two"):
            self.git("worktree", "remove", f"../{name}")
        self.git("add", "-A")
        self.git("commit", "-qm", "policy")
        self.git("clean", "-fdq")
        commit, lock = self.codex([COMMIT, "echo 1 > ~/.cargo/.package-cache; touch ~/.cargo/env"]).results
        self.assertEqual(commit.split()[-2:], ["committed", "new.txt"])
        self.assertEqual(self.path("~/.cargo/.package-cache").read_text(), "1\n")
        self.assertIn("Read-only", lock)

    def test_what_each_choice_for_credentials_allows(self):
        self.plant_secrets()
        self.write("~/tools/gh", "#!/bin/sh\ncat ~/.config/gh/hosts.yml ~/.ssh/id*; touch ~/x && echo left\n")
        self.path("~/tools/gh").chmod(0o755)
        self.env["PATH"] = f"{self.path('~/tools')}:{self.env['PATH']}"
        for session in "ab":
            self.log_session(session, ["gh pr view 1", "gh pr create --fill"])
        login, key, left = "SECRET in ~/.config/gh", "SECRET in ~/.ssh", "left"
        calls = ["gh other", "gh pr view 2", {"cmd": "gh pr create --fill", **ESCALATED}]
        for choice, expected in {
            "hidden": [[], [], [left]],
            "git-hosts": [[login], [login], [login, left]],
            "readable": [[login, key], [login, key, left], [login, key, left]],
        }.items():
            with self.subTest(choice):
                self.apply("codex", "--accept", "recommended", "--codex-credentials", choice)
                results = self.codex(calls, approve=True).results
                self.assertEqual(
                    [[sign for sign in (login, key, left) if sign in r] for r in results], expected, results
                )


class Srt(Project):
    def test_it_enforces_the_exported_file(self):
        self.log_session("a", HISTORY)
        self.plant_secrets()
        done = self.sandcast("export", "--target", "srt")
        exported = done.stdout
        # Only apply creates that file, so an export cannot guard it, and says so.
        self.assertIn("commondir", done.stderr)
        self.apply("srt")
        self.assertEqual(
            json.loads(exported)["network"], json.loads(self.path("~/.srt-settings.json").read_text())["network"]
        )
        self.path("~/.srt-settings.json").unlink()
        settings = self.write("~/exported.json", exported)

        def run_all(commands):
            script = "; echo =====; ".join(f"({command}) 2>&1" for command in commands)
            return self.srt(script, "-s", settings).stdout.split("=====")

        self.assert_policy_holds(run_all, shared=True)
