#!/usr/bin/env python3
"""Show what a command reaches for, as evidence for an entry in knowledge/.

The command runs as an ordinary user in a scratch home, with no network and your own home hidden: under strace, then
with the scratch home read-only. If only the second run fails, a write is a hard need. A stand-in proxy records each
host and refuses it, so hosts are a lower bound. Linux only; needs bubblewrap and strace.
"""

import argparse
import json
import os
import pwd
import re
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlsplit

HOME = "/home/dev"
PROJECT = HOME + "/project"
TEMP = "/tmp/TMPDIR"
OPENS = ["open", "openat"]
CHANGES = ["creat", "mkdir", "mkdirat", "rename", "renameat", "renameat2", "symlink", "symlinkat", "link", "linkat"]
CHANGES += ["unlink", "unlinkat", "rmdir"]
QUOTED = re.compile(r'(?:<(/[^>]*)>, )?"([^"]*)"')
ADDRESS = re.compile(r'(bind|connect)\(\d+(<.*?>).*?(?:sun_path=(@?"[^"]*")|_port=htons\((\d+)\))')
LISTEN = re.compile(r"listen\(\d+(<.*?>)")
DATAGRAM = re.compile(r"socket\(.*SOCK_DGRAM.* = \d+(<.*>)")
DEPTH = 4
# Cloud clients that find no login would otherwise look for a metadata address.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "CLOUDSDK_CORE_CHECK_GCE_METADATA": "0"}


class RefusingProxy(socketserver.StreamRequestHandler):
    hosts: set[str] = set()  # noqa: RUF012

    def handle(self) -> None:
        words = self.rfile.readline().decode(errors="replace").split()
        if len(words) > 1:
            self.hosts.add(urlsplit(words[1] if "://" in words[1] else "//" + words[1]).hostname or words[1])
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


def shown(path: str) -> str:
    """A path cut to a few levels, with the home as `~`."""
    return "/".join(re.sub(f"^{HOME}(?=/|$)", "~", path).split("/")[: DEPTH + 1])


def file_access(line: str) -> tuple[str, str] | None:
    """The field and path for one line of strace output, unless it stays in the project or the temp folder."""
    call, names = line.split("(", 1)[0], QUOTED.findall(line)
    if not names or call not in OPENS + CHANGES:
        return None
    path = os.path.normpath(os.path.join(str(names[-1][0]), str(names[-1][1])))
    if not path.startswith("/") or any(Path(path).is_relative_to(p) for p in (PROJECT, TEMP, "/dev", "/proc")):
        return None
    if call in OPENS and not re.search("O_WRONLY|O_RDWR|O_CREAT", line):
        return ("reads", path) if path.startswith(HOME + "/") and "O_DIRECTORY" not in line else None
    if " = -1 EROFS" in line and "__pycache__" not in path:
        return "refused", path
    return None if " = -1" in line else ("writes", path)


def summarise(lines: list[str], created: set[str], proxy_port: int) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {field: set() for field in ("refused", "reads", "listens", "connects", "sockets")}
    found["writes"] = set(map(shown, created))
    listening = {call[1] for call in map(LISTEN.match, lines) if call}
    datagram = {call[1] for call in map(DATAGRAM.match, lines) if call}
    for line in lines:
        if access := file_access(line):
            found[access[0]].add(shown(access[1]))
        elif address := ADDRESS.match(line):
            call, inode, socket, port = address.groups()
            if socket and "nscd" not in socket:
                found["sockets"].add(f"{call} {socket}".replace('"', "").replace(HOME, "~"))
            elif port and call == "bind" and inode in listening:
                found["listens"].add(port)
            elif port and call == "connect" and int(port) != proxy_port and (port == "53" or inode not in datagram):
                found["connects"].add(port)
    found["reads"] -= found["writes"]
    found["writes"] = {path for path in found["writes"] if not any(o.startswith(path + "/") for o in found["writes"])}
    return {field: sorted(values) for field, values in found.items() if values}


def home_listing() -> set[str]:
    """Finds what strace cannot place: paths made by a name relative to the working folder."""
    return {str(path) for top in Path(HOME).iterdir() if str(top) != PROJECT for path in (top, *top.rglob("*"))}


def observe(command: str, timeout: int, traced: bool) -> dict[str, object]:
    """Runs inside the namespace, where the proxy is reachable."""
    before = home_listing()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        port = proxy.server_address[1]
        names = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        env = {**os.environ, **dict.fromkeys(names, f"http://127.0.0.1:{port}")}
        env |= dict.fromkeys(("no_proxy", "NO_PROXY"), "localhost,127.0.0.1")
        calls = "trace=" + ",".join(f"?{call}" for call in [*OPENS, *CHANGES, "socket", "bind", "listen", "connect"])
        # -D detaches strace, so that a daemon which the command leaves behind is not waited for.
        tracer = ["strace", "-D", "-ff", "-y", "-qq", "--seccomp-bpf", "-e", calls, "-o", "/run/trace"]
        with open("/run/output", "w") as output:
            argv = ["timeout", "-s", "KILL", str(timeout), *(tracer if traced else []), "sh", "-c", command]
            status = subprocess.call(argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        proxy.shutdown()
    result: dict[str, object] = {"exit": status}
    if status:
        result["said"] = Path("/run/output").read_text(errors="replace").strip()[-300:]
    if traced:
        lines = [line for log in Path("/run").glob("trace.*") for line in log.read_text(errors="replace").splitlines()]
        result |= {"hosts": sorted(RefusingProxy.hosts), **summarise(lines, home_listing() - before, port)}
    return result


def run_isolated(options: argparse.Namespace, scratch: Path, command: str, mode: str) -> dict[str, object]:
    script = os.path.abspath(__file__)
    jail = ["bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--hostname", "localhost"]
    jail += ["--die-with-parent", "--new-session", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    # Empty /run and /tmp hide this machine's daemons, whose sockets a network namespace leaves reachable.
    homes = sorted({"/home", os.path.realpath(pwd.getpwuid(os.getuid()).pw_dir)} - {"/"})
    for hidden in ("/run", "/tmp", *filter(os.path.isdir, homes)):
        jail += ["--tmpfs", hidden]
    jail += ["--dir", TEMP, "--ro-bind" if mode == "read-only" else "--bind", str(scratch / "home"), HOME]
    jail += ["--bind", str(scratch / "home/project"), PROJECT, "--chdir", PROJECT]
    for visible in (sys.base_prefix, script, *map(os.path.abspath, options.show)):
        jail += ["--ro-bind", visible, visible]
    for name in ("passwd", "resolv.conf"):
        jail += ["--ro-bind", str(scratch / name), os.path.realpath(f"/etc/{name}")]
    inner = [os.path.realpath(sys.executable), script, "--timeout", str(options.timeout), "--inside", mode]
    env = {"HOME": HOME, "USER": "dev", "TMPDIR": TEMP, "PATH": os.environ["PATH"], "LANG": "C.UTF-8", **NO_METADATA}
    result: dict[str, object] = json.loads(subprocess.check_output([*jail, *inner, "--", command], env=env))
    return result


def run_afresh(options: argparse.Namespace, mode: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        scratch = Path(folder)
        for name in ("project", ".cache", ".config", ".local/share", ".local/state"):
            (scratch / "home" / name).mkdir(parents=True)
        # Java, OpenSSH and others take the home from the user database.
        (scratch / "passwd").write_text(f"dev:x:1000:1000::{HOME}:/bin/sh\n")
        (scratch / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        if options.project:
            shutil.copytree(options.project, scratch / "home/project", symlinks=True, dirs_exist_ok=True)
        if options.setup and (setup := run_isolated(options, scratch, options.setup, "setup"))["exit"]:
            sys.exit(f"--setup ended with status {setup['exit']}, so nothing was traced: {json.dumps(setup['said'])}")
        return run_isolated(options, scratch, options.command, mode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", help="shell text of your own, such as 'go build ./...'")
    parser.add_argument("--project", type=Path, help="folder to copy in as the project")
    parser.add_argument("--setup", metavar="TEXT", help="shell text to run first, untraced, as to warm a cache")
    parser.add_argument("--show", action="append", default=[], metavar="DIR", help="a tool's folder in your home")
    parser.add_argument("--timeout", type=int, default=60, metavar="SECONDS", help="for each run; default 60")
    parser.add_argument("--inside", choices=("setup", "traced", "read-only"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(observe(options.command, options.timeout, options.inside == "traced")))
        return
    for program in ("bwrap", "strace"):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH; install bubblewrap and strace")
    if options.project and not options.project.is_dir():
        parser.error(f"{options.project} is not a folder; give --project a small sample project")
    for folder in options.show:
        if not os.path.isdir(folder):
            parser.error(f"{folder} is not a folder; give --show the folder that a tool is installed in")
    result = {"traced": run_afresh(options, "traced")}
    if "writes" in result["traced"]:
        result["read_only_home"] = run_afresh(options, "read-only")
    print(json.dumps(result))


if __name__ == "__main__":
    main()
