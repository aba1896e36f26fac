"""The namespaces of a run: a loopback-only network, a private /tmp, and none of this machine's tool settings."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from clients import CLIENTS, UNSHARE, WEB_HOSTS, set_up_network
from harness import BUILD, ROOT

USER_VARIABLE = "SANDCAST_TWIN_USER"
MACHINE_SETTINGS = ("/etc/gitconfig", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf")


def enter():
    """Starts this program again in new namespaces, and returns there."""
    if USER_VARIABLE not in os.environ:
        os.environ[USER_VARIABLE] = f"{os.geteuid()}:{os.getegid()}"
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, "-B", *sys.argv])
    with tempfile.NamedTemporaryFile() as empty, tempfile.NamedTemporaryFile() as hosts:
        set_up_network(WEB_HOSTS, Path(hosts.name))
        for file in filter(os.path.exists, MACHINE_SETTINGS):
            mount("--bind", empty.name, file)


def replace_tmp():
    """Codex keeps placeholders in /tmp, which sessions that run at once would take from each other."""
    # A checkout or build that lies in /tmp is carried over, through a handle that the new mount does not hide.
    needed = [path.resolve() for path in (ROOT, BUILD, CLIENTS) if path.exists()]
    handles = {path: os.open(path, os.O_PATH) for path in needed if path.is_relative_to("/tmp")}
    mount("-t", "tmpfs", "tmpfs", "/tmp")
    for path, handle in handles.items():
        path.mkdir(parents=True, exist_ok=True)
        mount("--no-canonicalize", "--bind", f"/proc/{os.getpid()}/fd/{handle}", path)
        os.close(handle)


def as_user():
    """The words that give a command the caller's own ids back, after entering the namespaces made it root."""
    user, group = os.environ[USER_VARIABLE].split(":")
    return [] if user == "0" else ["unshare", f"--map-user={user}", f"--map-group={group}"]


def mount(*words):
    subprocess.run(["mount", *words], check=True)
