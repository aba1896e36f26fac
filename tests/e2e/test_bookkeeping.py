"""git's own bookkeeping through the companion: a sandbox and a plain copy end with the same config."""

import shutil
import subprocess

from forge_project import ForgeProject

COMMANDS = [
    "git push -u origin HEAD",
    "git checkout -b one origin/main",
    "git switch shared",
    "git checkout -q --track origin/first && git checkout -q topic",
    "git branch two origin/shared && git branch three two && git branch -u origin/topic three",
    "git branch -m two renamed && git branch -m moved",
    "git branch -D one shared",
    "git branch --unset-upstream three",
    "git config branch.three.merge refs/heads/three",
    "cd web && git switch -c auto && git -c push.autoSetupRemote=true push",
    "git push -uq origin three:elsewhere",
    "git submodule update --init",
    "git update-index --cacheinfo 160000,$(git -C lib rev-parse HEAD~),lib && git submodule update",
]


class Bookkeeping(ForgeProject):
    def setUp(self):
        super().setUp()
        self.git("config", "--global", "protocol.file.allow", "always")
        library = self.forge / "open/lib.git"
        second = self.on_forge("commit-tree", "-m", "second", "-p", "main", "main^{tree}", repository="open/lib")
        self.on_forge("update-ref", "refs/heads/main", second, repository="open/lib")
        self.write(".gitmodules", f'[submodule "lib"]\n\tpath = lib\n\turl = {library}\n')
        self.path("lib").mkdir()
        self.git("update-index", "--add", "--cacheinfo", f"160000,{second},lib")
        self.commit()
        for branch in ("main", "shared", "first"):
            self.git("push", "-q", str(self.forge / "acme/app.git"), f"HEAD:{branch}")
            self.git("update-ref", f"refs/remotes/origin/{branch}", "HEAD")

    def state(self, folder):
        script = "git config --local --list | sort; git branch -vv | cut -c1-8; git -C lib log --format=%s -1"
        return subprocess.run(["sh", "-c", script], cwd=folder, env=self.env, capture_output=True, text=True).stdout

    def ends_as_with_no_sandbox(self, client):
        plain = self.scratch / "plain"
        shutil.copytree(self.project, plain)
        shutil.copytree(self.forge / "acme/app.git", self.scratch / "app.git")
        elsewhere = {"GIT_CONFIG_PARAMETERS": f"'url.{self.scratch}/.insteadOf=https://github.com/acme/'"}
        for command in COMMANDS:
            subprocess.run(
                ["sh", "-c", command], cwd=plain, env={**self.env, **elsewhere}, capture_output=True, check=True
            )

        self.grant(client)
        inode = self.path(".git/config").stat().st_ino
        for command, result in zip(COMMANDS, self.under(client, *(f"({c})" for c in COMMANDS)), strict=True):
            self.assertIn("status 0", result, command)
            self.assertNotRegex(result, "error|fatal|warning", command)
        self.assertEqual(self.state(self.project), self.state(plain))
        self.assertIn("branch.three.merge=refs/heads/elsewhere", self.state(plain))
        self.assertEqual(self.path(".git/config").stat().st_ino, inode, "a rename would lift the guard")

    def test_claude_code(self):
        self.ends_as_with_no_sandbox("claude")

    def test_codex(self):
        self.ends_as_with_no_sandbox("codex")

    def test_our_own_sandbox(self):
        self.ends_as_with_no_sandbox("run")

    def test_gh_checks_out_a_pull_request(self):
        self.git("update-ref", "-d", "refs/remotes/origin/first")
        self.grant("codex")
        self.check("codex", {"gh pr checkout 1 && git rev-parse --abbrev-ref @{u}": "origin/first"})

    def test_the_users_own_settings_count(self):
        self.git("submodule", "update", "--init")
        self.git("-C", "lib", "checkout", "-q", "HEAD~")
        self.git("config", "submodule.lib.update", "none")
        self.git("config", "push.autoSetupRemote", "true")
        self.git("config", "remote.origin.push", "HEAD:refs/heads/review")
        self.grant("run")
        self.check("run", {"git submodule update; git submodule status": "+", "git push": "HEAD -> review"})

    def test_no_other_key_or_value_is_written(self):
        self.grant("run")
        self.git("config", "branch.main.merge", "refs/heads/main")
        before = self.path(".git/config").read_text()
        refused = {
            "git config core.fsmonitor ./run-me": "can run a program",
            "git config core.hooksPath web": "can run a program",
            "git config remote.origin.url https://a.example/app": "can run a program",
            "git config submodule.lib.update '!./run-me'": "can run a program",
            "git config --unset core.bare": "can run a program",
            "git config branch.topic.remote https://a.example/app": "none of the repository's remotes",
            "git config branch.topic.pushRemote 'ext::sh -c run-me'": "none of the repository's remotes",
            "git config branch.topic.merge $'refs/heads/a\\n[core]\\nfsmonitor=x'": "not one that the key takes",
            "git config branch.topic.remote 'https://a.example?@github.com/acme/app.git'": "none of the repository's",
            "git config --add branch.main.merge refs/heads/b": "only one value",
            "git branch config && git branch -m topic config/x": "refs/heads/config",
            "git submodule update nosuch": "did not match",
            "git config submodule.lib.url https://a.example/lib": "not the address in .gitmodules",
        }
        self.check("run", refused, status=None)
        self.assertEqual(self.path(".git/config").read_text(), before)

    def test_the_user_can_refuse_it_and_the_forecast_knows(self):
        self.grant("codex")
        command = "git branch -u origin/main"
        self.assertEqual(self.json("inspect", "--target", "codex", "--", command)["today"], "works")
        self.grant("codex", words=("--refuse", "companion:git-config"))
        self.assertEqual(self.json("inspect", "--target", "codex", "--", command)["today"], "breaks")
        self.assertIn("could not write config file", self.under("codex", command)[0])
        self.assertNotIn("[branch", self.path(".git/config").read_text())
