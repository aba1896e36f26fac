"""What is compared after a command: the files of a home, and the state of each git repository in it."""

import hashlib
import os
import re
import stat
import tarfile

FOLDER, EMPTY_FILE = "folder", "empty file"
# Never read, compared or copied: the clients' and sandcast's own records.
RECORDS = re.compile(r"\.claude(\.json.*)?|\.codex|\.local/state/sandcast|\.cache/claude-cli-nodejs")
GIT_FOLDER = r"[^/]*\.git(/(worktrees|modules(/[^/]+)*)/[^/]+)?"
# Why a path's content, or the path itself, may differ between two runs with no sandbox.
NOT_COMPARED = {
    "caches and logs in the home": r"\.npm|\.cache|\.cargo/(\.global-cache|\.package-cache.*|registry)",
    "Python's bytecode": r"(.*/)?__pycache__",
    "caches in node_modules": r".*/node_modules/\.(cache|vite|vite-temp)",
    "build logs with times": r".*/(\.ninja_log|\.ninja_deps|Testing|CMakeFiles/CMake\w+\.(log|yaml))",
    "Cargo's intermediate files": r".*/target/(\.rustc_info\.json|\w+/(\.fingerprint|incremental|deps|build))",
    "git's storage, which is compared as git state": rf"(.*/)?{GIT_FOLDER}/"
    r"(objects|refs|logs|index|config|packed-refs|info/refs|\w*HEAD|\w+MSG|AUTO_MERGE|MERGE_\w+|rebase-\w+|sequencer)",
}
NAME_ONLY = {"Cargo's programs, which hold random names": r".*/target/.*"}
# Claude Code makes these whenever its sandbox is on, whatever the policy and the commands. They are listed apart.
CLIENTS_OWN = re.compile(
    r"~/(\.config/(anthropic|git/ignore)|.*/\.claude/\.cc-writes|.*/\.claude-sandbox-noreplace"
    r"|.*/\.git/(worktrees/[^/]+/)?(NOTES_MERGE_WORKTREE|config\.worktree|glab-cli|remotes|worktrees))"
)
# What the companion's guards lie on in a worktree, as those of apply do in the project. The group is its folder.
WORKTREE_GUARDS = re.compile(
    r"(.*/\.git/worktrees/[^/]+)/config\.worktree"
    r"|((?:.*/\.worktrees|trees)/[^/]+)/(?:\.claude(?:/settings(?:\.local)?\.json)?|\.mcp\.json|\.(?:agents|aws|codex|vscode|husky))"
)
ARCHIVES = (".tgz", ".tar.gz", ".tar")
NORMALISED = [
    "both copies are mounted at the same path, and git's dates are fixed",
    "what apply wrote and git does not track lies only in the sandboxed copy, and counts once it changes",
    "the same goes for the empty settings that the companion makes in a new worktree, to guard them",
    "output, file times, /tmp, and the clients' and sandcast's own records are not compared",
    *(f"not compared: {what}" for what in NOT_COMPARED),
    *(f"compared by name only: {what}" for what in NAME_ONLY),
    "tar archives are compared by their members' names",
    "an empty file or folder that the client leaves behind counts once for each path and session",
]
not_compared = re.compile(f"({'|'.join(NOT_COMPARED.values())})(/.*)?").fullmatch
name_only = re.compile("|".join(NAME_ONLY.values())).fullmatch

# Prints NUL-separated triples of repository, aspect and value. It takes no lock and writes nothing.
GIT_STATE = r"""
export GIT_OPTIONAL_LOCKS=0
say() { printf '%s\0%s\0' "$repository" "$1"; shift; "$@" 2>&1; printf '\0'; }
under_way() {
  cd "$(git rev-parse --git-dir)" && for name in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-* sequencer
  do [ ! -e "$name" ] || echo "$name"; done
}
for repository; do (
  cd "$HOME/$repository" || exit
  say branch git symbolic-ref -q --short HEAD
  say "HEAD and its tree" git rev-parse HEAD 'HEAD^{tree}'
  say refs git for-each-ref --format='%(refname) %(objectname:short)'
  say index git ls-files --stage --abbrev
  say stash git log -g --format='%h %gs' --ignore-missing refs/stash --
  say config git config --local --list
  say "operation in progress" under_way
) done
"""


class Tree:
    """Lists a folder, and reads again only the files that have changed since the last time."""

    def __init__(self, root):
        self.root = root
        self.digests = {}

    def scan(self):
        """{relative path: a short description of its type and content}"""
        found, pending = {}, [""]
        while pending:
            prefix = pending.pop()
            for entry in os.scandir(f"{self.root}/{prefix}"):
                name = prefix + entry.name
                if RECORDS.fullmatch(name):
                    continue
                try:
                    found[name] = self.describe(entry)
                except FileNotFoundError:
                    continue  # a client is still removing its placeholders
                if found[name] == FOLDER:
                    pending.append(name + "/")
        return found

    def describe(self, entry):
        if entry.is_dir(follow_symlinks=False):
            return FOLDER
        if entry.is_symlink():
            return f"link to {os.readlink(entry)}"
        facts = entry.stat()
        if not stat.S_ISREG(facts.st_mode):
            return "special file"
        if facts.st_size == 0:
            return EMPTY_FILE
        version = (facts.st_ino, facts.st_ctime_ns, facts.st_size)
        if version not in self.digests:
            with open(entry, "rb") as file:
                kind = "program" if facts.st_mode & stat.S_IXUSR else "file"
                self.digests[version] = f"{kind} {hashlib.sha256(file.read()).hexdigest()[:12]}"
        return self.digests[version]


def is_worktree_guard(name, plain):
    found = WORKTREE_GUARDS.fullmatch(name)
    return bool(found) and name not in plain and (found[1] or found[2]) in plain


def repositories(files):
    """The checkouts and bare repositories among scanned files."""
    checkouts = [name[:-5] for name, what in files.items() if name.endswith("/.git") and what.startswith("file")]
    folders = [name[:-5] for name in files if name.endswith(".git/HEAD")]
    return sorted(checkouts + [folder.removesuffix("/.git") for folder in folders])


def parse_git_state(text):
    parts = text.split("\0")
    return {(parts[i], parts[i + 1]): parts[i + 2].splitlines() for i in range(0, len(parts) - 2, 3)}


def archive_members(path):
    try:
        with tarfile.open(path) as archive:
            return {os.path.normpath(name) for name in archive.getnames()}
    except (tarfile.TarError, EOFError):
        return {"(not a readable archive)"}
