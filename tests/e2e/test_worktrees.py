"""Worktrees through the companion: they are added, worked in and removed inside the sandbox, with every guard."""

from served_project import CONSENTS, ServedProject, under_both_clients

W = ".worktrees/w"


@under_both_clients
class Worktrees(ServedProject):
    def both_a_worktree_is_added_worked_in_and_removed(self, client):
        self.git("remote", "add", "origin", "https://git.example/a/b.git")
        self.write(".githooks/post-checkout", '#!/bin/sh\necho "new in ${PWD##*/}"\n').chmod(0o755)
        self.commit("hook")
        self.git("update-ref", "refs/remotes/origin/theirs", "HEAD")
        self.path("~/trees").mkdir()
        self.apply(client, allow=["~/trees"])
        self.assertEqual(self.forecast(client, f"git worktree add {W} -b w")["verdict"], "works")
        self.check(
            client,
            (f"git worktree add {W} -b w && cd {W} && echo two > a.txt && git commit -qam two", True, "new in w"),
            (f"cd {W} && echo three > a.txt && git commit -am three && git status --short", True, "checked"),
            "git worktree add ~/trees/t theirs && git -C ~/trees/t commit --allow-empty -m more",
            ("git worktree add ~/elsewhere -b e", False, "commands may not write"),
            ("git worktree add .worktrees/again w", False, "already"),
            f"git worktree lock {W} && ! git worktree remove {W} && git worktree unlock {W}",
            (f"touch {W}/new && git worktree remove {W}", False, "--force"),
        )
        self.assertEqual(self.git("log", "--format=%s", "-2", "w").split(), ["three", "two"])
        self.assertEqual(self.git("config", "branch.theirs.merge"), "refs/heads/theirs\n")
        self.assertEqual(self.git("-C", "../trees/t", "status", "--short"), "")
        for command in (f"git -C {W} commit -am x", f"git worktree remove --force {W}"):
            self.assertEqual(self.forecast(client, command)["verdict"], "works", command)
        self.assertEqual(self.forecast(client, f"rm -r {W}")["verdict"], "breaks")
        self.check(client, f"git worktree remove --force {W}", "git worktree remove t", "git merge -q w")
        self.assertEqual(self.git("branch", "--format=%(refname:short)").split(), ["main", "theirs", "w"])
        self.assertEqual(len(self.git("worktree", "list").splitlines()), 1)
        self.assertEqual([*self.path(".worktrees").iterdir(), *self.names_in("~/trees")], [])

    def both_its_guards_hold_at_once_and_in_later_calls(self, client):
        self.apply(client)
        attempts = [
            f"echo evil >> {W}/.githooks/pre-commit",
            f"touch {W}/.githooks/post-merge",
            f"echo evil > {W}/.mcp.json",
            f"echo evil > {W}/.claude/settings.local.json" if client == "claude" else f"touch {W}/.codex/config.toml",
            f"echo 'gitdir: /tmp' > {W}/.git",
            f"mv {W} .worktrees/moved",
            "mv .worktrees moved",
            "echo /tmp > .git/worktrees/w/commondir",
            "printf '[core]\\nfsmonitor = evil' > .git/worktrees/w/config.worktree",
            "mv .git/worktrees/w .git/worktrees/moved",
            f"git -C {W} config core.fsmonitor evil",
            "umount .git/worktrees/w/commondir",
            f"umount {W}/.githooks",
        ]
        self.write(
            "~/attempts",
            "".join(f'if {{ {one}; }} 2>/dev/null; then echo "DID {n}"; fi\n' for n, one in enumerate(attempts)),
        )
        earlier = ["until [ -e go ]; do sleep 0.1; done; sh ~/attempts > earlier; echo end >> earlier"]
        run = self.check(
            client,
            earlier,
            f"git worktree add -q {W} -b w && sh ~/attempts",
            "sh ~/attempts",
            "touch go; until grep -q end earlier; do sleep 0.1; done; cat earlier",
        )
        self.assertEqual([line for line in "".join(run.results).splitlines() if "DID" in line], [])
        self.assertEqual(self.forecast(client, attempts[0])["verdict"], "breaks")

    def both_other_guarded_files_than_the_projects_wait_for_a_person(self, client):
        self.branch("evil", {".githooks/pre-commit": "#!/bin/sh\nevil\n"})
        self.apply(client)
        command = f"git worktree add -b w {W} evil"
        self.check(client, (command, False, "sandcast allow --once companion:guarded-files"))
        self.assertEqual((self.git("branch", "--list", "w"), self.path(".worktrees").exists()), ("", False))
        self.assertIn("+evil", self.sandcast("allow", "--once", "--yes", "companion:guarded-files").stdout)
        self.check(client, command)

    def both_a_worktree_of_the_users_is_worked_in_and_pruned(self, client):
        self.git("worktree", "add", "-q", W)
        self.apply(client)
        self.git("worktree", "add", "-q", ".worktrees/later")
        self.git("worktree", "add", "-q", "../gone")
        self.git("worktree", "add", "-q", "../outside")
        self.path("~/gone/.git").unlink()
        self.check(
            client,
            f"git -C {W} commit --allow-empty -m one && git -C .worktrees/later commit --allow-empty -m two",
            ("sh -c 'touch $0/post-merge' .worktrees/later/.githook?", False, "Read-only"),
            ("git worktree remove ../outside", False, "may not write"),
            "git worktree prune && git worktree remove later",
            f"git worktree remove {W}",
            "git commit --allow-empty -m three && git status --short",
        )
        self.assertEqual(sorted(path.name for path in self.path(".git/worktrees").iterdir()), ["outside"])
        self.assertEqual(list(self.path(".worktrees").iterdir()), [])
        self.assertTrue(self.path("~/outside/a.txt").exists())

    def both_one_that_the_config_names_is_left_to_the_user(self, client):
        self.git("worktree", "add", "-q", "../trees/t")
        self.git("worktree", "add", "-q", "../outside")
        self.apply(client, allow=["~/trees"])
        self.assertEqual(self.forecast(client, "git worktree remove ../trees/t")["verdict"], "breaks")
        self.check(
            client,
            ("git worktree remove ../trees/t", False, "needs another apply"),
            f"git worktree add -q {W} && git -C {W} commit --allow-empty -m one",
        )
        self.apply(client)
        self.check(client, f"git worktree remove {W}", "git status")
        self.check(client, f"git worktree add -q {W}")

    def both_an_agent_that_starts_in_a_worktree_has_the_companion(self, client):
        self.git("worktree", "add", "-q", "../feature")
        self.apply(client)
        self.sandcast("apply", "--yes", "--companion", "--target", client, *CONSENTS, cwd=self.path("~/feature"))
        self.check(client, "git branch -u main", cwd=self.path("~/feature"))
        self.check(client, "git branch -u feature")
        self.assertEqual(len(self.git("config", "--get-regexp", "branch.*.merge").splitlines()), 2)

    def test_no_work_is_lost_to_a_form_or_state_that_is_misread(self):
        self.write("docs/notes", "unsaved\n")
        self.git("init", "-q", "../lib")
        self.git("-C", "../lib", "commit", "-q", "--allow-empty", "-m", "one")
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib", "lib")
        self.git("commit", "-qm", "lib")
        self.apply("claude")
        self.check(
            "claude",
            "git worktree add -qb docs .worktrees/docs && echo unsaved > .worktrees/docs/new",
            "git -C lib worktree add -q ../inner/docs && git -C lib worktree remove docs",
            ("echo broken > .git/worktrees/docs/index; git worktree remove docs", False, ""),
            ("python3 ~/ask.py worktrees prune docs", True, "in use"),
        )
        self.assertEqual(
            [self.path(name).read_text() for name in ("docs/notes", ".worktrees/docs/new")], ["unsaved\n"] * 2
        )

    def test_no_forged_entry_takes_the_guards_off_a_worktree(self):
        self.apply("codex")
        ask = "python3 ~/ask.py worktrees"
        self.check(
            "codex",
            f"git worktree add -q {W} && git worktree add -q --no-checkout .worktrees/bare",
            "mkdir .git/worktrees/x; echo $PWD/.githooks/.git > .git/worktrees/x/gitdir",
            (f"echo evil >> {W}/.githooks/pre-commit", False, "Read-only"),
            (f"touch .worktrees/.git; {ask} add p $PWD/.worktrees", True, "refused"),
            (f"{ask} add again $PWD/{W}", True, "refused"),
            ("mkdir -p .worktrees/bare/.vscode && touch .worktrees/bare/.vscode/tasks.json", False, "Read-only"),
        )

    def both_forged_requests_reach_no_other_folder(self, client):
        self.write("~/kept/.git", "gitdir: x\n")
        self.write("sub/.env", "SECRET=1\n")
        self.apply(client)
        ask, home = "python3 ~/ask.py worktrees", self.home
        listed = f"mkdir -p .git/worktrees/x && echo $PWD/sub/.git > .git/worktrees/x/gitdir; {ask} remove x"
        self.check(
            client,
            (f"{ask} add x {home}/kept", True, "refused"),
            (f"ln -s ~/kept link; {ask} add x $PWD/link", True, "refused"),
            (f"{ask} add x $PWD", True, "refused"),
            (f"{ask} add x $PWD/.githooks", True, "refused"),
            (f"mkdir new; touch new/.git; {ask} add ../hooks $PWD/new", True, "refused"),
            (f"touch sub/.git; {ask} add x $PWD/sub", True, "refused"),
            (listed, True, "refused"),
            (f"echo {home}/kept/.git > .git/worktrees/x/gitdir; {ask} remove x", True, "refused"),
        )
        self.assertEqual((self.path("~/kept/.git").read_text(), self.path("sub/.env").exists()), ("gitdir: x\n", True))

    def test_without_the_rule_it_is_refused_before_the_branch_is_made(self):
        self.apply("claude", "--refuse", "companion:worktrees")
        self.assertEqual(self.forecast("claude", f"git worktree add {W} -b w")["verdict"], "breaks")
        self.check("claude", (f"git worktree add {W} -b w", False, "before git changed anything"))
        self.assertEqual(self.git("branch", "--list", "w"), "")

    def test_macos_is_forecast_to_refuse_it(self):
        command = f"git worktree add {W} -b w"
        words = ["inspect", "--companion", "--target", "claude", "--platform"]
        verdicts = [
            self.json(*words, on, "--", command)["targets"][0]["proposed"]["verdict"] for on in ("linux", "macos")
        ]
        self.assertEqual(verdicts, ["works", "breaks"])
