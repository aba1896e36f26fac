"""What the tests of `sandcast run` share: a network with nothing but loopback, servers on it, and a second user."""

import ctypes
import fcntl
import functools
import http.server
import os
import shutil
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

from harness import BINARY, PLATFORM, ScratchHome

NOBODY = 65534
PATIENCE = 60
# A documentation address, which the proxy takes for a public one. Here it lies on a private loopback.
PUBLIC = "203.0.113.7"
LIBC = ctypes.CDLL(None, use_errno=True)


@functools.cache
def enter_private_network():
    """For the rest of this process. Nothing that a test sends, by design or by fault, can then leave the machine."""
    if PLATFORM != "linux":
        raise unittest.SkipTest("these test the Linux sandbox")
    new_network, new_user = 0x40000000, 0x10000000
    user, group = os.geteuid(), os.getegid()
    if LIBC.unshare(new_network | (new_user if user else 0)) != 0:
        raise unittest.SkipTest("this machine allows no namespaces: " + os.strerror(ctypes.get_errno()))
    if user:
        for name, value in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(value)
    with socket.socket() as probe:
        set_flags, set_address, up = 0x8914, 0x8916, 0x49
        fcntl.ioctl(probe, set_flags, struct.pack("16sH22x", b"lo", up))
        address = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(PUBLIC))
        fcntl.ioctl(probe, set_address, address)


@functools.cache
def reachable_copies():
    """The build folder may lie where the second user cannot go."""
    folder = tempfile.TemporaryDirectory(prefix="sandcast-bin-", dir="/var/tmp")
    os.chmod(folder.name, 0o755)
    return folder


def reachable(program):
    copy = Path(reachable_copies().name, program.name)
    if not copy.exists():
        shutil.copy(program, copy)
    return copy


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited in vain")
        time.sleep(0.01)


def free_port():
    """Below the automatic ports. The network is private, so no other program competes for it."""
    free_port.last = getattr(free_port, "last", 20000) + 1
    return free_port.last


class Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.pages.get(self.path, self.server.pages.get("*"))
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class Sandboxed(ScratchHome):
    """`self.sh(script)` runs a script under `sandcast run`, as whoever runs the tests."""

    identity = {}

    def setUp(self):
        enter_private_network()
        super().setUp()
        self.env["PATH"] = "/usr/local/bin:/usr/bin:/bin"
        self.binary = reachable(BINARY) if self.identity else BINARY

    def hand_over(self):
        """Gives the user whatever the test has made since the last call."""
        if self.identity:
            subprocess.run(["chown", "-hRf", "--from=0", f"{NOBODY}:{NOBODY}", self.scratch], check=False)

    def popen(self, argv, **options):
        self.hand_over()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        defaults = {"cwd": self.project, "env": self.env, "start_new_session": True, **pipes, **self.identity}
        process = subprocess.Popen(list(map(str, argv)), **{**defaults, **options})
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0, stdin=""):
        out, err = process.communicate(stdin, timeout=2 * PATIENCE)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{out}{err}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def sandcast(self, *words, status=0, stdin="", env=None, **options):
        return self.finish(self.popen([self.binary, *words], env={**self.env, **(env or {})}, **options), status, stdin)

    def outside(self, script, **options):
        return self.finish(self.popen(["sh", "-ec", script], **options)).stdout

    def sh(self, script, *options, **how):
        return self.sandcast("run", *options, "--", "sh", "-ec", script, **how)

    def python(self, program, *options, **how):
        return self.sandcast("run", *options, "--", "python3", "-Sc", program, **how)

    def start(self, script, *options):
        """Returns once the script has printed a line."""
        process = self.popen([self.binary, "run", *options, "--", "sh", "-c", script])
        if not process.stdout.readline():
            self.fail(process.stderr.read())
        return process

    def assert_denied(self, *scripts, options=()):
        """Each must fail inside the sandbox. One run tries them all, and shows that it got so far."""
        program = "".join(f"if ({script}) >/dev/null 2>&1; then echo {n}; fi\n" for n, script in enumerate(scripts))
        passed = self.sh(program + "echo end", *options).stdout.split()
        self.assertEqual([scripts[int(n)] for n in passed[:-1]], [])
        self.assertEqual(passed[-1], "end")

    def policy(self, **lists):
        entries = "".join(f"{key} = {[str(value) for value in values]}\n" for key, values in lists.items())
        return "--policy", self.write("~/policy.toml", f"version = 1\n[policy]\n{entries}")

    def serve(self, address, pages=None):
        """A web server outside the sandbox, on (host, port) or on a Unix socket's path."""
        if isinstance(address, Path):
            address.parent.mkdir(parents=True, exist_ok=True)
            server = socketserver.ThreadingUnixStreamServer(str(address), Pages)
        else:
            server = socketserver.ThreadingTCPServer(address, Pages)
        server.daemon_threads, server.asked = True, []
        server.pages = {"*": b"hello"} if pages is None else pages
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def names(self):
        """Every path in the project."""
        return sorted(str(path.relative_to(self.project)) for path in self.project.rglob("*"))


def as_ordinary_user(case):
    """The same tests once more, for when root runs them."""
    again = type(case.__name__ + "AsOrdinaryUser", (case,), {"__module__": case.__module__})
    again.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    return unittest.skipIf(os.geteuid() != 0, "already running as an ordinary user")(again)
