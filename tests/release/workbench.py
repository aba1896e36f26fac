"""A scratch home that is the same on every machine, and the steps that a scenario takes in it."""

import json
import shlex
import shutil
import sys

import interface
from harness import ScratchHome

HOME = "@HOME@"
STATE = ".local/state/sandcast"
# With no node or npm on PATH, this machine's npm settings cannot reach a recording.
PROGRAMS = ("cat", "git", "sh", "sleep")


class Workbench(ScratchHome):
    def setUp(self):
        if sys.platform != "linux":
            self.skipTest("the releases were recorded on Linux, and tools keep their files elsewhere on a Mac")
        super().setUp()
        # git's templates differ between machines.
        shutil.rmtree(self.path(".git"))
        self.git("init", "-q", "--template=")
        self.write(".git/config", "[core]\n\trepositoryformatversion = 0\n")
        programs = self.scratch / "bin"
        programs.mkdir()
        for name in PROGRAMS:
            (programs / name).symlink_to(shutil.which(name))
        # Otherwise apply creates, and depends on, folders in /tmp that other programs share.
        self.path("~/tmp").mkdir()
        self.env |= {"PATH": str(programs), "CLAUDE_CODE_TMPDIR": str(self.path("~/tmp"))}

    def fill(self, text):
        return text.replace(HOME, str(self.home))

    def blank(self, text):
        return text.replace(str(self.home), HOME)

    def words(self, line):
        return [self.fill(word) for word in shlex.split(line)]

    def log_history(self, history):
        for session, commands in history.items():
            self.log_session(session, [self.fill(command) for command in commands])

    def take(self, step):
        """Returns the JSON that the step produced, if it names one. README.md lists the kinds of step."""
        for name, text in step.get("write", {}).items():
            self.write(name, self.fill(text)).chmod(0o755 if text.startswith("#!") else 0o644)
        for name, text in step.get("append", {}).items():
            self.write(name, self.path(name).read_text() + text)
        self.log_history(step.get("history", {}))
        if "git" in step:
            self.git(*self.words(step["git"]))
        if "sandcast" not in step:
            return None
        env = {name: self.fill(value) for name, value in step.get("env", {}).items()}
        done = self.sandcast(*self.words(step["sandcast"]), status=None, env=env)
        self.assertEqual(done.returncode, step["status"], f"exit status of sandcast {step['sandcast']}\n{done.stderr}")
        if "json" not in step:
            return None
        return json.loads(self.blank(self.path(step["json_file"]).read_text() if "json_file" in step else done.stdout))

    def play(self, steps):
        """Takes the steps, and describes each kind of JSON that they produced."""
        documents = {}
        for step in steps:
            document = self.take(step)
            if "json" in step:
                documents.setdefault(step["json"], []).append(document)
        return {kind: interface.describe(found) for kind, found in documents.items()}

    def help_of(self, *words):
        return self.sandcast(*words, "--help").stdout

    def needs_of(self, command):
        """One line a need. A reason counts only if it is the user's, since sandcast may reword its own."""
        report = self.json("inspect", "--", command)
        knowledge = "".join(path.read_text() for path in self.path("~/.config/sandcast/knowledge").iterdir())
        lines = {"unknown"} if report["unknowns"] else set()
        for need in report["needs"]:
            port = f":{need['port']}" if "port" in need else ""
            reason = f" # {need['because']}" if f'# {need["because"]}"' in knowledge else ""
            lines.add(self.blank(f"{'' if need['hard'] else 'soft '}{need['kind']} {need['target']}{port}{reason}"))
        return sorted(lines)

    def outside_rules(self):
        """The commands that would run outside the sandbox, and whether each asks."""
        report = self.json("predict", "--accept", "recommended")
        return {rule["target"]: rule["asks"] for rule in report["policy"]["outside"]}
