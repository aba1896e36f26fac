"""Finds the programs that each project needs."""

import os
import shutil
import subprocess

from clients import CLIENTS
from registry import PACKAGES

NEEDED = {"cmake": ["cmake", "ninja", "make", "g++", "gdb"], "rust": ["cargo", "rustfmt"], "python": ["python3"]}
NPM_PROJECTS = ("node", "monorepo")


def search_path():
    """The system's folders, after those of Node and Rust. A version manager's shims would look in the real home."""
    folders = [os.path.dirname(shutil.which("node"))]
    if shutil.which("rustc"):
        folders.append(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip() + "/bin")
    return ":".join(dict.fromkeys([*folders, "/usr/bin", "/bin", str(CLIENTS)]))


def why_not(project, path):
    """Why the project cannot be built here; None when it can."""
    if missing := [program for program in NEEDED.get(project, []) if not shutil.which(program, path=path)]:
        return f"not installed: {', '.join(missing)}"
    if project in NPM_PROJECTS and not (PACKAGES / "installed.txt").exists():
        return f"its npm packages are not installed; run ci/install-twin-packages {PACKAGES}"
    if project == "python":
        trial = subprocess.run([shutil.which("python3", path=path), "-c", "import ensurepip"], capture_output=True)
        return "not installed: python3-venv" if trial.returncode else None
    return None
