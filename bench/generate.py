#!/usr/bin/env python3
"""Write a synthetic home folder of Claude Code and Codex logs. The same seed and size give the same bytes.

Its shape follows real histories: 26,000 shell calls a gigabyte, half from each agent, in the projects and worktrees of
14 users. 78% of the bytes are Claude Code's, in lines with a median of 1.2 kB and a maximum of 2 MB; half of Codex's
bytes are command output. bench/shape.py sets its commands beside those of real histories.
"""

from __future__ import annotations

import argparse
import json
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from commands import WORDS, command

BYTES_PER_CALL = 38_500
START = datetime(2026, 1, 5, 9)
CLAUDE_SHARE = 0.78
LONGEST_LINE = 2_000_000
HOMES = [f"/Users/dev{number}" for number in range(14)]
# Long text is put in after encoding, already escaped, which makes a gigabyte a matter of seconds.
TEXT = "@TEXT@"

Record = dict[str, object]


def encode(record: Record) -> str:
    return json.dumps(record, separators=(",", ":"))


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.time = START
        self.commands: list[str] = []
        forms = ['\tif err := {}.{}(ctx, "{}"); err != nil {{', "// The {} keeps each {} in order → {}", "{}.{} = {}"]
        source = "\n".join(self.rng.choice(forms).format(*self.rng.choices(WORDS, k=3)) for _ in range(120_000))
        self.source = json.dumps(source, ensure_ascii=False)[1:-1]

    def text(self, median: int, spread: float, longest: int = LONGEST_LINE // 2) -> str:
        """Escaped source code, in whole lines, of a log-normal length."""
        length = min(int(median * self.rng.lognormvariate(0, spread)), longest)
        start = self.source.index("\\n", self.rng.randrange(len(self.source) - longest - 200))
        return self.source[start + 2 : self.source.index("\\n", start + length + 1)]

    def uuid(self) -> str:
        digits = f"{self.rng.getrandbits(128):032x}"
        return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))

    def stamp(self) -> str:
        self.time += timedelta(seconds=self.rng.randint(1, 20))
        return self.time.isoformat() + ".000Z"

    def fails(self) -> bool:
        return self.rng.random() < 0.07

    def project(self) -> str:
        """A few users and projects have most of the sessions, and some sessions are in a worktree."""
        home = HOMES[int(len(HOMES) * self.rng.random() ** 2)]
        root = f"{home}/src/{self.rng.choice(['shop', 'shop', 'shop', 'sync'])}"
        return f"{root}-worktrees/{self.rng.choice(WORDS)}" if self.rng.random() < 0.15 else root

    def command(self, root: str) -> str:
        self.commands.append(command(self.rng, root))
        return self.commands[-1]

    def claude_line(self, session: Record, role: str, block: Record, text: str = "", **more: object) -> str:
        message: Record = {"role": role, "content": [block]}
        if role == "assistant":
            counts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
            usage: Record = {name: self.rng.randrange(90_000) for name in counts}
            usage["cache_creation"] = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
            message.update(id="msg_" + self.uuid(), model="model", type="message", stop_reason=None, usage=usage)
        record = {"parentUuid": self.uuid(), **session, "type": role, "message": message, "uuid": self.uuid()}
        return encode({**record, "timestamp": self.stamp(), **more}).replace(TEXT, text) + "\n"

    def claude_tool(self, session: Record, name: str, given: Record, output: str) -> Iterator[str]:
        call = "toolu_" + self.uuid()[-24:]
        yield self.claude_line(session, "assistant", {"type": "tool_use", "id": call, "name": name, "input": given})
        result: Record = {"tool_use_id": call, "type": "tool_result", "content": TEXT, "is_error": self.fails()}
        yield self.claude_line(session, "user", result, output, toolUseResult={"stdout": TEXT, "stderr": ""})

    def claude_call(self, session: Record) -> Iterator[str]:
        given: Record = {"command": self.command(str(session["cwd"])), "description": "Look at the code"}
        return self.claude_tool(session, "Bash", given, self.text(700, 1.5, 30_000))

    def claude_filler(self, session: Record) -> Iterator[str]:
        draw = self.rng.random()
        if draw < 0.15:
            given: Record = {"file_path": "{}/internal/{}/{}.go".format(session["cwd"], *self.rng.choices(WORDS, k=2))}
            output = self.text(LONGEST_LINE, 0) if draw < 0.0002 else self.text(4500, 1.2)
            yield from self.claude_tool(session, self.rng.choice(["Read", "Read", "Edit"]), given, output)
        elif draw < 0.5:
            yield self.claude_line(session, "assistant", {"type": "text", "text": TEXT}, self.text(500, 1.1))
        elif draw < 0.7:
            # A sub-agent's record lies within its parent's.
            block: Record = {"type": "tool_use", "id": self.uuid(), "name": "Grep", "input": {"pattern": "retry"}}
            inner = json.loads(self.claude_line({}, "assistant", block))
            nested = {"type": "agent_progress", "message": inner, "prompt": TEXT, "agentId": "a1"}
            outer = {"parentUuid": self.uuid(), **session, "type": "progress", "data": nested, "uuid": self.uuid()}
            yield encode({**outer, "timestamp": self.stamp()}).replace(TEXT, self.text(200, 1)) + "\n"
        else:
            data = {"type": "bash_progress", "output": TEXT, "elapsedTimeSeconds": 3}
            record = {"parentUuid": self.uuid(), **session, "type": "progress", "data": data, "uuid": self.uuid()}
            yield encode({**record, "timestamp": self.stamp()}).replace(TEXT, self.text(700, 1.5)) + "\n"

    def codex_line(self, kind: str, payload: Record, text: str = "") -> str:
        return encode({"timestamp": self.stamp(), "type": kind, "payload": payload}).replace(TEXT, text) + "\n"

    def codex_call(self, session: Record) -> Iterator[str]:
        call = "call_" + self.uuid()[-24:]
        given = encode({"cmd": self.command(str(session["cwd"])), "workdir": session["cwd"], "yield_time_ms": 1000})
        yield self.codex_line(
            "response_item", {"type": "function_call", "name": "exec_command", "arguments": given, "call_id": call}
        )
        output = f"Chunk ID: 7c0944\nWall time: 0.1 seconds\nProcess exited with code {self.fails():d}\nOutput:\n{TEXT}"
        result: Record = {"type": "function_call_output", "call_id": call, "output": output}
        yield self.codex_line("response_item", result, self.text(5200, 1.1, 110_000))

    def codex_filler(self, session: Record) -> Iterator[str]:
        if self.rng.random() < 0.5:
            usage = {name: self.rng.randrange(90_000) for name in ("input_tokens", "output_tokens", "total_tokens")}
            info = {"total_token_usage": usage, "last_token_usage": usage, "model_context_window": 258_400}
            yield self.codex_line("event_msg", {"type": "token_count", "info": info})
        else:
            yield self.codex_line("response_item", {"type": "reasoning", "encrypted_content": TEXT}, self.text(900, 1))

    def write_session(self, home: Path, is_claude: bool, calls: int, size: int) -> int:
        """Writes `calls` shell calls, and other records up to about `size` bytes. Gives the bytes written."""
        root, name = self.project(), self.uuid()
        self.time = START + timedelta(minutes=self.rng.randrange(90 * 24 * 60))
        session: Record = {"isSidechain": False, "userType": "external", "cwd": root, "sessionId": name}
        session.update(version="2.1.74", gitBranch="main", slug="quiet-morning")
        if is_claude:
            file = home / ".claude/projects" / root.replace("/", "-") / f"{name}.jsonl"
            call, filler = self.claude_call, self.claude_filler
            opening = self.claude_line(session, "user", {"type": "text", "text": "Synthetic session"})
        else:
            file = home / f".codex/sessions/{self.time:%Y/%m/%d}/rollout-{self.time:%Y-%m-%dT%H-%M-%S}-{name}.jsonl"
            call, filler = self.codex_call, self.codex_filler
            opening = self.codex_line("session_meta", {"id": name, "cwd": root, "cli_version": "0.142.5"})
            mode = self.rng.choice(["workspace-write", "danger-full-access"])
            opening += self.codex_line("turn_context", {"cwd": root, "sandbox_policy": {"type": mode}})
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as log:
            written = log.write(opening.encode())
            for done in range(1, calls + 1):
                written += log.write("".join(call(session)).encode())
                while written < size * done / calls:
                    written += log.write("".join(filler(session)).encode())
        return written


def generate(home: Path, size: int, seed: int) -> list[str]:
    """Gives the commands that it wrote."""
    writer = Writer(seed)
    for is_claude, share in ((True, CLAUDE_SHARE), (False, 1 - CLAUDE_SHARE)):
        calls_left, bytes_left = size // BYTES_PER_CALL // 2, int(size * share)
        while calls_left > 0:
            calls = min(calls_left, 1 + int(writer.rng.lognormvariate(2.6 if is_claude else 3.7, 1.1)))
            bytes_left -= writer.write_session(home, is_claude, calls, bytes_left * calls // calls_left)
            calls_left -= calls
    return writer.commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home", type=Path, help="a new or empty folder")
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.megabytes < 1:
        parser.error("--megabytes must be at least 1")
    if options.home.exists() and (not options.home.is_dir() or any(options.home.iterdir())):
        parser.error(f"{options.home} is not an empty folder; name a new one")
    commands = generate(options.home, options.megabytes * 1_000_000, options.seed)
    print(f"{options.home}: {len(commands):,} shell calls, {len(set(commands)) / len(commands):.0%} distinct")


if __name__ == "__main__":
    main()
