"""One session of a real client, whose mock model waits between turns until it is given the next command."""

import json
import queue
import re
import subprocess
import tempfile
import time
import uuid
from dataclasses import dataclass

from clients import CLAUDE_VARIABLES, CLIENTS, CODEX_FLAGS, CODEX_START_RACE, CODEX_VARIABLES, Model
from isolation import as_user

PATIENCE = 180  # seconds for one command


class SetupError(Exception):
    """The test itself cannot go on, which says nothing about a forecast."""


@dataclass
class Outcome:
    status: object  # the exit status, or "stopped" when the client refused or killed the command
    output: str


class WaitingModel(Model):
    session = None

    def next_call(self, request):
        if not request.get("tools"):
            return None
        session = self.session
        if session.waiting_for not in (None, *self.results):
            return session.waiting_for
        if session.waiting_for:
            session.answers.put(self.results[session.waiting_for])
        call = session.calls.get()
        session.waiting_for = call and f"toolu_{uuid.uuid4().hex}"
        self.calls[session.waiting_for] = call
        return session.waiting_for


class Session:
    def __init__(self, cwd, env):
        self.cwd, self.env = cwd, env
        self.start()

    def start(self):
        self.calls, self.answers, self.waiting_for = queue.Queue(), queue.Queue(), None
        WaitingModel.session = self
        self.log = tempfile.NamedTemporaryFile("a", dir="/var/tmp", prefix="sandcast-twin-")
        self.printed = open(self.log.name, errors="replace")
        argv = [*as_user(), CLIENTS / self.program, *self.words]
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": subprocess.STDOUT}
        self.client = subprocess.Popen(argv, cwd=self.cwd, env={**self.env, **self.variables}, **streams)

    def close(self):
        self.calls.put(None)
        try:
            self.client.wait(20)
        except subprocess.TimeoutExpired:
            self.client.kill()
            self.client.wait()
        self.printed.close()
        self.log.close()

    def call(self, tool, arguments):
        """What the client tells the model about this call."""
        self.calls.put((tool, arguments))
        deadline = time.monotonic() + PATIENCE
        while self.client.poll() is None and time.monotonic() < deadline:
            try:
                return self.answers.get(timeout=0.2)
            except queue.Empty:
                continue
        printed = self.printed.read()
        if self.waiting_for is None and CODEX_START_RACE.search(printed) and self.restarts_left:
            self.restarts_left -= 1
            self.close()
            self.start()
            return self.call(tool, arguments)
        raise SetupError(f"{self.program} did not answer {arguments}:\n{printed[-2000:]}")

    restarts_left = 4


class Claude(Session):
    program = "claude"
    # Allowing Bash stands for a user who answers the ordinary prompts. It keeps the sandbox.
    words = ["-p", "go", "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose"]
    variables = {**CLAUDE_VARIABLES, "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}

    def run(self, command):
        text = self.call("Bash", {"command": command})
        details = self.details_of_last_call()
        if isinstance(details, dict):
            # Status 1 from grep, diff and the like is reported as a success with an interpretation.
            return Outcome(1 if details.get("returnCodeInterpretation") else 0, text)
        failed = re.match(r"Exit code (\d+)", text)
        return Outcome(int(failed[1]) if failed else "stopped", text)

    def start_in_background(self, command):
        self.call("Bash", {"command": command, "run_in_background": True})
        self.details_of_last_call()

    def details_of_last_call(self):
        """An object for a success and a string for an error. Only the client's event stream has it."""
        line, deadline = "", time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            line += self.printed.readline()
            if not line.endswith("\n"):
                time.sleep(0.01)
            elif self.waiting_for in line and '"tool_use_result"' in line:
                return json.loads(line)["tool_use_result"]
            else:
                line = ""
        raise SetupError("claude printed no result for its last call")


class Codex(Session):
    program = "codex"
    words = [*CODEX_FLAGS, "exec", "go"]
    variables = CODEX_VARIABLES

    def start_in_background(self, command):
        self.call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 500})

    def run(self, command):
        wait = {"yield_time_ms": 30000}
        text = self.call("exec_command", {"cmd": command, "login": False, **wait})
        output, deadline = "", time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            header, has_output, body = text.partition("Output:\n")
            output += body if has_output else text
            if running := re.search(r"Process running with session ID (\d+)", header):
                text = self.call("write_stdin", {"session_id": int(running[1]), "chars": "", **wait})
            else:
                exited = re.search(r"Process exited with code (-?\d+)", header)
                return Outcome(int(exited[1]) if exited else "stopped", output)
        raise SetupError(f"under codex, {command} did not end")


SESSIONS = {"claude": Claude, "codex": Codex}
