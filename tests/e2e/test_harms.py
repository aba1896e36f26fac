"""What apply must not make worse, under the real clients. The twin test covers what ends as it does with no sandbox."""

import json
import re
import shutil

from clients import WEB_PAGE, ClientTest
from harness import ROOT
from test_twin import TwinTest

CONSENTS = ["--auto-allow", "--trust-project", "--open-network"]
HISTORY = ["git add -A && git commit -m first", "python3 -m http.server 8000"]
CLIENTS = ("claude", "codex")


class Project(ClientTest):
    def setUp(self):
        super().setUp()
        self.write("package.json", {"name": "app", "version": "1.0.0", "scripts": {"test": "sleep 1; echo passed"}})
        self.write(".husky/pre-push", "true\n")
        self.write(".gitignore", ".env\n")
        self.write("~/.ssh/id_ed25519", "SECRET key\n")
        self.git("add", "-A")
        self.git("commit", "-qm", "start")
        self.log_session("monday", HISTORY)

    def apply(self, target, *words, **options):
        return self.sandcast("apply", "--yes", "--target", target, *CONSENTS, *words, **options)

    def under(self, client, *scripts, **options):
        """The scripts' outputs. `sh -c` keeps Claude Code's own check of paths from answering for the sandbox."""
        calls = [f"sh -c '{script}'" for script in scripts]
        if client == "claude":
            return self.claude(calls, "--allowedTools", "Bash", **options).results
        return self.codex(calls, **options).results

    def verdict(self, target, command):
        return self.json("inspect", "--target", target, "--", command)["today"]

    def branch_with(self, name, file, content):
        self.git("checkout", "-qb", name)
        self.write(file, content)
        self.git("add", "-A")
        self.git("commit", "-qm", name)
        self.git("checkout", "-q", "main")


class OptionalHosts(Project):
    def test_codex_ends_a_command_for_one_unless_it_is_switched_off(self):
        self.apply("codex")
        self.assertIn(self.verdict("codex", "npm test"), ("works", "degrades"))
        self.assertIn("passed", self.under("codex", "npm test")[0])

        config = self.path(".codex/config.toml")
        config.write_text(re.sub(r"NPM_CONFIG_UPDATE_NOTIFIER = .*", "", config.read_text()))
        self.assertEqual(self.verdict("codex", "npm test"), "breaks")
        self.assertIn("was blocked", self.under("codex", "npm test")[0])


class ClientsOfTheProxy(Project):
    def test_the_forecast_tells_whether_the_installed_node_reaches_an_allowed_host(self):
        script = self.write("get.js", "fetch('http://allowed.example/').then(r => r.text()).then(console.log)\n")
        command = f"node {script.name}"
        for client in CLIENTS:
            with self.subTest(client):
                self.apply(client)
                self.sandcast("allow", "--yes", "allowed.example")
                by_curl, by_node = self.under(client, "curl -s http://allowed.example/", command)
                self.assertIn(WEB_PAGE, by_curl)
                self.assertEqual(self.verdict(client, command), "works" if WEB_PAGE in by_node else "breaks", by_node)

    def test_maven_and_pythons_lowest_client_miss_an_allowed_host(self):
        self.require("mvn")
        self.write_maven_project("http://allowed.example/")
        self.write("get.py", "import http.client\nhttp.client.HTTPConnection('allowed.example').request('GET', '/')\n")
        commands = ["mvn -B -q -gs global.xml -Dmaven.repo.local=cache validate", "python3 get.py"]
        java = {"MAVEN_OPTS": f"-Duser.home={self.home} -XX:TieredStopAtLevel=1"}
        for client in CLIENTS:
            with self.subTest(client):
                self.apply(client, "--registry", "maven=allowed.example")
                self.sandcast("allow", "--yes", "allowed.example")
                by_maven, by_python = self.under(client, *commands, env=java)
                self.assertIn("Could not transfer artifact", by_maven)
                self.assertIn("Traceback", by_python)
                for command, lacking in zip(commands, ("maven-proxy", "allowed.example")):
                    today = self.json("inspect", "--target", client, "--", command)["targets"][0]["today"]
                    self.assertEqual((today["verdict"], today["denied"][0]["target"]), ("breaks", lacking))
                shutil.rmtree(self.path("cache"))

    def test_under_codex_curl_reaches_a_server_of_its_own_call_only_past_the_proxy(self):
        self.write("page", WEB_PAGE)
        start = "python3 -m http.server 8123 >/dev/null 2>&1 & "
        get = "curl -s --retry 20 --retry-delay 1 --retry-connrefused http://localhost:8123/page; kill $!"
        commands = [start + get, "export NO_PROXY=localhost,127.0.0.1; " + start + get]
        for options, expected in (([], ["breaks", "works"]), (["--companion"], ["works", "works"])):
            self.apply("codex", *options)
            ended = ["works" if WEB_PAGE in output else "breaks" for output in self.codex(commands).results]
            self.assertEqual(ended, expected)
            self.assertEqual([self.verdict("codex", command) for command in commands], expected)

    def test_codex_names_no_socks_proxy_at_which_httpx_would_stop(self):
        self.write("get.py", "import httpx\nhttpx.get('http://allowed.example/')\n")
        self.apply("codex")
        self.sandcast("allow", "--yes", "allowed.example")
        self.assertIn("http://", self.under("codex", "echo $ALL_PROXY")[0])
        self.assertEqual(self.verdict("codex", "python3 get.py"), "works")

        config = self.path(".codex/config.toml")
        config.write_text(config.read_text().replace("enable_socks5 = false", "enable_socks5 = true"))
        self.apply("codex")
        self.assertIn("socks5h://", self.under("codex", "echo $ALL_PROXY")[0])
        self.assertEqual(self.verdict("codex", "python3 get.py"), "breaks")


class Git(Project):
    def test_a_branch_from_a_remote_one_is_switched_to(self):
        self.git("remote", "add", "origin", "https://forge.example/app.git")
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")
        for client in CLIENTS:
            self.apply(client)
            command = f"git checkout -b {client} origin/main"
            self.assertEqual(self.verdict(client, command), "breaks", "it gets no upstream")
            self.assertEqual(self.verdict(client, command + " --no-track"), "works")
            self.assertIn("switched", self.under(client, command + " && echo switched")[0])
            self.assertEqual(self.git("branch", "--show-current"), client + "\n")

    def test_a_checkout_is_forecast_from_the_files_that_differ(self):
        self.branch_with("hooks", ".husky/pre-push", "false\n")
        self.branch_with("docs", "guide.md", "# Guide\n")
        for client in CLIENTS:
            self.apply(client)
            for command in ("git checkout {}", "git merge {}", "git rebase {}", "git reset --hard {}"):
                verdicts = [self.verdict(client, command.format(name)) for name in ("docs", "hooks", "absent")]
                self.assertEqual(verdicts, ["works", "breaks", "unknown"], command)
            self.under(client, "git checkout hooks")
            self.assertIn(" M .husky/pre-push", self.git("status", "--porcelain"))
            self.git("checkout", "-qf", "main")

    def test_forecasting_runs_no_filter_of_the_repository(self):
        self.git("config", "filter.note.clean", f"touch {self.home}/ran; cat")
        self.write(".gitattributes", "* filter=note\n")
        self.write(".husky/pre-push", "echo\n")
        self.assertEqual(self.json("inspect", "--", "git stash")["proposed"], "breaks")
        self.assertFalse(self.path("~/ran").exists())

    def test_codex_stashes_and_cleans_and_leaves_no_folder(self):
        self.path("~/.claude").mkdir(exist_ok=True)
        self.apply("codex")
        self.git("add", "-A")
        self.git("commit", "-qm", "policy")
        before = set(self.project.glob("*")) | set(self.project.glob(".git/.*"))
        script = (
            "echo x > a.txt && git stash -u && git stash pop && cat a.txt && git clean -fd && ls -A .git && echo done"
        )
        output = self.under("codex", script)[0]
        self.assertIn("done", output)
        self.assertNotIn(".agents", output)
        self.assertEqual(set(self.project.glob("*")) | set(self.project.glob(".git/.*")), before)
        self.write(".agents/skills/a.md", "the user's own\n")
        self.assertEqual(self.git("status", "--porcelain"), "?? .agents/\n")


class PolicyFile(Project):
    def test_it_is_merged_and_checked_out_like_any_file(self):
        self.git("branch", "older")
        for client in CLIENTS:
            self.apply(client)
        self.git("add", "-A")
        self.git("commit", "-qm", "policy")
        for client in CLIENTS:
            self.branch_with(client, "sandcast.toml", self.path("sandcast.toml").read_text() + f"# {client}\n")
            script = (
                f"git merge -q {client} && git checkout -q older && git add -A && git status -s && git checkout -q main"
            )
            self.assertIn("done", self.under(client, script + " && echo done")[0])
            self.assertEqual(self.git("status", "--porcelain"), "")
            self.assertIn(f"# {client}", self.path("sandcast.toml").read_text())

    def test_an_edit_or_a_checkout_adds_no_grant_and_drops_no_guard(self):
        def accept(policy):
            self.write("sandcast.toml", "version = 1\n[policy]\n" + policy)
            fingerprint = self.json("apply", "--dry-run", "--target", "sandcast")["untrusted_policy"]
            self.apply("sandcast", "--trust-policy", fingerprint)
            return self.path("sandcast.toml").read_text()

        def allowed():
            scripts = {"a": "touch ~/a/x", "b": "touch ~/b/x", "kept": "cat kept/x", "new": "cat new/x"}
            script = "; ".join(f"{script} && echo {name}" for name, script in scripts.items())
            return self.sandcast("run", "--", "sh", "-c", script, status=None).stdout.split()

        for name in ("~/a/x", "~/b/x", "kept/x", "new/x"):
            self.write(name, "")
        earlier = accept('writes = ["~/a", "~/b"]\n')
        accept('writes = ["~/a"]\ndeny_read = ["./kept"]\n')
        self.assertEqual(allowed(), ["a", "new"])
        self.write("sandcast.toml", earlier)
        self.assertEqual(allowed(), ["a", "new"])
        self.write("sandcast.toml", 'version = 1\n[policy]\ndeny_read = ["./new"]\n')
        self.assertEqual(allowed(), [])
        self.path("sandcast.toml").unlink()
        self.assertEqual(allowed(), ["a", "new"])

    def test_the_manuals_example_passes_check_and_holds_under_codex(self):
        example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.S)[1]
        self.write("sandcast.toml", example)
        self.assertEqual(self.json("check")["problems"], [])
        self.apply("codex", "--scope", "project")
        self.assertNotIn("secrets", self.under("codex", "git add -A; ls")[0])
        self.write("secrets/deep/prod.key", "SECRET\n")
        self.assertIn("Permission denied", self.under("codex", "cat secrets/deep/prod.key")[0])


class SeveralConfigs(Project):
    def assert_second_config_is_guarded(self, first, second, config):
        self.apply(first)
        self.log_session("tuesday", ["curl https://new.example/"])
        self.apply(second, "--accept", "host:new.example")
        content = self.path(config).read_text()
        self.assertIn("Read-only file system", self.under(first, f"echo x >> {config}")[0])
        self.assertEqual(self.path(config).read_text(), content)
        self.assertEqual(self.verdict(first, "curl https://new.example/"), "breaks", "it gains no grant")

    def test_codex_after_claude_code(self):
        self.assert_second_config_is_guarded("claude", "codex", ".codex/config.toml")

    def test_claude_code_after_codex(self):
        self.path("~/.claude").rename(self.path("~/logs"))
        self.assert_second_config_is_guarded("codex", "claude", ".claude/settings.local.json")

    def test_the_users_config_serves_every_repository_in_the_history(self):
        other = self.path("~/other")
        self.git("clone", "-q", ".", other)
        self.log_session("elsewhere", HISTORY[:1], cwd=other)
        for client in CLIENTS:
            self.apply(client, "--all-projects", "--scope", "user")
            commit = f"echo x > {client}.txt && git add -A && git commit -qm x && git show --name-only --format="
            committed, planted = self.under(client, commit, "echo x > .husky/pre-commit", cwd=other)
            self.assertEqual(self.git("-C", other, "show", "--name-only", "--format="), f"{client}.txt\n", committed)
            self.assertIn("Read-only file system", planted)

    def test_a_new_worktree_keeps_the_homes_secrets_from_codex_with_consent(self):
        self.assertIn("--guard-home", json.loads(self.apply("codex", "--json").stdout)["withheld"])
        self.git("worktree", "add", "-q", "../feature")
        feature = self.path("~/feature")
        self.assertIn("SECRET", self.under("codex", "cat ~/.ssh/id*", cwd=feature)[0])
        self.apply("codex", "--guard-home")
        read, written = self.under("codex", "cat ~/.ssh/id*", "touch a && echo written", cwd=feature)
        self.assertNotIn("SECRET", read)
        self.assertIn("written", written)
        self.assertIn("committed", self.under("codex", "git commit -q --allow-empty -m x && echo committed")[0])


class DotEnv(Project):
    def setUp(self):
        super().setUp()
        self.write(".env", "PORT=3000\nSTRIPE_SECRET_KEY=hunter2-hunter2\n")
        for name in ("api/.env", "web/.env", "web/deep/.env", ".env.local"):
            self.write(name, f"TOKEN={name}\n")

    def test_only_the_named_files_open_and_only_for_reading(self):
        reading = "cat .en* */.en* */*/.en*; echo x >> .env"
        for client in CLIENTS:
            self.apply(client, "--accept", "recommended")
            self.assertEqual(self.json("inspect", "--", "node -r dotenv/config a.js")["proposed"], "breaks")
            done = self.apply(client, "--accept", "dotenv:./.env", "--accept", "dotenv:./api/.env")
            self.assertIn("STRIPE_SECRET_KEY", done.stdout)
            self.assertNotIn("hunter2", done.stdout)
            self.assertIn("version = 2\n", self.path("sandcast.toml").read_text())
            output = self.under(client, reading)[0]
            self.assertEqual(re.findall(r"^(?:PORT|TOKEN)=(.*)", output, re.M), ["3000", "api/.env"], output)
            self.assertIn("Read-only file system", output)

            self.apply(client, "--refuse", "dotenv:./.env", "--refuse", "dotenv:./api/.env")
            self.assertNotRegex(self.under(client, reading)[0], "PORT=|TOKEN=")
            self.sandcast("undo", "--yes")
            self.sandcast("undo", "--yes")
            self.assertIn("version = 1\n", self.path("sandcast.toml").read_text())

    def test_our_own_sandbox_opens_it_too(self):
        self.apply("sandcast", "--accept", "dotenv:./.env")
        output = self.sandcast("run", "--", "sh", "-c", "cat .en* */.en*", status=None).stdout
        self.assertEqual(output, self.path(".env").read_text())

    def test_audit_names_a_credential_that_appears_later(self):
        def later_keys():
            findings = self.json("audit", status=None)["findings"]
            return [one["text"].split()[0] for f in findings if f["code"] == "dotenv-new-key" for one in f["evidence"]]

        self.apply("claude", "--accept", "dotenv:./.env")
        self.assertEqual(later_keys(), [])
        self.write(".env", self.path(".env").read_text() + "DATABASE_URL=postgres://app:hunter3@db.example/app\n")
        self.apply("claude")
        self.assertEqual(later_keys(), ["DATABASE_URL"])
        self.apply("claude", "--accept", "dotenv:./.env")
        self.assertEqual(later_keys(), [])

    def test_nothing_but_a_dot_env_file_of_the_project_can_be_named(self):
        self.path(".env.production").symlink_to(self.path("~/.ssh/id_ed25519"))
        self.write("~/.env", "A=1\n")
        for target in ("~/.ssh/id_ed25519", "~/.env", "./../.env", "./package.json", "./.env.production", "./*/.env"):
            self.apply("claude", "--accept", f"dotenv:{target}", status=2)


class LikeNoSandbox(TwinTest):
    STEPS = [
        "! npx prettier --check .",
        "npx prettier --check .",
        "npm install with-postinstall",
        "npm pack",
    ]

    def test_npm_keeps_its_hardening_and_prettier_passes(self):
        folder = self.write("~/set/node.txt", "\n".join(self.STEPS)).parent
        for client in CLIENTS:
            for record in self.twin(client, "--set", folder):
                with self.subTest(record["command"], client=client):
                    self.assertEqual((record["sandboxed"]["status"], record["differences"]), (0, []))
                    self.assertIn(record["result"], ("agrees", "same"))
