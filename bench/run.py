#!/usr/bin/env python3
"""Measure sandcast beside rg, jq and node on synthetic histories of 100 MB and 1 GB, and print a Markdown table.

Runs take turns, so that a busy machine slows both sides of a ratio; each figure is a median, on a warm cache.
Exits 1 if a target is missed. Use an optimised build.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from generate import BYTES_PER_CALL

HERE = Path(__file__).resolve().parent
INSPECTED = "npm install && git commit -am wip && curl -s https://api.example/v1 | jq ."
# Only the commands, with none of sandcast's analysis.
JQ_FILTER = """
if .type == "assistant" then .message.content[]? | select(.type == "tool_use" and .name == "Bash") | .input.command
elif .payload.name? == "exec_command" then .payload.arguments | fromjson | .cmd else empty end"""


@dataclass
class Run:
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary = str(binary)
        self.scratch = scratch
        self.env = {"HOME": str(scratch), "PATH": os.environ["PATH"]}
        (scratch / ".npmrc").write_text("registry=https://npm-registry.example/\n")

    def once(self, argv: list[str]) -> Run:
        start = time.perf_counter()
        child = subprocess.Popen(argv, cwd=self.scratch, env=self.env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            sys.exit(f"{' '.join(argv[:3])} failed with status {child.returncode}")
        return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)

    def side_by_side(self, commands: list[list[str]], rounds: int) -> list[Run]:
        """The median time and the highest memory of each command, after one round to warm up."""
        results = [[self.once(argv) for argv in commands] for _ in range(rounds + 1)][1:]
        return [
            Run(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs))
            for runs in zip(*results)
        ]

    def predict(self, home: Path, *more: str) -> list[str]:
        registry = "npm=npm-registry.example"
        return [self.binary, "predict", "--all-projects", "--home", str(home), "--registry", registry, *more]

    def report(self, home: Path, *more: str) -> bytes:
        argv = self.predict(home, "--json", "--calls", *more)
        return subprocess.run(argv, cwd=self.scratch, env=self.env, check=True, stdout=subprocess.PIPE).stdout

    def is_repeatable(self, home: Path) -> bool:
        """Compares thread counts, and two copies whose files have names in opposite orders."""
        logs = logs_in(home)
        reports = {self.report(home, "--threads", threads) for threads in ("1", "2", "7")}
        reordered = set()
        with tempfile.TemporaryDirectory(dir=home.parent) as folder:
            for ordered in (logs, logs[::-1]):
                for place, log in enumerate(ordered):
                    link = Path(folder, f"{place:06}.jsonl")
                    link.unlink(missing_ok=True)
                    link.symlink_to(log)
                reordered.add(self.report(home, "--history", folder))
        return len(reports) == 1 and len(reordered) == 1


def logs_in(home: Path) -> list[str]:
    return sorted(str(log) for log in home.rglob("*.jsonl"))


def history(data: Path, megabytes: int, seed: int) -> Path:
    home = data / f"{megabytes}mb-seed{seed}"
    if not home.exists():
        partial = home.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        # In a process of its own: a child's peak memory starts from that of its parent.
        argv = [str(HERE / "generate.py"), str(partial), "--megabytes", str(megabytes), "--seed", str(seed)]
        subprocess.run([sys.executable, "-B", *argv], check=True, stdout=sys.stderr)
        partial.rename(home)
    return home


Row = tuple[str, str, str, bool]  # measure, target, result, and whether it holds


def against_release(bench: Bench, release: Path, home: Path, rounds: int) -> Row:
    ours, theirs = bench.side_by_side([bench.predict(home), [str(release), *bench.predict(home)[1:]]], rounds)
    faster = theirs.seconds / ours.seconds
    result = f"{faster:.1f} times ({ours.seconds:.2f} s, {theirs.seconds:.2f} s)"
    return ("the larger history, against the release", "2.2 times as fast", result, faster >= 2.2)


def measure(bench: Bench, small: Path, large: Path, megabytes: int, rounds: int) -> list[Row]:
    search = ["rg", "-c", "--hidden", "--no-ignore", "tool_use", str(large)]
    ours, rg, tenth = bench.side_by_side([bench.predict(large), search, bench.predict(small)], rounds)
    jq = bench.once(["jq", "-r", JQ_FILTER, *logs_in(large)])
    inspect, node = bench.side_by_side([[bench.binary, "inspect", "--", INSPECTED], ["node", "-e", "0"]], 3 * rounds)
    repeatable = bench.is_repeatable(small)
    calls, written = json.loads(bench.report(large))["history"]["calls"], megabytes * 1_000_000 // BYTES_PER_CALL
    if abs(calls - written) > 1:
        sys.exit(f"sandcast read {calls} of {written} calls, so its time means nothing")

    slower, faster = ours.seconds / rg.seconds, jq.seconds / ours.seconds
    longer, bigger = ours.seconds / tenth.seconds, ours.megabytes / tenth.megabytes
    name = f"`predict --all-projects`, {megabytes:,} MB"
    return [
        (name, "within 4 times `rg -c`", f"{slower:.1f} times ({ours.seconds:.2f} s, {rg.seconds:.2f} s)", slower <= 4),
        (name, "15 times faster than `jq`", f"{faster:.1f} times ({jq.seconds:.1f} s)", faster >= 15),
        ("peak memory", "128 MB", f"{ours.megabytes:.0f} MB", ours.megabytes <= 128),
        ("time at ten times the size", "at most 11 times", f"{longer:.1f} times", longer <= 11),
        ("memory at ten times the size", "at most 11 times", f"{bigger:.1f} times", bigger <= 11),
        (
            "`inspect` of one command",
            "faster than `node -e 0`",
            f"{inspect.seconds * 1000:.0f} ms against {node.seconds * 1000:.0f} ms",
            inspect.seconds < node.seconds,
        ),
        (
            "output for any thread count and file order",
            "byte-identical",
            "same" if repeatable else "differs",
            repeatable,
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, nargs="?", default=HERE.parent / "build/sandcast")
    parser.add_argument("--data", type=Path, default=HERE.parent / "build/bench", help="where histories are kept")
    parser.add_argument("--megabytes", type=int, default=1000, help="the larger history; the smaller is a tenth")
    parser.add_argument("--release", type=Path, help="a build of release a2b8f63, to compare with")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.megabytes < 10 or options.rounds < 1:
        parser.error("--megabytes must be at least 10, and --rounds at least 1")
    missing = [str(tool) for tool in (options.binary.resolve(), "rg", "jq", "node") if not shutil.which(tool)]
    if missing:
        parser.error(f"build or install {', '.join(missing)} first")

    data = options.data.resolve()
    small, large = (history(data, size, options.seed) for size in (options.megabytes // 10, options.megabytes))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.binary.resolve(), Path(scratch))
        rows = measure(bench, small, large, options.megabytes, options.rounds)
        if options.release:
            rows.append(against_release(bench, options.release.resolve(), large, options.rounds))
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, median of {options.rounds}; jq once\n")
    print("| Measure | Target | Result | Holds |\n|---|---|---|---|")
    for name, target, result, holds in rows:
        print(f"| {name} | {target} | {result} | {'yes' if holds else 'NO'} |")
    return 0 if all(row[-1] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
