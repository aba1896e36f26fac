"""Runs the built binary in a scratch home, with nothing inherited but PATH."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SANDCAST_BUILD", ROOT / "build")).resolve()
BINARY = BUILD / "sandcast"
# What the binary takes this machine for; see ci/as-macos.
PLATFORM = os.environ.get("SANDCAST_PLATFORM", "linux" if sys.platform == "linux" else "macos")
CACHE = BUILD / "CMakeCache.txt"
SANITIZED = CACHE.exists() and re.search(r"^SANDCAST_SANITIZE:\w+=\w", CACHE.read_text(), re.M) is not None


class ScratchHome(unittest.TestCase):
    """Gives each test `self.home`, and `self.project`, a git repository inside it."""

    scratch_parent = "/var/tmp"  # not /tmp, which policies leave writable

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="sandcast-test-", dir=self.scratch_parent))
        self.addCleanup(shutil.rmtree, self.scratch, ignore_errors=True)
        self.home = self.scratch / "home"
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.write("~/.gitconfig", "[user]\n\tname = Dev\n\temail = dev@example.com\n[init]\n\tdefaultBranch = main\n")
        self.write("~/.npmrc", "registry=https://npm-registry.example/\n")
        self.git("init", "-q")
        self.calls_logged = 0

    def require(self, *programs):
        for program in programs:
            if not shutil.which(program, path=self.env["PATH"]):
                self.skipTest(f"{program} is not installed system-wide")

    def path(self, name):
        """`~/x` lies in the home, a relative name in the project."""
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def write(self, name, content):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, (dict, list)):
            content = json.dumps(content, indent=2) + "\n"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_maven_project(self, repository):
        """Its parent has to come from that address, as /a/base/1/base-1.pom. Returns that file's content."""
        name = "<groupId>a</groupId><artifactId>{}</artifactId><version>1</version>"
        pom = "<project><modelVersion>4.0.0</modelVersion>" + name + "<packaging>pom</packaging>{}</project>"
        mirror = f"<repositories><repository><id>central</id><url>{repository}</url></repository></repositories>"
        self.write("pom.xml", pom.format("app", f"<parent>{name.format('base')}</parent>{mirror}"))
        self.write("global.xml", "<settings/>")  # Maven's own refuses plain HTTP
        return pom.format("base", "").encode()

    def git(self, *words):
        done = subprocess.run(["git", *words], cwd=self.project, env=self.env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def sandcast(self, *words, status=0, cwd=None, env=None, stdin="", timeout=120):
        """Runs sandcast and checks its exit status, unless `status` is None."""
        done = subprocess.run(
            [str(BINARY), *map(str, words)],
            cwd=cwd or self.project,
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def json(self, subcommand, *words, **options):
        return json.loads(self.sandcast(subcommand, "--json", *words, **options).stdout)

    def converse(self, words, answers, meanwhile=None):
        """Runs sandcast on a terminal. `answers` maps part of a question to its answer, or a list of them."""
        ours, theirs = pty.openpty()
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        process = subprocess.Popen([BINARY, *words], cwd=self.project, env={**self.env, "NO_COLOR": "1"}, **streams)
        os.close(theirs)
        shown, answered = b"", 0
        while True:
            try:
                chunk = os.read(ours, 65536)
            except OSError:
                break
            if not chunk:
                break
            shown += chunk
            if re.search(rb"\? \[[a-zA-Z/]+\] $", shown):
                question, answered = shown[answered:].decode(), len(shown)
                if meanwhile and "Apply these" in question:
                    meanwhile()
                answer = next((value for part, value in answers.items() if part in question), "")
                answer = answer.pop(0) if isinstance(answer, list) else answer
                os.write(ours, answer.encode() + b"\n")
        os.close(ours)
        self.lines_shown = shown.decode().splitlines()
        return process.wait(), " ".join(shown.decode().split())

    def log_session(self, session, commands, cwd=None):
        """Appends a Claude Code session. A command is its text, or (text, output), or (text, output, is_error)."""
        lines = []
        for command in commands:
            text, output, is_error = (*command, False)[:3] if isinstance(command, tuple) else (command, "", False)
            self.calls_logged += 1
            n = self.calls_logged
            time = f"2026-03-{1 + n // 1440:02}T{n // 60 % 24:02}:{n % 60:02}:00.000Z"
            common = {"sessionId": session, "cwd": str(cwd or self.project), "timestamp": time}
            use = {"type": "tool_use", "id": f"toolu_{n}", "name": "Bash", "input": {"command": text}}
            result = {"type": "tool_result", "tool_use_id": f"toolu_{n}", "content": output, "is_error": is_error}
            lines.append({"type": "assistant", "message": {"role": "assistant", "content": [use]}, **common})
            lines.append({"type": "user", "message": {"role": "user", "content": [result]}, **common})
        slug = "".join(c if c.isalnum() else "-" for c in str(cwd or self.project))
        path = self.path(f"~/.claude/projects/{slug}/{session}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as log:
            log.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        return path
