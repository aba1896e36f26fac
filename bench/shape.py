#!/usr/bin/env python3
"""Set the commands of a generated history beside those of real ones, and print a Markdown table.

The last row says whether the generated commands are as hard as real ones: the time that a forecast takes for each call,
on one thread, once the logs hold nothing but the calls.
"""

from __future__ import annotations

import argparse
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from generate import generate
from run import Bench

SHARES = {
    "several programs": r"&&|\||;",
    "several lines": r"\n",
    "a here-document": r"<<",
    "`$(...)`": r"\$\(",
    "inline code": r"python3? (-c|-? ?<<)|node -e",
}


def write_calls(home: Path, calls: list[dict[str, str]]) -> None:
    """One log for each folder, with a record for each call and nothing else."""
    (home / ".claude/projects/all").mkdir(parents=True)
    logs: dict[str, list[str]] = {}
    for number, call in enumerate(calls):
        use = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {"command": call["command"]}}
        record = {"type": "assistant", "cwd": call["cwd"], "timestamp": call["time"], "message": {"content": [use]}}
        logs.setdefault(call["cwd"], []).append(json.dumps(record) + "\n")
    for number, lines in enumerate(logs.values()):
        (home / f".claude/projects/all/{number}.jsonl").write_text("".join(lines))


def column(bench: Bench, homes: list[Path], bare: Path) -> dict[str, str]:
    calls = [call for home in homes for call in json.loads(bench.report(home))["calls"]]
    commands = [call["command"] for call in calls]
    lengths = [len(command.encode()) for command in commands]
    write_calls(bare, calls)
    (run,) = bench.side_by_side([bench.predict(bare, "--threads", "1")], 3)
    shares = {name: sum(bool(re.search(mark, command)) for command in commands) for name, mark in SHARES.items()}
    return {
        "calls": f"{len(calls):,}",
        "bytes, mean": f"{statistics.mean(lengths):.0f}",
        "bytes, median": f"{statistics.median(lengths):.0f}",
        "bytes, longest": f"{max(lengths):,}",
        **{name: f"{count / len(calls):.0%}" for name, count in {"distinct": len(set(commands)), **shares}.items()},
        "microseconds a call": f"{run.seconds / len(calls) * 1e6:.0f}",
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("homes", type=Path, nargs="+", help="home folders that hold real agent logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        scratch = Path(folder)
        bench = Bench(options.binary.resolve(), scratch)
        generate(scratch / "generated", 500_000_000, seed=1)
        generated = column(bench, [scratch / "generated"], scratch / "generated-calls")
        real = column(bench, [home.resolve() for home in options.homes if home.is_dir()], scratch / "real-calls")
    print("| Commands | Generated | Real |\n|---|---:|---:|")
    for name, value in generated.items():
        print(f"| {name} | {value} | {real[name]} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
