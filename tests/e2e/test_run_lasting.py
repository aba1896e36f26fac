"""`sandcast run` over a working day: the user goes on working outside, and signals come at any moment."""

import json
import os
import platform
import select
import shutil
import signal
import socket
import threading

from clients import CLAUDE_VARIABLES, CLIENTS
from run_support import PATIENCE, Sandboxed, as_ordinary_user, free_port, wait_until

SHELL = 'echo; while read -r line; do if (eval "$line") >/dev/null 2>&1; then echo yes; else echo no; fi; done'


class LongRun(Sandboxed):
    """One run stays open, and tries what the test types."""

    def begin(self, *options):
        self.session = self.start(SHELL, "--log", self.home / "log", *options)

    def works(self, script):
        self.session.stdin.write(script + "\n")
        self.session.stdin.flush()
        self.assertTrue(select.select([self.session.stdout], [], [], PATIENCE)[0])
        answer = self.session.stdout.readline()
        self.assertTrue(answer, answer or self.session.stderr.read())
        return answer == "yes\n"

    def await_guard(self, *names):
        for name in names:
            wait_until(lambda name=name: self.works(f"grep -qF ' {self.path(name)} ' /proc/self/mountinfo"))

    def assert_refused(self, *scripts):
        self.assertEqual([script for script in scripts if self.works(script)], [])

    def end(self, status=0):
        """What sandcast said, and its log."""
        said = " ".join(self.finish(self.session, status).stderr.split())
        return said, json.loads(self.path("~/log").read_text())

    def snapshot(self):
        return self.names(), self.path(".git/info/exclude").read_bytes()


class Guards(LongRun):
    def test_gits_config_is_guarded_again_and_the_gap_is_told(self):
        self.outside("git commit -q --allow-empty -m one; git init -q --bare ~/remote; git remote add origin ~/remote")
        self.begin()
        mounts = []
        for action in ("git config user.name Other", "git push -qu origin HEAD", "git config user.name Third"):
            self.outside(action)
            self.await_guard(".git/config")
            self.assert_refused("echo >> .git/config", "git config a.b c", "mv .git moved", "umount .git/config")
            self.works("wc -l < /proc/self/mountinfo > count")
            mounts.append(self.path("count").read_text())
        self.assertEqual(len(set(mounts)), 1, "mounts pile up")
        self.assertTrue(self.works("git config user.name | grep Third && grep -q 'CapPrm:.0*$' /proc/1/status"))
        self.assert_refused("ls /dev/.sandcast/closed/later", "chmod 700 /dev/.sandcast/closed")
        said, log = self.end()
        self.assertRegex(said, r"\./\.git/config was replaced .* could have read or changed it")
        self.assertEqual((log["replaced_guard"], log["exposed_guards"]), ("", [str(self.path(".git/config"))]))

    def test_secrets_stay_hidden_when_they_are_replaced_or_appear(self):
        self.write(".env", "secret")
        self.write("~/.bash_history", "secret\n" * 5)
        self.begin()
        for action, name in (
            ("echo secret > new; mv new .env", ".env"),
            ("mv .env .env~; echo secret > .env; rm .env~", ".env"),
            ("echo ls | HISTFILESIZE=2 bash --norc -i 2>&1", "~/.bash_history"),
            ("echo secret > ~/.netrc", "~/.netrc"),
            ("mkdir ~/.aws; echo secret > ~/.aws/credentials", "~/.aws"),
        ):
            self.outside(action)
            self.await_guard(name)
            self.assert_refused(f"grep -r . {name}", f"touch {name}")
        said, log = self.end()
        self.assertIn("~/.netrc was replaced or created from outside", said)
        self.assertIn(str(self.path("~/.bash_history")), log["exposed_guards"])
        self.assertEqual(self.path(".env").read_text(), "secret\n")

    def test_a_secret_that_appears_as_a_link_is_hidden_where_it_leads(self):
        self.write("~/dotfiles/netrc", "secret")
        self.begin()
        self.outside("ln -s dotfiles/netrc ~/.netrc")
        self.await_guard("~/dotfiles/netrc")
        self.assert_refused("cat ~/.netrc")
        self.end()

    def test_an_ephemeral_run_goes_on_too(self):
        self.begin("--ephemeral")
        self.outside("git config user.name Other; git clean -fdxq; echo secret > ~/.netrc")
        self.await_guard("~/.netrc")
        self.assert_refused("cat ~/.netrc", "echo >> .git/config", "echo >> .envrc", "mv .git moved")
        self.assertEqual(self.end()[1]["changes"], [])

    def test_git_stashes_and_cleans_on_both_sides(self):
        self.outside("git commit -q --allow-empty -m one")
        before = self.names()
        self.begin()
        for action in ("git stash -qu", "git clean -fdq", "git clean -fdxq"):
            self.assertEqual(self.outside(f"touch new; {action} 2>&1; test ! -e new; git status --short"), "")
            self.await_guard(".vscode", ".envrc", ".claude/settings.json")
            self.assert_refused("touch .vscode/a", "echo x > .envrc", "mv .claude moved", "rm -r .claude/hooks")
            self.assertTrue(self.works("touch a && git stash -u && touch b && git clean -fd && git add -A"))
            self.assertEqual(self.outside("git add -A; git status --short"), "")
        self.assertEqual(self.end()[0], "")
        in_tree = [[name for name in names if not name.startswith(".git/")] for names in (before, self.names())]
        self.assertEqual(*in_tree)

    def test_a_guarded_path_that_is_removed_gets_a_placeholder(self):
        self.write(".envrc", "x")
        self.write(".vscode/a", "x")
        self.write("mise.toml", "x")
        self.outside("git add mise.toml; git commit -qm one")
        self.begin()
        self.outside("rm -r .envrc .vscode mise.toml; mv .git/hooks .git/old")
        self.await_guard(".envrc", ".vscode", "mise.toml", ".git/hooks")
        self.assert_refused("echo x > .envrc", "touch .vscode/a", "touch .git/hooks/a")
        self.assertEqual(self.outside("git status --short"), " D mise.toml\n")
        self.assertTrue(self.works("git clean -fd -e mise.toml"))
        self.outside("git checkout -q mise.toml")
        self.end()
        self.assertEqual(sorted(os.listdir(self.project)), [".git", "mise.toml"])

    def test_two_runs_both_go_on(self):
        before = self.snapshot()
        self.begin()
        first, self.session = self.session, self.start(SHELL)
        self.outside("git clean -fdxq")
        self.await_guard(".envrc", ".vscode")
        self.finish(self.session)
        self.session = first
        self.await_guard(".envrc", ".vscode")
        self.assertEqual(self.outside("git status --short"), "")
        self.end()
        self.assertEqual(self.snapshot(), before)

    def test_the_command_is_frozen_while_a_guard_is_missing(self):
        self.begin()
        self.works("(while :; do echo >> ticks; sleep 0.01; done) &")
        self.outside("rm .envrc; for i in 1 2 3 4 5 6; do sleep 0.05; touch .envrc; rm .envrc; done")
        ticks = self.outside("wc -l < ticks; sleep 0.1; wc -l < ticks").split()
        self.assertEqual(*ticks)
        wait_until(lambda: len(self.path("ticks").read_text()) > int(ticks[0]))
        self.assert_refused("echo x > .envrc")
        self.end()

    def test_a_link_in_a_guards_place_stops_the_command(self):
        self.begin()
        self.outside("ln -s elsewhere new; mv new .envrc")
        self.session.wait(PATIENCE)
        said, log = self.end(125)
        self.assertRegex(said, r"stopped the command: \./\.envrc .* is now a link")
        self.assertEqual((log["status"], log["replaced_guard"]), (125, str(self.path(".envrc"))))
        self.assertFalse(self.path("elsewhere").exists())

    def test_a_new_file_that_the_command_holds_open_stops_it(self):
        self.session = self.start("exec 3> new; echo; read line", "--log", self.home / "log")
        self.outside("mv new .envrc")
        self.session.wait(PATIENCE)
        self.assertIn("has it open for writing", self.end(125)[0])

    def test_a_second_name_of_the_new_file_is_guarded_too(self):
        self.begin()
        self.assertTrue(self.works("echo x > new && ln new alias"))
        self.outside("mv new .envrc")
        self.await_guard(".envrc")
        self.assert_refused("echo y >> alias")
        self.end()

    def test_a_project_that_is_removed_is_not_made_again(self):
        self.begin()
        self.outside("mv project gone", cwd=self.home)
        self.session.wait(PATIENCE)
        self.assertIn("has gone", self.end(125)[0])
        self.assertFalse(self.project.exists())


class Placeholders(LongRun):
    def test_the_user_creates_guarded_files_and_keeps_them(self):
        names, excludes = self.snapshot()
        self.begin()
        self.outside("echo one > .envrc; echo two > new; mv new mise.toml; echo secret >> .env; touch .nvim.lua")
        self.await_guard(".envrc", "mise.toml", ".env")
        made = [".env", ".envrc", ".nvim.lua", "mise.toml"]
        wait_until(lambda: self.outside("git ls-files -o --exclude-standard").split() == made)
        self.assert_refused("echo x >> .envrc", "echo x >> mise.toml", "rm mise.toml", "grep secret .env")
        self.assertTrue(self.works("grep one .envrc && grep two mise.toml"))
        self.end()
        self.assertEqual([self.path(name).read_text() for name in made], ["secret\n", "one\n", "", "two\n"])
        self.assertEqual(self.snapshot(), (sorted(names + made), excludes))

    def test_claude_adds_a_server_to_the_project(self):
        if self.identity:
            self.skipTest("the clients may lie where the second user cannot go")
        if not (CLIENTS / "claude").exists():
            self.skipTest("claude is not installed; run ci/install-clients")
        self.begin()
        env = {**self.env, **CLAUDE_VARIABLES, "PATH": f"{os.path.dirname(shutil.which('node'))}:{self.env['PATH']}"}
        self.finish(self.popen([CLIENTS / "claude", "mcp", "add", "--scope", "project", "docs", "true"], env=env))
        self.await_guard(".mcp.json")
        self.assert_refused("echo x > .mcp.json")
        self.end()
        self.assertEqual(list(json.loads(self.path(".mcp.json").read_text())["mcpServers"]), ["docs"])
        self.assertEqual(self.outside("git status --short"), "?? .mcp.json\n")

    def test_the_exclude_file_is_left_as_it_was(self):
        exclude = self.path(".git/info/exclude")
        for content in (b"", b"a", b"\xef\xbb\xbfa\r\n\r\n", None):
            with self.subTest(content):
                shutil.rmtree(exclude.parent) if content is None else exclude.write_bytes(content)
                self.assertEqual(self.sh("test -f .envrc; git status --short").stdout, "")
                self.assertEqual(exclude.read_bytes() if exclude.parent.exists() else None, content)

    def test_a_kill_and_the_users_own_exclusions(self):
        self.write(".git/info/exclude", "a")
        names = self.names()
        self.begin()
        self.outside("echo b >> .git/info/exclude")
        self.session.kill()
        self.finish(self.session, -signal.SIGKILL)
        self.assertEqual(self.outside("git status --short"), "")
        self.sh("true")
        self.assertEqual(self.snapshot(), (names, b"a\nb\n"))

    def test_a_link_in_place_of_the_exclude_file_is_not_followed(self):
        kept = self.write("~/kept", "kept\n")
        self.sh(f"ln -sf {kept} .git/info/exclude")
        self.assertEqual(self.sh("cat ~/kept; git status --short; ! echo x > .envrc").stdout, "kept\n")

    def test_what_no_exclusion_would_hide_is_a_folder(self):
        self.write(".gitignore", "!.envrc\n")
        self.write("mise.toml", "x")
        self.outside("git add -A; git commit -qm one; rm mise.toml")
        for version in ("2", "4"):
            self.outside(f"git update-index --index-version {version}")
            self.assertEqual(self.sh("test -d .envrc; git status --short").stdout, " D mise.toml\n")

    def test_a_linked_worktree_hides_its_own(self):
        self.outside("git commit -q --allow-empty -m one; git worktree add -q ../other")
        before = self.snapshot()
        self.begin()
        self.assertEqual(self.sh("test -f .envrc; git status --short", cwd=self.home / "other").stdout, "")
        self.assertEqual(self.outside("git status --short"), "")
        self.end()
        self.assertEqual(self.snapshot(), before)


# The first call makes the process known to the sandbox, so the storm starts after it.
STORM = """if True:
    import collections, os, signal, socket, sys, threading, time
    kind, where = sys.argv[1:]
    family, address = (socket.AF_UNIX, where) if kind == "unix" else (socket.AF_INET, ("127.0.0.1", int(where)))
    results, signals = collections.Counter(), [0]
    signal.signal(signal.SIGCHLD, lambda *_: signals.__setitem__(0, signals[0] + 1))
    def talk(times):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        for _ in range(times):
            with socket.socket(family) as client:
                try:
                    client.connect(address)
                    client.send(b"x")
                    results[client.recv(1).decode()] += 1
                except OSError as error:
                    results[error.strerror] += 1
    talk(1)
    parent = os.getpid()
    if os.fork() == 0:
        while True:
            os.kill(parent, signal.SIGCHLD)
            time.sleep(0.0002)
    talk(999)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    for _ in range(100):
        thread = threading.Thread(target=talk, args=(10,))
        thread.start()
        thread.join()
    print(dict(results), signals[0] > 100)"""

FOLLOWED = """if True:
    import ctypes, os, signal, socket, sys
    signal.signal(signal.SIGCHLD, lambda *_: None)
    def get_followed():
        socket.socket().connect_ex(("127.0.0.1", 1))
"""


class Signals(Sandboxed):
    def echo(self, family, address):
        server = self.enterContext(socket.create_server(address, family=family))

        def answer():
            try:
                while True:
                    with server.accept()[0] as client:
                        client.send(client.recv(1))
            except OSError:
                pass

        threading.Thread(target=answer, daemon=True).start()

    def test_no_connection_is_lost_in_a_storm_of_signals(self):
        if platform.machine() != "x86_64":
            self.skipTest("interrupted calls are made again on x86-64 only")
        port, path = free_port(), str(self.path("~/echo.sock"))
        self.echo(socket.AF_INET, ("127.0.0.1", port))
        self.echo(socket.AF_UNIX, path)
        policy = self.policy(connect=[port], sockets=[path])
        for target in (("tcp", port), ("unix", path)):
            done = self.sandcast("run", *policy, "--", "python3", "-Sc", STORM, *target)
            self.assertEqual(done.stdout, "{'x': 2000} True\n")

    def test_a_followed_process_stops_goes_on_execs_and_can_be_debugged(self):
        program = """
    if (child := os.fork()) == 0:
        get_followed()
        os.kill(os.getpid(), signal.SIGSTOP)
        os.execvp("sh", ["sh", "-c", "exit 7"])
    print(os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1]))
    os.kill(child, signal.SIGCONT)
    print(os.WEXITSTATUS(os.waitpid(child, 0)[1]))
    ready, tell = os.pipe()
    if (child := os.fork()) == 0:
        get_followed()
        os.write(tell, b"x")
        signal.pause()
    os.read(ready, 1)
    seize = 0x4206
    print("TracerPid:\\t0" in open(f"/proc/{child}/status").read(), ctypes.CDLL(None).ptrace(seize, child, 0, 0))"""
        self.assertEqual(self.python(FOLLOWED + program).stdout.split(), ["True", "7", "True", "0"])


GuardsAsOrdinaryUser = as_ordinary_user(Guards)
PlaceholdersAsOrdinaryUser = as_ordinary_user(Placeholders)
SignalsAsOrdinaryUser = as_ordinary_user(Signals)
