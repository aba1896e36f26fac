"""`sandcast run` against the kernel. Every file, server and terminal that a command meets here is the test's own."""

import ctypes
import errno
import json
import os
import platform
import select
import shutil
import signal
import socket
import struct
import tempfile
import urllib.request
from pathlib import Path

from harness import BUILD
from run_support import LIBC, PATIENCE, PUBLIC, Sandboxed, as_ordinary_user, free_port, reachable


class Files(Sandboxed):
    def test_only_the_project_and_grants_are_writable(self):
        self.write("~/.cache/other/kept", "")
        policy = self.policy(writes=["~/.cache/tool"])
        self.sh("touch new ~/.cache/tool/new; rm $(mktemp); echo > /dev/shm/x; echo > /dev/null", *policy)
        self.assertTrue(self.path("new").exists() and self.path("~/.cache/tool/new").exists())
        self.assert_denied(
            "touch ~/new", "touch ~/.cache/tool2", "rm ~/.cache/other/kept", "echo >> ~/policy.toml", options=policy
        )

    def test_secrets_are_hidden(self):
        secrets = ["~/.ssh/id_ed25519", "~/.netrc", ".env", "packages/api/.env"]
        for name in secrets:
            self.write(name, "secret")
        self.path("link").symlink_to(self.path("~/.netrc"))
        self.assert_denied(*(f"cat {name}" for name in secrets), "cat link", "ls ~/.ssh", "chmod 700 ~/.ssh")
        self.assertIn("Dev", self.sh("cat ~/.gitconfig").stdout)

    def test_guards_hold_whether_or_not_the_path_exists(self):
        self.write("packages/api/.env", "secret")
        self.write("dotfiles/mcp.json", "{}")
        self.path(".mcp.json").symlink_to("dotfiles/mcp.json")
        os.link(self.write(".git/hooks/pre-push", "#!/bin/sh\n"), self.write("scripts/x", "").with_name("hook"))
        before = self.names()
        self.assert_denied(
            "echo x >> .git/config",
            "echo x > .git/hooks/pre-commit",
            "echo /elsewhere > .git/commondir",
            "mkdir -p .vscode && echo x > .vscode/tasks.json",
            "rm -rf .claude/settings.json && echo x > .claude/settings.json",
            "rm -r .envrc",
            "mv .git moved",
            "mv .claude moved",
            "mv packages moved",
            "ln .git/config copy",
            "ln -s .git/config soft && trap 'rm soft' EXIT && echo x >> soft",
            "rm .mcp.json",
            "echo x >> dotfiles/mcp.json",
            "echo x >> scripts/hook",
        )
        self.assertEqual(self.names(), before)

    def test_folders_that_hold_guards_work_as_usual(self):
        self.write("packages/api/.env", "secret")
        self.write("packages/api/a.js", "")
        self.write(".gitignore", ".env\n")
        done = self.sh("git add -A; git commit -qm one; git mv packages/api/a.js b.js; echo x > .claude/notes.md")
        self.assertEqual(done.stderr, "")
        self.assertEqual(self.outside("git ls-files").split(), [".gitignore", "b.js"])
        self.assertEqual(os.listdir(self.path(".claude")), ["notes.md"])

    def test_git_stashes_and_cleans_around_placeholders(self):
        self.write("~/.config/git/ignore", "*.swp")
        self.write("a.swp", "")
        script = """git commit -q --allow-empty -m one; touch new; git stash -qu; test ! -e new
                    git stash pop > /dev/null
                    git status --short; git clean -fdq; test ! -e new; test -e a.swp; git config kept.key
                    git init -q other; cd other; mkdir .vscode; touch .vscode/a; git status --short"""
        done = self.sh(script, env={"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "kept.key", "GIT_CONFIG_VALUE_0": "v"})
        self.assertEqual((done.stdout, done.stderr), ("?? new\nv\n?? .vscode/\n", ""))

    def test_a_hidden_file_does_not_get_in_as_gits_list_of_excludes(self):
        self.write("~/.netrc", "s3cret")
        self.git("config", "core.excludesFile", "~/.netrc")
        self.assertEqual(self.sh("cat /dev/.sandcast/gitignore").stdout.count("s3cret"), 0)

    def test_a_missing_secret_that_git_ignores_is_an_empty_file(self):
        self.write(".gitignore", ".env*\n")
        self.assertEqual(self.sh(". ./.env; git status --short; ! echo a > .env").stdout, "?? .gitignore\n")
        self.assertFalse(self.path(".env").exists())

    def test_a_link_does_not_open_the_home(self):
        link = self.scratch / "link"
        link.symlink_to(self.home)
        for options, env in (([], {"HOME": str(link)}), (["--project", link], {})):
            done = self.sh("! touch ~/new", *options, env=env, cwd=self.home)
            self.assertIn("holds your whole home", done.stderr)
        for grant in (link, link / ".config"):
            self.assertIn("is never granted", self.sh("touch ~/new", *self.policy(writes=[grant]), status=125).stderr)
        self.sh("touch new ~/out/new; ! touch ~/new", *self.policy(writes=["~/out"]), env={"HOME": str(link)})
        self.assertFalse(self.path("~/new").exists())

    def test_another_home_leaves_our_own_guarded(self):
        self.write("~/.netrc", "s3cret")
        other = self.write("~/other/.netrc", "s3cret").parent
        done = self.sh("cat ~/.netrc ~/other/.netrc || env", "--home", other, env={"ACME_API_TOKEN": "s3cret"})
        self.assertNotIn("s3cret", done.stdout)
        self.assertIn("SANDCAST_SANDBOX=1", done.stdout)

    def test_a_linked_worktree_can_commit_but_not_redirect_git(self):
        self.outside("git commit -q --allow-empty -m one; git worktree add -q ../other")
        self.project = self.home / "other"
        self.sh("touch a; git add -A; git commit -qm two")
        self.assert_denied("echo x > .git", "rm .git", "echo x >> ../project/.git/config", "touch ../project/a")

    def test_a_grant_that_became_a_link_is_refused(self):
        shared = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp")))
        (shared / "out").symlink_to(self.write("~/elsewhere/a", "").parent)
        shared.chmod(0o755)
        self.assertIn("link", self.sh("touch ran", *self.policy(writes=[shared / "out"]), status=125).stderr)
        self.assertFalse(self.path("ran").exists())

    def test_the_next_run_clears_what_a_killed_one_left(self):
        before = self.names()
        process = self.start("echo; read line")
        self.assertEqual(self.outside("git status --porcelain 2>&1"), "")
        process.kill()
        process.wait()
        self.assertIn(".vscode", self.names())
        self.write(".idea/mine.xml", "")
        self.sh("true")
        self.assertEqual(self.names(), sorted([*before, ".idea", ".idea/mine.xml"]))

    def test_other_subcommands_see_through_placeholders(self):
        self.log_session("one", ["git status"])
        process = self.start("echo; read line")
        process.kill()
        process.wait()
        self.sandcast("apply", "--yes")
        self.sh("true")
        self.assertTrue(self.path("sandcast.toml").is_file() and self.path(".claude/settings.local.json").is_file())

    def test_a_newer_journal_is_refused(self):
        self.write("~/.local/state/sandcast/placeholders", "sandcast placeholders 2\n")
        self.assertIn("newer sandcast", self.sh("true", status=125).stderr)

    def test_runs_share_placeholders_until_the_last_ends(self):
        before = self.names()
        first = self.start("echo; read line")
        second = self.start("echo; read line; ! mkdir -p .vscode/x")
        self.finish(first, stdin="\n")
        self.finish(second, stdin="\n")
        self.assertEqual(self.names(), before)

    def test_ephemeral_lists_and_keeps_changes_but_makes_none(self):
        for name in ("edited", "gone", "touched", "dir/old", "dir/same"):
            self.write(name, "before")
        marker = self.enterContext(tempfile.NamedTemporaryFile(dir="/tmp")).name
        before = self.names()
        script = f"""test ! -e {marker}; touch {marker}.new touched; echo after > edited; rm gone; rm -r dir; mkdir dir
                     printf before > dir/same; echo new > ~/.cache/tool/a; ! (touch .git/hooks/x || mv .git moved)"""
        options = ("--keep", self.home / "kept", "--log", self.home / "log", *self.policy(writes=["~/.cache/tool"]))
        self.assertIn("modified ./edited", self.sh(script, *options).stderr)
        changes = [(each["kind"], each["path"]) for each in json.loads(self.path("~/log").read_text())["changes"]]
        expected = {"~/.cache/tool/a": "added", "dir/old": "deleted", "edited": "modified", "gone": "deleted"}
        self.assertEqual(changes, [(kind, str(self.path(name))) for name, kind in expected.items()])
        self.assertEqual(Path(f"{self.home}/kept{self.project}/edited").read_text(), "after\n")
        self.assertEqual((self.names(), self.path("edited").read_text()), (before, "before"))
        self.assertFalse(self.path("~/.cache").exists() or Path(marker + ".new").exists())
        self.assertEqual(os.listdir(self.path("~/.local/state/sandcast/ephemeral")), [])
        self.assertIn("not an empty folder", self.sh("true", *options, status=125).stderr)

    def test_a_single_file_is_granted(self):
        policy = "--policy", self.write("~/p.toml", 'version = 1\npolicy.writes = [{ path = "~/d/a", file = true }]')
        self.assert_denied("touch ~/d/b", options=policy)
        self.assertFalse(self.path("~/d").exists())
        self.assertIn("added    ~/d/a", self.sh("echo x > ~/d/a", *policy, "--ephemeral").stderr)
        self.assertFalse(self.path("~/d").exists())
        self.sh("echo x > ~/d/a", *policy)
        self.assertEqual(self.path("~/d/a").read_text(), "x\n")

    def test_a_project_needs_no_repository(self):
        shutil.rmtree(self.path(".git"))
        first = self.start("echo; read line")
        self.assert_denied("echo x > .git/hooks/pre-commit", "echo x > .mcp.json")
        self.finish(first, stdin="\n")
        self.assertEqual(self.names(), [])

    def test_a_home_below_tmp_is_not_opened_with_it(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(dir="/tmp")))
        self.home = Path(shutil.move(self.home, self.scratch))
        self.project, self.env["HOME"] = self.home / "project", str(self.home)
        for options in (["--ephemeral"], []):
            self.assert_denied("touch ~/a", "mv ~ ~/../moved", "cat ~/.npmrc", "touch .git/hooks/a", options=options)
            self.sh("git config user.name; touch made", *options)
            self.assertEqual(self.path("made").exists(), not options)


class Processes(Sandboxed):
    def test_streams_and_status_pass_through(self):
        done = self.sh("cat; echo err >&2; exit 7", status=7, stdin="in")
        self.assertEqual((done.stdout, done.stderr), ("in", "err\n"))
        self.sh("kill -ABRT $$", status=128 + signal.SIGABRT)
        self.assertIn("not found", self.sandcast("run", "--", "no-such-program", status=127).stderr)
        self.sandcast("run", "--", self.write("plain", ""), status=126)
        self.write("script", "#!/no/such/shell\n").chmod(0o755)
        self.assertIn("interpreter", self.sandcast("run", "--", "./script", status=127).stderr)
        self.assertIn("sh -c", self.sandcast("run", "--", "ls | wc", status=127).stderr)

    def test_signals_reach_the_command(self):
        process = self.start("trap 'exit 42' TERM; echo; sleep 600 & wait")
        process.terminate()
        self.finish(process, 42)

    def test_nothing_outlives_the_command_or_sandcast(self):
        # Standard output ends only when every process that holds it has.
        self.sh("setsid sleep 600 &")
        process = self.start("setsid sleep 600 & echo; wait")
        process.kill()
        self.finish(process, -signal.SIGKILL)

    def test_no_privileges_secrets_or_descriptors_come_along(self):
        with self.write("~/open", "").open() as inherited:
            script = "grep -E '^(Cap|NoNew)' /proc/self/status; env; cat /proc/1/environ || ls -m /proc/self/fd"
            done = self.sh(script, env={"GH_TOKEN": "s3cret", "KEPT": "yes"}, pass_fds=[inherited.fileno()])
        self.assertEqual(done.stdout.count(":\t0000000000000000"), 5)
        self.assertIn("NoNewPrivs:\t1", done.stdout)
        self.assertIn("KEPT=yes", done.stdout)
        self.assertNotIn("s3cret", done.stdout)
        self.assertTrue(done.stdout.endswith("\n0, 1, 2, 3\n"), done.stdout)
        self.assert_denied("unshare -U true", "test -w /proc/sys/kernel/core_pattern", f"test -e /proc/{os.getpid()}")

    def test_calls_that_would_pass_the_filter_by_are_refused(self):
        program = """if True:
            import ctypes, errno
            libc = ctypes.CDLL(None, use_errno=True)
            io_uring_setup, clone3 = 425, 435
            for call in (io_uring_setup, clone3):
                libc.syscall(call, 0, 0)
                print(errno.errorcode[ctypes.get_errno()])"""
        self.assertEqual(self.python(program).stdout.split(), ["ENOSYS", "ENOSYS"])

    def test_limits(self):
        self.python("bytearray(20 << 20)", "--max-memory", "100MB")
        done = self.python("bytearray(200 << 20)", "--max-memory", "100M", status=1)
        self.assertRegex(done.stderr, "MemoryError\nsandcast: the command ran under --max-memory")
        self.assertEqual(self.sh("ulimit -t", "--max-cpu", "5").stdout, "5\n")
        self.assertIn("--max-memory", self.sh("true", "--max-memory", "100", status=125).stderr)
        script = "sleep 600 & " * 12
        if os.geteuid() == 0 and not self.identity:
            self.assertIn("ordinary user", self.sh(script, "--max-processes", "8", status=125).stderr)
        else:
            self.sh(script, "--max-processes", "13")
            self.assertIn("fork", self.sh(script, "--max-processes", "12", status=2).stderr.lower())

    def test_without_namespaces_the_command_does_not_run(self):
        # Our own sandbox is a place that refuses them.
        state = self.path("state")
        done = self.sh(f"XDG_STATE_HOME={state} {self.binary} run -- touch ran", status=125)
        self.assertIn("cannot create the sandbox's namespaces", done.stderr)
        self.assertFalse(self.path("ran").exists())

    def test_the_unit_tests_pass_for_this_user(self):
        if not self.identity:
            self.skipTest("ctest runs them as this user")
        self.finish(self.popen([reachable(BUILD / "tests/test_sandbox"), "--source-file=*kernel_test.cpp"]))


def install_filter(instructions, flags=0):
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    no_new_privileges, set_filter = 38, 1
    LIBC.prctl(no_new_privileges, 1, 0, 0, 0)
    seccomp = {"x86_64": 317, "aarch64": 277}[platform.machine()]
    result = LIBC.syscall(seccomp, set_filter, flags, struct.pack("HP", len(instructions), ctypes.addressof(code)))
    assert result >= 0
    return result


ALLOW = (0x06, 0, 0, 0x7FFF0000)


def take_the_mediators_place():
    """Allows everything and keeps the filter's listener open, as some container runtimes do."""
    new_listener = 8
    os.set_inheritable(install_filter([ALLOW], new_listener), True)


def lack_landlock():
    """Makes landlock_create_ruleset fail, as on a kernel without it."""
    load_number, unless_landlock_skip, fail = (0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | errno.ENOSYS)
    install_filter([load_number, unless_landlock_skip, fail, ALLOW])


class Network(Sandboxed):
    def test_the_proxy_is_the_only_way_out(self):
        port, other = free_port(), free_port()
        allowed, unlisted = self.serve((PUBLIC, port)), self.serve((PUBLIC, other))
        policy = self.policy(hosts=[f"{PUBLIC}:{port}"])
        url = f"http://{PUBLIC}:{port}/"
        script = f"curl -sf {url}; curl -sfp {url}; curl -sfx $SANDCAST_SOCKS_PROXY {url}"
        self.assertEqual(self.sh(script, *policy, "--log", self.home / "log").stdout, "hello" * 3)
        [logged] = json.loads(self.path("~/log").read_text())["connections"]
        self.assertEqual((logged["target"], logged["result"], logged["count"]), (PUBLIC, "allowed", 3))
        self.assert_denied(f"curl -sf http://{PUBLIC}:{other}/", f"curl -sf --noproxy '*' {url}", options=policy)
        self.assertIn("--offline", self.sh(f"curl -sf {url}", *policy, "--offline", status=22).stderr)
        self.assertEqual((len(allowed.asked), unlisted.asked), (3, []))

    def test_an_upstream_proxy_is_honoured(self):
        port = free_port()
        upstream = self.serve(("127.0.0.1", port))
        env = {"http_proxy": f"http://127.0.0.1:{port}"}
        self.sh("curl -sf http://a.example/x; ! curl -sf http://b.example/", *self.policy(hosts=["a.example"]), env=env)
        self.assertEqual(upstream.asked, ["http://a.example/x"])

    def test_one_loopback_port_is_granted(self):
        port, other = free_port(), free_port()
        self.serve(("127.0.0.1", port))
        refused = self.serve(("127.0.0.1", other))
        policy = self.policy(connect=[port])
        blocking = f"import socket; print(socket.create_connection(('localhost', {port})) is not None)"
        self.assertEqual(self.python(blocking, *policy).stdout, "True\n")
        done = self.sh(f"curl -sf localhost:{port}; curl -sf localhost:{other}", *policy, status=7)
        self.assertEqual(done.stdout, "hello")
        self.assertIn(f'Add "{other}" to `connect`', done.stderr)
        self.assert_denied(f"curl -sf --noproxy '' http://127.0.0.1:{other}/", options=policy)
        self.assertEqual(refused.asked, [])

    def test_a_server_is_private_unless_its_port_is_granted(self):
        port = free_port()
        self.write("index.html", "inside")
        script = f"""python3 -m http.server {port} >/dev/null 2>&1 &
                     until curl -sf localhost:{port}; do sleep 0.05; done; echo; read line"""
        process = self.start(script)
        self.assertRaises(ConnectionRefusedError, socket.create_connection, ("127.0.0.1", port))
        self.finish(process, stdin="\n")
        process = self.start(script, *self.policy(listen=[port], connect=[port]))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.assertEqual(opener.open(f"http://127.0.0.1:{port}/").read(), b"inside")
        self.assertRaises(ConnectionRefusedError, socket.create_connection, (PUBLIC, port))
        self.finish(process, stdin="\n")

    def test_a_published_port_follows_its_server_and_a_taken_one_is_told_at_once(self):
        port, taken = free_port(), free_port()
        self.serve(("127.0.0.1", taken))
        self.write(
            "server",
            f"""if True:
            import socket
            socket.create_server(("127.0.0.1", {taken})).close()
            socket.create_server(("127.0.0.1", {port})).close()
            server = socket.create_server(("127.0.0.2", {port}))
            print(flush=True)
            server.accept()[0].send(b"ok")
            input()""",
        )
        process = self.start("python3 -S server", *self.policy(listen=[port, taken]))
        self.assertTrue(select.select([process.stderr], [], [], 0)[0])
        self.assertIn(f"port {taken} cannot be opened", process.stderr.readline())
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as client:
            self.assertEqual(client.recv(2), b"ok")
        self.finish(process, stdin="\n")

    def test_one_unix_socket_is_granted(self):
        self.serve(self.path("~/run/granted.sock"))
        self.serve(self.path("here.sock"))
        others = [self.serve(self.path(name)) for name in ("~/run/other.sock", "other.sock")]
        policy = self.policy(sockets=["~/run/granted.sock", "./here.sock", "./later.sock"])
        get = "curl -sf --noproxy '*' http://localhost/ --unix-socket"
        for options in (policy, (*policy, "--ephemeral")):
            self.assertEqual(self.sh(f"{get} ../run/granted.sock; {get} here.sock", *options).stdout, "hello" * 2)
        self.assert_denied(
            f"{get} ~/run/other.sock",
            f"{get} other.sock",
            "mv other.sock here.sock",
            f"ln other.sock later.sock && {get} later.sock",
            f"rm later.sock && ln -s other.sock later.sock && {get} later.sock",
            options=policy,
        )
        self.assertEqual([server.asked for server in others], [[], []])
        self.assertIn('Add "~/run/other.sock" to `sockets`', self.sh(f"{get} ~/run/other.sock", status=7).stderr)

    def test_own_sockets_work_but_datagrams_do_not_leave(self):
        outside = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        outside.bind(str(self.path("~/log.sock")))
        program = """if True:
            import os, socket, threading
            for name in ("own.sock", "\\0abstract"):
                server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
                server.bind(name)
                server.listen()
                threading.Thread(target=lambda: (client.connect(name), client.send(b"ok"))).start()
                print(server.accept()[0].recv(2).decode())
            try:
                socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", os.path.expanduser("~/log.sock"))
            except PermissionError:
                print("refused")"""
        for kernel in (None, lack_landlock):
            self.path("own.sock").unlink(missing_ok=True)
            self.assertEqual(self.python(program, preexec_fn=kernel).stdout.split(), ["ok", "ok", "refused"])

    def test_an_address_that_changes_during_the_call_reaches_only_the_granted_socket(self):
        servers = {}
        for name in ("a", "b"):
            servers[name] = self.enterContext(socket.socket(socket.AF_UNIX))
            servers[name].bind(str(self.path(f"~/{name}")))
            servers[name].listen(1000)
        program = """if True:
            import ctypes, socket, struct, sys, threading
            sys.setswitchinterval(1e-5)
            address = ctypes.create_string_buffer(struct.pack("H", socket.AF_UNIX) + b"../a")
            def flip():
                while True:
                    address[5] = b"b" if address[5] == b"a" else b"a"
            threading.Thread(target=flip, daemon=True).start()
            results = []
            while len(results) < 100 or len(set(results)) < 2:
                with socket.socket(socket.AF_UNIX) as client:
                    client.setblocking(False)
                    results.append(ctypes.CDLL(None).connect(client.fileno(), address, len(address)))"""
        self.python(program, *self.policy(sockets=["~/a"]))
        self.assertEqual(select.select(servers.values(), [], [], 0)[0], [servers["a"]])

    def test_without_a_mediator_sockets_stay_closed_and_their_grants_are_refused(self):
        port = free_port()
        self.serve((PUBLIC, port))
        unix = self.serve(self.path("~/a.sock"))
        crowded = {"preexec_fn": take_the_mediators_place, "close_fds": False}
        script = f"curl -sf {PUBLIC}:{port}; ! curl -sf --noproxy '*' --unix-socket ~/a.sock localhost"
        self.assertEqual(self.sh(script, *self.policy(hosts=[PUBLIC]), **crowded).stdout, "hello")
        done = self.sh("touch ran", *self.policy(sockets=["~/a.sock"]), status=125, **crowded)
        self.assertIn("a.sock: cannot be granted", done.stderr)
        self.assertEqual((self.path("ran").exists(), unix.asked), (False, []))


class Policies(Sandboxed):
    def test_a_policy_lifts_no_guard(self):
        for lists in ({"writes": ["./.git/hooks"]}, {"writes": ["~"]}, {"hosts": ["*.example"]}):
            with self.subTest(lists):
                self.assertIn("is never granted", self.sh("touch ran", *self.policy(**lists), status=125).stderr)
        self.assertIn("policy.toml:1", self.sh("true", "--policy", self.write("policy.toml", "["), status=125).stderr)
        self.assertFalse(self.path("ran").exists())

    def test_a_project_file_grants_only_once_accepted(self):
        self.write("sandcast.toml", 'version = 1\r\n[policy]\r\nwrites = ["~/out"]\r\ndeny_write = ["./locked"]\r\n')
        done = self.sh("! (mkdir -p ~/out/a || mkdir -p locked/a)")
        self.assertIn("have not accepted", done.stderr)
        said = " ".join(self.sh("mkdir -p ~/out/a", status=1).stderr.split())
        self.assertIn("fix: Accept ./sandcast.toml with `sandcast apply", said)
        shown = self.sandcast("apply", "--target", "sandcast", "--dry-run", status=None)
        fingerprint = (shown.stdout + shown.stderr).split("--trust-policy")[1].split()[0].strip(".`")
        self.sandcast("apply", "--target", "sandcast", "--yes", "--trust-policy", fingerprint)
        self.sh("mkdir -p ~/out/a; ! mkdir -p locked/a")

    def test_a_failure_names_the_denial_the_rule_and_the_fix(self):
        said = " ".join(self.sh("curl -sf http://a.example/; touch ~/out/f ~/.bashrc", status=22).stderr.split())
        self.assertIn("host a.example (seen) rule: no rule allows this host", said)
        self.assertIn('Add "a.example" to `hosts`', said)
        self.assertIn("write ~/out/f (forecast)", said)
        self.assertIn("rule: deny_write:~/.bashrc", said)
        self.assertIn("fix: No grant lifts a guard", said)
        self.assertIn("A new ./sandcast.toml starts with", said)
        self.assertEqual(self.sh("false", status=1).stderr, "")

    def test_a_command_that_is_ended_is_told_only_what_was_seen(self):
        process = self.start("curl -sf http://a.example/; echo; read line; touch ~/later", "--offline")
        process.terminate()
        process.wait(PATIENCE)
        said = " ".join(self.finish(process, 143).stderr.split())
        self.assertRegex(said, 'Add "a.example" to .* then run without --offline')
        self.assertNotIn("later", said)

    def test_an_empty_value_is_no_way_to_leave_an_option_out(self):
        for option in ("--keep", "--policy", "--log", "--max-cpu", "--max-memory"):
            self.assertIn(option, self.sh("touch ran", option, "", status=125).stderr)
        self.assertFalse(self.path("ran").exists())
        self.assertIn("below it", self.sh("true", "--ephemeral", "--project", "/tmp", status=125).stderr)

    def test_a_rule_that_cannot_be_enforced_is_named(self):
        self.assertIn(
            "no effect: deny_read:/proc/cpuinfo", self.sh("true", *self.policy(deny_read=["/proc/cpuinfo"])).stderr
        )

    def test_the_log_is_this_runs_own(self):
        self.sh("! rm log && ! echo forged >> log", "--log", "log")
        self.assertEqual(json.loads(self.path("log").read_text())["status"], 0)
        self.sh("true", "--log", "log", "--policy", "missing.toml", status=125)
        self.assertEqual(self.path("log").read_text(), "")
        self.assertEqual(json.loads(self.sh("exit 3", "--log", "/dev/stdout", status=3).stdout)["status"], 3)
        self.path("link").symlink_to(self.write("~/kept", "kept"))
        self.assertIn("is a symlink", self.sh("true", "--log", "link", status=125).stderr)
        self.assertEqual(self.path("~/kept").read_text(), "kept")


FilesAsOrdinaryUser = as_ordinary_user(Files)
ProcessesAsOrdinaryUser = as_ordinary_user(Processes)
NetworkAsOrdinaryUser = as_ordinary_user(Network)
