"""Two copies of one project, each in its own home: a plain one, and one to which sandcast's policy is applied."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import state
from clients import CODEX_PLACEHOLDERS, IP
from harness import ScratchHome
from isolation import as_user
from session import PATIENCE, Outcome, SetupError
from summary import LEFT_BY_SESSION

PROJECTS = Path(__file__).parent / "projects"
# The folder in the home where the agent works, if it is not `project`.
START_FOLDERS = {"worktree": "feature"}
CONSENTS = ["--accept", "recommended", "--auto-allow", "--trust-project", "--open-network"]
DATE = "2026-03-02T09:00:00Z"
VARIABLES = {"SHELL": "/bin/bash", "GIT_AUTHOR_DATE": DATE, "GIT_COMMITTER_DATE": DATE, "GIT_EDITOR": "true"}
SETTLING = 0.5  # seconds: a client may answer before it has removed its placeholders
# The plain copy runs at the other's path, so that nothing which records a path has to be rewritten.
AT_THE_SAME_PATH = 'mount --bind "$1" "$HOME" && mount --bind "$2" /tmp && cd "$3" && shift 3 && exec "$@"'
AWAIT_PORT = "until (: </dev/tcp/localhost/{port}) 2>/dev/null; do sleep 0.05; done"


def difference(kind, what, plain, sandboxed):
    return {"kind": kind, "what": what, "plain": plain, "sandboxed": sandboxed}


def lines_apart(plain, sandboxed):
    return sorted(set(plain) - set(sandboxed)), sorted(set(sandboxed) - set(plain))


def copy_entry(source, destination):
    if source.is_dir() and not source.is_symlink():
        destination.mkdir(parents=True, exist_ok=True)
    else:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, destination, follow_symlinks=False)


class Twin:
    def __init__(self, project, search_path):
        self.name = project
        self.user = ScratchHome()
        self.user.setUp()
        self.env = self.user.env = {**self.user.env, **VARIABLES, "PATH": search_path}
        self.home, self.plain_home = self.user.home, self.user.scratch / "plain"
        self.cwd = self.home / START_FOLDERS.get(project, "project")
        self.plain_tree, self.sandboxed_tree = state.Tree(self.plain_home), state.Tree(self.home)
        self.applied = {}  # path: (plain, sandboxed), for what apply added
        self.applied_copies = self.user.scratch / "applied"
        self.from_the_start, self.strays_seen = set(), set()
        self.servers, self.users_servers = {}, []  # commands by port; processes

    def close(self):
        for server in self.users_servers:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()
        self.user.doCleanups()

    def set_up(self, target, apply_options, before=(), allowed=()):
        """Builds the project, logs its history, applies, and commits what a user would commit."""
        for script in ("home.sh", f"{self.name}.sh"):
            self.require(self.run_unsandboxed((PROJECTS / script).read_text(), self.user.project), script)
        for command in before:
            self.require(self.run_unsandboxed(command), command)
        history = (PROJECTS / f"{self.name}.history").read_text().splitlines()
        for session in ("monday", "tuesday", "wednesday"):
            self.user.log_session(session, history, cwd=self.cwd)
        self.user.path("~/.codex").mkdir()
        (self.user.scratch / "tmp").mkdir()
        subprocess.run(["cp", "-a", self.home, self.plain_home], check=True)

        self.sandcast("apply", "--yes", "--target", target, *CONSENTS, *apply_options)
        if allowed:
            self.sandcast("allow", "--yes", *allowed)
        for checkout in {self.user.project, self.cwd}:
            listed = self.run_unsandboxed("git ls-files -z --modified --others --exclude-standard", checkout)
            for name in filter(None, listed.output.split("\0")):
                copy_entry(checkout / name, self.plain_home / checkout.name / name)
        for run in (self.run_plain, self.run_unsandboxed):
            self.require(run((PROJECTS / "branches.sh").read_text()), "branches.sh")

        plain, sandboxed = self.plain_tree.scan(), self.sandboxed_tree.scan()
        for name in sandboxed:
            if plain.get(name) != sandboxed[name]:
                self.applied[name] = (plain.get(name), sandboxed[name])
                copy_entry(self.home / name, self.applied_copies / name)
        if found := self.differences():
            raise SetupError(f"the copies of {self.name} differ before any command: {found}")

    def note_session_start(self):
        """What a client made as it started, or started a background call, stays, since it may rely on that."""
        time.sleep(SETTLING)
        plain, sandboxed = self.plain_tree.scan(), self.sandboxed_tree.scan()
        self.from_the_start = {name for name in sandboxed if name not in plain and name not in self.applied}

    def has_placeholders_from_the_start(self):
        return any(os.path.basename(name) in CODEX_PLACEHOLDERS for name in self.from_the_start)

    def undo_session_start(self):
        self.from_the_start = set()
        self.bring_in_step()

    def left_by_session(self):
        """Once the session is over: what the client has left that no command has been blamed for."""
        self.from_the_start = set()
        return [
            {**item, "kind": LEFT_BY_SESSION} for item in self.differences() if item["what"] not in self.strays_seen
        ]

    def require(self, outcome, what):
        if outcome.status != 0:
            raise SetupError(f"{what} failed for {self.name}:\n{outcome.output[-2000:]}")

    def sandcast(self, *words):
        done = self.user.sandcast(*words, cwd=self.cwd, status=None)
        self.require(Outcome(done.returncode, done.stdout + done.stderr), f"sandcast {' '.join(words)}")
        return done.stdout

    def forecast(self, target, command):
        policy = self.cwd / "sandcast.toml"
        if policy.exists() and "\n<<<<<<< " in policy.read_text():
            return {"verdict": "unknown", "denied": [], "unknowns": ["sandcast.toml has a merge conflict"]}
        report = json.loads(self.sandcast("inspect", "--json", "--target", target, "--", command))
        today = report["targets"][0]["today"]
        return {"verdict": today["verdict"], "denied": today["denied"], "unknowns": report["unknowns"]}

    def start_server(self, port, command, session=None):
        """In the copy that has the policy: in a background call of the session, or else as the user."""
        self.servers[port] = command
        if session:
            return session.start_in_background(
                f"{command} & until [ -e {self.user.scratch}/evening ]; do sleep 0.2; done"
            )
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        self.users_servers.append(
            subprocess.Popen([*as_user(), "bash", "-c", command], cwd=self.cwd, env=self.env, **quietly)
        )
        self.require(self.run_unsandboxed(AWAIT_PORT.format(port=port)), command)

    def stop_servers(self):
        (self.user.scratch / "evening").touch()
        time.sleep(2 * SETTLING if self.servers else 0)

    def snapshot(self):
        """Of the copy that has the policy, without what a fetch changes."""
        files = {name: what for name, what in self.sandboxed_tree.scan().items() if not state.not_compared(name)}
        files = {name: what for name, what in files.items() if what not in (state.EMPTY_FILE, state.FOLDER)}
        git = self.run_unsandboxed(state.GIT_STATE, arguments=state.repositories(files)).output
        return files, [line for line in git.splitlines() if not line.startswith("refs/remotes/")]

    def run_plain(self, command, arguments=()):
        mounts = [self.plain_home, self.user.scratch / "tmp", self.cwd]
        prefix = ["unshare", "--mount", "sh", "-c", AT_THE_SAME_PATH, "sh", *mounts]
        if self.servers and "localhost" in command:
            # The other copy has the ports, so this one starts its servers for the one command, in a network of its own.
            starts = (
                f"{server} >/dev/null 2>&1 & {AWAIT_PORT.format(port=port)}" for port, server in self.servers.items()
            )
            command = "\n".join([*starts, command])
            prefix = [
                "unshare",
                "--net",
                "--pid",
                "--kill-child",
                "sh",
                "-c",
                f'{IP} link set lo up && exec "$@"',
                "sh",
                *prefix,
            ]
        return self.run_unsandboxed(command, "/", arguments, prefix)

    def run_unsandboxed(self, command, cwd=None, arguments=(), prefix=()):
        """Runs in the copy that has the policy, as its user would in a terminal."""
        argv = [*prefix, *as_user(), "timeout", str(PATIENCE), "bash", "-c", command, "bash", *arguments]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(argv, cwd=cwd or self.cwd, env=self.env, errors="replace", **streams)
        # A shell reports a death by signal as 128 and the signal's number.
        return Outcome(done.returncode if done.returncode >= 0 else 128 - done.returncode, done.stdout)

    def compare(self, plain, sandboxed):
        """The differences after one command with these outcomes. Leaves the copies in step."""
        found = self.differences()
        if any(item["kind"] == "stray" and item["what"] not in self.strays_seen for item in found):
            time.sleep(SETTLING)
            found = self.differences()
        if plain.status != sandboxed.status:
            found.insert(0, difference("status", "exit status", plain.status, sandboxed.status))
        if found:
            self.bring_in_step()
        found = [item for item in found if item["kind"] != "stray" or item["what"] not in self.strays_seen]
        self.strays_seen.update(item["what"] for item in found if item["kind"] == "stray")
        return found

    def differences(self):
        plain, sandboxed = self.plain_tree.scan(), self.sandboxed_tree.scan()
        return self.git_differences(plain) + self.file_differences(plain, sandboxed)

    def git_differences(self, files):
        names = state.repositories(files)
        plain, sandboxed = (
            state.parse_git_state(run(state.GIT_STATE, arguments=names).output)
            for run in (self.run_plain, self.run_unsandboxed)
        )
        return [
            difference("git", f"{aspect} of ~/{name}", *lines_apart(lines, sandboxed.get((name, aspect), [])))
            for (name, aspect), lines in plain.items()
            if sorted(lines) != sorted(sandboxed.get((name, aspect), []))
        ]

    def file_differences(self, plain, sandboxed):
        names = sorted({name for name, _ in plain.items() ^ sandboxed.items()})
        filled = {os.path.dirname(name) for name in names if name in sandboxed}
        found = []
        for name in names:
            pair = (plain.get(name), sandboxed.get(name))
            is_empty = pair[1] == state.EMPTY_FILE or (pair[1] == state.FOLDER and name not in filled)
            if pair == self.applied.get(name) or (all(pair) and state.name_only(name)):
                continue
            # Codex's placeholders are looked for even where nothing else is compared.
            if state.not_compared(name) and os.path.basename(name) not in CODEX_PLACEHOLDERS:
                continue
            if (pair[0] is None and name in self.from_the_start) or state.is_worktree_guard(name, plain):
                continue
            if pair == (None, state.FOLDER) and not is_empty:
                continue  # its content speaks for it
            if all(pair) and name.endswith(state.ARCHIVES):
                pair = lines_apart(*(self.members(home / name) for home in (self.plain_home, self.home)))
                if not any(pair):
                    continue
            found.append(difference("stray" if pair[0] is None and is_empty else "file", f"~/{name}", *pair))
        return found

    def members(self, archive):
        """Those that would be compared if they lay in the project."""
        paths = {name: f"{self.cwd.name}/{name}" for name in state.archive_members(archive)}
        return [name for name, path in paths.items() if path not in self.applied and not state.not_compared(path)]

    def bring_in_step(self):
        """Makes the sandboxed copy the plain one again, with what apply added."""
        plain, sandboxed = self.plain_tree.scan(), self.sandboxed_tree.scan()
        added = {name: after for name, (before, after) in self.applied.items() if plain.get(name) == before}
        wanted = {**plain, **added}
        kept = (self.from_the_start - wanted.keys()) | {
            name for name in sandboxed if state.is_worktree_guard(name, plain)
        }
        wrong = sorted({name for name, _ in wanted.items() ^ sandboxed.items()} - kept)
        for name in reversed(wrong):
            path = self.home / name
            if sandboxed.get(name) != state.FOLDER:
                path.unlink(missing_ok=True)
            elif path.exists() and not any(path.iterdir()):  # one that holds a client's own files stays
                path.rmdir()
        for name in wrong:
            if name in wanted and wanted[name] != "special file":
                copy_entry((self.applied_copies if name in added else self.plain_home) / name, self.home / name)
        # A copied index describes the other copy's inodes.
        refresh = 'for name; do git -C "$HOME/$name" update-index -q --unmerged --refresh; done'
        self.run_unsandboxed(refresh, arguments=state.repositories(plain))
