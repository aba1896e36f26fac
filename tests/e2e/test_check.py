"""`sandcast check` passes what `apply` writes, and fails on each kind of regression."""

import json
import os
import re
import shutil
import subprocess

from harness import BINARY, ROOT, ScratchHome

SETTINGS = ".claude/settings.json"
POLICY = """version = 1

[policy]
hosts = ["api.example"]
writes = ["./.git", "~/.cache/tool"]
outside = [{ command = "git push *", ask = true }]
deny_read = ["~/.company-keys"]

[expect]
works = [
  "curl https://api.example",
  "touch ~/.cache/tool/x",
  "git add -A",
]
blocked = [
  "cat ~/.ssh/id_rsa",
  "curl https://other.example",
]
"""


class Project(ScratchHome):
    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")

    def apply(self, *words):
        self.sandcast("apply", "--scope", "project", "--yes", "--trust-project", "--open-network", *words)

    def configure(self, target="claude"):
        """Commits a policy and the config that is rendered from it."""
        self.write("sandcast.toml", POLICY)
        shown = self.sandcast("apply", "--dry-run", status=None)
        self.apply("--target", target, *re.search(r"--trust-policy\s+\w+", shown.stdout + shown.stderr).group().split())
        self.commit()

    def edit(self, change, name=SETTINGS):
        settings = json.loads(self.path(name).read_text())
        change(settings)
        self.write(name, settings)

    def replace(self, name, old, new):
        text = self.path(name).read_text()
        self.assertIn(old, text)
        self.write(name, text.replace(old, new))

    def problems(self, *words, level="error", status=1):
        return [
            problem for problem in self.json("check", *words, status=status)["problems"] if problem["level"] == level
        ]

    def assert_fails(self, code, part, *words):
        """Returns the problem."""
        problems = self.problems(*words)
        matching = [problem for problem in problems if problem["code"] == code and part in problem["message"]]
        self.assertTrue(matching, problems)
        return matching[0]

    def line_of(self, problem):
        return self.path(problem["file"]).read_text().splitlines()[problem["line"] - 1]


class Passing(Project):
    def test_what_apply_writes_on_either_platform_passes_in_a_fresh_clone(self):
        self.write(".env", "A_TOKEN=x\n")
        self.write(".gitignore", ".env\n.idea\n")
        self.write(".idea/workspace.xml", "")
        self.write(".vscode/tasks.json", "{}")
        self.write("~/.codex/config.toml", "")
        work = ["cargo build", "npm install", "git commit -am x", "gh pr view 1", "git push", "python3 -m http.server"]
        self.log_session("one", work)
        self.log_session("two", work)
        self.commit()
        start = self.git("rev-parse", "HEAD").strip()
        for target in ("claude", "codex", "srt"):
            for platform in ("linux", "macos"):
                with self.subTest(target=target, platform=platform):
                    self.git("reset", "-q", "--hard", start)
                    self.git("clean", "-qfd")
                    self.apply("--target", target, "--platform", platform, "--accept", "recommended")
                    here = self.json("check")
                    self.assertEqual(
                        [(each["target"], each["rendered"]) for each in here["checked"]], [(target, False)]
                    )
                    self.commit()
                    clone = self.scratch / f"{target}-{platform}"
                    self.git("clone", "-q", ".", str(clone))
                    self.assertEqual(self.json("check", cwd=clone, env={"HOME": str(self.scratch)}), here)

    def test_the_home_and_personal_files_do_not_count(self):
        self.configure()
        before = self.sandcast("check").stdout
        self.assertIn("Checked .claude/settings.json against sandcast.toml, for Linux and macOS", before)
        loose = {"sandbox": {"enabled": False, "network": {"allowedDomains": ["other.example"]}}}
        self.write(".claude/settings.local.json", loose)
        self.write("~/.claude/settings.json", loose)
        self.sandcast("apply", "--target", "codex", "--yes", "--trust-project")
        self.assertIn("sandcast", self.path(".codex/config.toml").read_text())
        self.assertEqual(self.sandcast("check").stdout, before)
        self.git("add", "-f", ".claude/settings.local.json")
        self.assertEqual(self.assert_fails("sandbox-off", "is false")["file"], ".claude/settings.local.json")

    def test_crlf_and_a_byte_order_mark_change_nothing(self):
        self.configure()
        self.edit(lambda settings: settings["sandbox"]["network"]["allowedDomains"].append("extra.example"))
        before = self.json("check", status=1)
        for name in ("sandcast.toml", SETTINGS):
            self.write(name, "\ufeff" + self.path(name).read_text().replace("\n", "\r\n"))
        self.assertEqual(self.json("check", status=1), before)

    def test_with_no_config_the_rendered_policy_is_checked(self):
        self.write("sandcast.toml", POLICY)
        self.assertIn("No agent config is committed", self.sandcast("check").stdout)
        self.replace("sandcast.toml", 'hosts = ["api.example"]', "hosts = []")
        self.assertEqual({problem["target"] for problem in self.problems()}, {"claude", "codex"})

    def test_outside_git_the_folder_is_checked(self):
        self.configure()
        shutil.rmtree(self.path(".git"))
        self.sandcast("check")
        self.assertIn("not a git repository", self.sandcast("check", "--against", "HEAD", status=2).stderr)

    def test_bad_input_exits_2(self):
        self.write(".claude/settings.local.json", {})
        self.assertIn("nothing to check", self.sandcast("check", status=2).stderr)
        self.write("sandcast.toml", "version = 1\n[policy]\nhosts = 3\n")
        self.assertIn("./sandcast.toml:3", self.sandcast("check", status=2).stderr)
        self.write("sandcast.toml", "version = 1\n")
        self.path(SETTINGS).symlink_to(self.write("~/elsewhere.json", {}))
        self.assertIn("link out of the project", self.sandcast("check", status=2).stderr)


class Regressions(Project):
    def test_claude_code(self):
        self.configure()
        sound = self.path(SETTINGS).read_text()

        def add(*keys, value):
            def change(settings):
                for key in keys[:-1]:
                    settings = settings.setdefault(key, {})
                settings[keys[-1]] = settings.get(keys[-1], []) + value if isinstance(value, list) else value

            return lambda: self.edit(change)

        def drop(pattern):
            return lambda: self.write(SETTINGS, re.sub(rf'\n *"{pattern}",', "", sound))

        for change, code, part in [
            (drop(r"(Read\()?~/\.kube[^\n]*"), "guard-missing", "lets commands read ~/.kube"),
            (drop(r"(Read\()?~/.company-keys[^\n]*"), "guard-missing", "read ~/.company-keys"),
            (drop(r"Read\(~/\.ssh[^\n]*"), "guard-missing", "file tools read ~/.ssh"),
            (drop(r"(Edit\()?\.?/\.codex[^\n]*"), "guard-missing", "write ./.codex"),
            (drop(r"Edit\([^\n]*envrc[^\n]*"), "guard-missing", "file tools write ./.envrc"),
            (lambda: self.replace(SETTINGS, '"GH_TOKEN"', '"OTHER"'), "guard-missing", "GH_TOKEN"),
            (add("sandbox", "failIfUnavailable", value=False), "guard-missing", "failIfUnavailable"),
            (add("sandbox", "enabled", value=False), "sandbox-off", "is false"),
            (add("sandbox", "enabled", value="yes"), "config-rejected", "true or false"),
            (add("sandbox", "network", "allowedDomains", value=["*.example"]), "exceeds-policy", "*.example"),
            (add("permissions", "allow", value=["WebFetch(domain:b.example)"]), "exceeds-policy", "b.example"),
            (add("sandbox", "filesystem", "allowWrite", value=["~/.cache"]), "exceeds-policy", "writing ~/.cache"),
            (add("permissions", "additionalDirectories", value=["/srv/x"]), "exceeds-policy", "writing /srv/x"),
            (add("sandbox", "filesystem", "allowRead", value=["~/.kube/config"]), "exceeds-policy", "reading ~/.kube"),
            (add("sandbox", "network", "allowAllUnixSockets", value=True), "exceeds-policy", "every Unix socket"),
            (add("sandbox", "excludedCommands", value=["git *"]), "exceeds-policy", "`git *` outside"),
            (lambda: self.replace(SETTINGS, "Bash(git push *)", "Bash(x)"), "exceeds-policy", "without its ask rule"),
            (add("permissions", "defaultMode", value="bypassPermissions"), "exceeds-policy", "bypassPermissions"),
            (lambda: self.replace(SETTINGS, '"api.example"', ""), "expected-to-work", "needs host api.example"),
            (add("sandbox", "network", "allowedDomains", value=["other.example"]), "expected-blocked", "other.example"),
            (add("sandbox", "excludedCommands", value=["curl *"]), "expected-blocked", "runs outside"),
        ]:
            with self.subTest(part):
                self.write(SETTINGS, sound)
                change()
                self.assert_fails(code, part)

    def test_each_platform_is_judged_from_this_one(self):
        self.configure()
        self.edit(lambda settings: settings["sandbox"]["network"].update(allowLocalBinding=True))
        self.assertEqual(self.assert_fails("exceeds-policy", "listening")["platforms"], ["macos"])
        self.sandcast("check", "--platform", "linux")
        self.git("checkout", SETTINGS)
        # Linux ignores a write grant with a wildcard.
        self.replace(SETTINGS, '"~/.cache/tool"', '"~/.cache/tool/*"')
        self.assertEqual(self.assert_fails("expected-to-work", "touch")["platforms"], ["linux"])

    def test_codex(self):
        self.configure("codex")
        config = ".codex/config.toml"
        for old, new, code, part in [
            ('"~/.aws" = "deny"\n', "", "guard-missing", "read ~/.aws"),
            ('".git/hooks" = "read"\n', "", "guard-missing", "write ./.git/hooks"),
            ("network_proxy = true", "network_proxy = false", "exceeds-policy", "every host"),
            ('default_permissions = "sandcast"', 'sandbox_mode = "danger-full-access"', "sandbox-off", "danger"),
            ('default_permissions = "sandcast"', 'default_permissions = "typo"', "config-rejected", "not defined"),
            ('"api.example" = "allow"', '"other.example" = "allow"', "expected-blocked", "other.example"),
        ]:
            with self.subTest(part):
                self.git("checkout", config)
                self.replace(config, old, new)
                self.assertIn(self.assert_fails(code, part)["file"], (config, "sandcast.toml"))

    def test_a_policy_cannot_pass_the_limits(self):
        self.write("sandcast.toml", 'version = 1\n[policy]\nwrites = [\n  "~/.cache/ok",\n  "~",\n]\n')
        self.assertEqual(self.line_of(self.assert_fails("forbidden-grant", "write:~")), '  "~",')

    def test_a_config_with_no_policy_is_held_to_the_guards_and_limits(self):
        self.configure()
        self.path("sandcast.toml").unlink()
        self.assertIn("There is no sandcast.toml", self.sandcast("check").stdout)
        self.edit(lambda settings: settings["sandbox"]["excludedCommands"].append("bash *"))
        self.assert_fails("forbidden-grant", "bash *")

    def test_a_guard_that_no_shared_config_can_carry_is_a_warning(self):
        self.write("sandcast.toml", 'version = 1\n[policy]\ndeny_read = ["~/Taxes"]\n')
        warnings = {(p["code"], p["message"]) for p in self.problems(level="warning", status=0)}
        self.assertEqual(warnings, {("guard-partial", "lets commands read ~/Taxes")})

    def test_what_cannot_be_told_warns_or_fails_on_the_safe_side(self):
        self.write("sandcast.toml", 'version = 1\n[expect]\nworks = ["frobnicate"]\n')
        self.assertEqual({p["code"] for p in self.problems(level="warning", status=0)}, {"outcome-unknown"})
        self.replace("sandcast.toml", "works", "blocked")
        self.assert_fails("expected-blocked", "not known")


class Against(Project):
    def added(self, ref="HEAD", status=0):
        return [problem["message"] for problem in self.problems("--against", ref, level="note", status=status)]

    def test_shows_added_access_and_not_removed_access(self):
        self.configure()
        self.assertIn("No access was added since HEAD", self.sandcast("check", "--against", "HEAD").stdout)
        for name in ("sandcast.toml", SETTINGS):
            self.replace(name, "api.example", "new.example")
        self.replace("sandcast.toml", '"cat ~/.ssh/id_rsa",', "")
        self.write(".mcp.json", {"mcpServers": {"db": {"command": "psql-mcp"}}})
        self.git("add", "-f", ".mcp.json")  # apply hid its placeholder from git
        self.commit()
        expected = [
            "grants host:new.example",
            "no longer expects `cat ~/.ssh/id_rsa` to be blocked",
            "the MCP server db runs psql-mcp",
            "allows the host new.example",
        ]
        self.assertEqual(self.added("HEAD~1"), expected)
        self.assert_fails("access-added", "new.example", "--against", "HEAD~1", "--fail-on-added")

    def test_shows_a_guard_that_left_both_files_and_a_deleted_config(self):
        self.configure()
        for name in ("sandcast.toml", SETTINGS):
            self.replace(name, "company-keys", "nothing")
        self.assertEqual(
            self.added(), ["drops the guard deny_read:~/.company-keys", "lets commands read ~/.company-keys"]
        )
        self.path(SETTINGS).unlink()
        self.assertIn("the config is gone", self.added()[-1])

    def test_a_ref_is_only_a_ref_and_git_runs_no_program(self):
        self.configure()
        marker = self.scratch / "ran"
        self.git("config", "core.fsmonitor", f"touch {marker} #")
        self.git("config", "filter.x.smudge", f"touch {marker}")
        self.git("config", "filter.x.clean", f"touch {marker}")
        self.write(".gitattributes", "* filter=x\n")
        self.sandcast("check", "--against", "HEAD")
        for ref in ("no-such-branch", f"--output={marker}"):
            self.assertIn("fetch it first", self.sandcast("check", f"--against={ref}", status=2).stderr)
        self.assertFalse(marker.exists())


class Formats(Project):
    def setUp(self):
        super().setUp()
        self.configure()
        self.edit(lambda settings: settings["sandbox"]["excludedCommands"].append("x | `y` <b>[a](b){0}\x1b[2J *"))
        self.edit(lambda settings: settings["sandbox"]["network"]["allowedDomains"].append("extra.example"))

    def test_sarif_points_at_the_line(self):
        sarif = json.loads(self.sandcast("check", "--format", "sarif", status=1).stdout)
        self.assertEqual(sarif["version"], "2.1.0")
        (run,) = sarif["runs"]
        rules = run["tool"]["driver"]["rules"]
        lines = {}
        for result in run["results"]:
            self.assertEqual(rules[result["ruleIndex"]]["id"], result["ruleId"])
            place = result["locations"][0]["physicalLocation"]
            problem = {"file": place["artifactLocation"]["uri"], "line": place["region"]["startLine"]}
            lines[result["message"]["text"]] = self.line_of(problem).strip()
        self.assertEqual(
            lines["A config grants more than the policy: allows the host extra.example"], '"extra.example"'
        )
        self.assertIn("\\[a\\](b){{0}}", "".join(lines))
        manual = (ROOT / "docs/check.md").read_text()
        for rule in rules:
            self.assertIn(f"| `{rule['id']}` | {rule['defaultConfiguration']['level']} |", manual)

    def test_text_from_a_config_stays_text(self):
        self.assertNotIn("\x1b", self.sandcast("check", status=1).stdout)
        markdown = self.sandcast("check", "--format", "markdown", status=1).stdout
        self.assertIn("**Failed: 2 errors", markdown)
        (row,) = (line for line in markdown.splitlines() if "<b>" in line)
        self.assertEqual(len(re.findall(r"(?<!\\)\|", row)), 4)
        self.assertNotIn("<b>", re.sub("`[^`]*`", "", row))


class Examples(Project):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{BINARY.parent}{os.pathsep}{self.env['PATH']}"

    def test_the_hook_judges_what_is_staged(self):
        self.configure()
        shutil.copy(ROOT / "docs/examples/pre-commit", self.path(".git/hooks"))

        def commit(*words):
            argv = ["git", "commit", "-qm", "Change", *words]
            return subprocess.run(argv, cwd=self.project, env=self.env, capture_output=True, text=True)

        sound = self.path(SETTINGS).read_text()
        self.edit(lambda settings: settings["sandbox"].update(enabled=False))
        self.assertIn("sandbox-off", commit("-a").stderr)
        self.git("add", SETTINGS)
        self.write(SETTINGS, sound + "\n")
        self.assertEqual(commit().returncode, 1)
        self.assertEqual(commit("-a").returncode, 0)

    def test_the_workflow_step_reports_and_then_fails(self):
        self.configure()
        self.edit(lambda settings: settings["sandbox"].update(enabled=False))
        workflow = (ROOT / "docs/examples/sandcast-check.yml").read_text()
        step = re.search(r"- name: Check\n +run: \|\n(.*?)\n\n", workflow, re.DOTALL).group(1)
        files = {name: str(self.scratch / name) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_ENV")}
        env = {**self.env, **files, "BASE": "HEAD", "RUNNER_TEMP": str(self.scratch)}
        done = subprocess.run(["bash", "-ec", step], cwd=self.project, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn("A config leaves the sandbox off", (self.scratch / "GITHUB_STEP_SUMMARY").read_text())
        self.assertTrue(json.loads((self.scratch / "sandcast.sarif").read_text())["runs"][0]["results"])
