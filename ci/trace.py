#!/usr/bin/env python3
"""Show what a command reaches for, as evidence for an entry in knowledge/.

The command runs twice in a scratch home with no network: under strace, then with that home read-only. If only the
second run fails, a write is a hard need. A stand-in proxy records each host and refuses it, so hosts are a lower bound.
Linux only; needs bubblewrap and strace.
"""

import argparse
import json
import os
import re
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlsplit

CHANGES = "mkdir,mkdirat,rename,renameat,renameat2,symlink,symlinkat,link,linkat"
QUOTED = re.compile(r'(?:<(/[^>]*)>, )?"([^"]*)"')
ADDRESS = re.compile(r'(bind|connect)\(.*?(?:sun_path=(@?"[^"]*")|_port=htons\((\d+)\))')
HOME_DEPTH = 4


class RefusingProxy(socketserver.StreamRequestHandler):
    hosts: set[str] = set()  # noqa: RUF012

    def handle(self) -> None:
        words = self.rfile.readline().decode(errors="replace").split()
        if len(words) > 1:
            self.hosts.add(urlsplit(words[1] if "://" in words[1] else "//" + words[1]).hostname or words[1])
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


def changed_path(line: str) -> str | None:
    """The path that one line of strace output created or opened for writing."""
    call = line.split("(", 1)[0]
    opens = call == "openat" and re.search("O_WRONLY|O_RDWR|O_CREAT", line)
    names = QUOTED.findall(line)
    if " = -1" in line or not names or not (opens or call in CHANGES.split(",")):
        return None
    folder, name = names[-1]
    return os.path.join(str(folder), str(name))


def summarise(lines: list[str], home: str, proxy_port: int) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {"writes": set(), "listens": set(), "connects": set(), "sockets": set()}
    for line in lines:
        path = changed_path(line)
        if path and path.startswith(home + "/") and not path.startswith(home + "/project/"):
            found["writes"].add("/".join(["~", *Path(path).relative_to(home).parts[:HOME_DEPTH]]))
        elif address := ADDRESS.match(line):
            call, socket, port = address.groups()
            if socket and "nscd" not in socket:
                found["sockets"].add(f"{call} {socket}".replace('"', "").replace(home, "~"))
            elif port and int(port) != proxy_port:
                found["listens" if call == "bind" else "connects"].add(port)
    found["writes"] = {path for path in found["writes"] if not any(o.startswith(path + "/") for o in found["writes"])}
    return {kind: sorted(values) for kind, values in found.items() if values}


def observe(command: str, timeout: int, traced: bool) -> dict[str, object]:
    """Runs inside the namespace, where the proxy is reachable."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RefusingProxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        port = proxy.server_address[1]
        names = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
        env = {**os.environ, **dict.fromkeys(names, f"http://127.0.0.1:{port}")}
        calls = f"trace=openat,bind,connect,{CHANGES}"
        tracer = ["strace", "-ff", "-y", "-qq", "--seccomp-bpf", "-e", calls, "-o", "/run/trace"] if traced else []
        with open("/run/output", "w") as output:
            argv = ["timeout", "-s", "KILL", str(timeout), *tracer, "sh", "-c", command]
            status = subprocess.call(argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        proxy.shutdown()
    result: dict[str, object] = {"exit": status}
    if status:
        result["said"] = Path("/run/output").read_text(errors="replace").strip()[-200:]
    if traced:
        lines = [line for log in Path("/run").glob("trace.*") for line in log.read_text(errors="replace").splitlines()]
        result |= {"hosts": sorted(RefusingProxy.hosts), **summarise(lines, os.environ["HOME"], port)}
    return result


def run_isolated(options: argparse.Namespace, writable_home: bool) -> object:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        project = home + "/project"
        for folder in ("project", ".cache", ".config", ".local/share", ".local/state"):
            Path(home, folder).mkdir(parents=True)
        if options.project:
            shutil.copytree(options.project, project, symlinks=True, dirs_exist_ok=True)
        writable = home if writable_home else project
        # Empty /run and /tmp hide this machine's daemons, whose sockets a network namespace leaves reachable.
        jail = ["bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev"]
        jail += ["--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/tmp", "--bind", writable, writable]
        inner = [sys.executable, os.path.abspath(__file__), "--timeout", str(options.timeout)]
        inner += ["--inside", "traced" if writable_home else "plain", "--", options.command]
        env = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        return json.loads(subprocess.check_output([*jail, "--chdir", project, *inner], env=env))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", help="shell text of your own, such as 'go build ./...'")
    parser.add_argument("--project", type=Path, help="folder to copy in as the project")
    parser.add_argument("--timeout", type=int, default=60, metavar="SECONDS", help="for each run; default 60")
    parser.add_argument("--inside", choices=("traced", "plain"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(observe(options.command, options.timeout, options.inside == "traced")))
        return
    for program in ("bwrap", "strace"):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH; install bubblewrap and strace")
    if options.project and not options.project.is_dir():
        parser.error(f"{options.project} is not a folder; give --project a small sample project")
    print(json.dumps({"traced": run_isolated(options, True), "read_only_home": run_isolated(options, False)}))


if __name__ == "__main__":
    main()
