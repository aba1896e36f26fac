#!/usr/bin/env python3
"""Time sandcast on a project and on one ten times its size, and print a Markdown table.

Exits 1 if ten times the input takes more than 11 times as long. Use an optimised build.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from run import HERE, Bench

LIMIT = 11
FILES_PER_PACKAGE = 20


def monorepo(home: Path, packages: int) -> Path:
    """Each package has tracked sources and an ignored .env. Both agents have worked in it."""
    project = home / "monorepo"
    for number in range(packages):
        package = project / f"packages/p{number}"
        package.mkdir(parents=True)
        (package / ".env").write_text("TOKEN=dummy\n")
        for file in range(FILES_PER_PACKAGE):
            (package / f"f{file}.js").touch()
    (project / ".gitignore").write_text(".env\n")
    for words in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *words], cwd=project, env={"HOME": str(home), "PATH": "/usr/bin:/bin"}, check=True)

    time, command = "2026-03-01T10:00:00.000Z", "git add -A"
    use = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": command}}
    call = {"type": "function_call", "name": "exec_command", "call_id": "c", "arguments": json.dumps({"cmd": command})}
    logs: dict[str, list[dict[str, object]]] = {
        ".claude/projects/p/s.jsonl": [
            {"type": "assistant", "sessionId": "s", "cwd": str(project), "message": {"content": [use]}}
        ],
        ".codex/sessions/rollout-1.jsonl": [
            {"type": "session_meta", "payload": {"id": "s", "cwd": str(project)}},
            {"type": "response_item", "payload": call},
        ],
    }
    for name, records in logs.items():
        (home / name).parent.mkdir(parents=True)
        lines = (json.dumps({"timestamp": time, **record}, separators=(",", ":")) for record in records)
        (home / name).write_text("\n".join(lines) + "\n")
    return project


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, nargs="?", default=HERE.parent / "build/sandcast")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    holds = True
    print("| Measure | 120 packages | 1,200 packages | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        bench = Bench(options.binary.resolve(), Path(scratch))
        projects = [monorepo(Path(scratch, str(size)), size) for size in (120, 1200)]
        for words in (["predict"], ["apply", "--dry-run", "--trust-project"]):
            commands = [[bench.binary, *words, "--project", str(one), "--home", str(one.parent)] for one in projects]
            small, large = (run.seconds for run in bench.side_by_side(commands, options.rounds))
            print(f"| `{words[0]}` | {small:.3f} s | {large:.3f} s | {large / small:.1f} |")
            holds = holds and large / small <= LIMIT
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
