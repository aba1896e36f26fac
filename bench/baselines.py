#!/usr/bin/env python3
"""Set the learned policy beside two baselines on the same holdouts, and print a Markdown table.

One baseline is each enforcer's defaults. The other is a fixed allow-list, the same for every project: the registries
and caches of all common ecosystems, /tmp, git's data folders and listening, under the same guards.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

COMMON_WORK = """npm install x; npx -y x; pnpm add x; yarn add x; bun add x; deno install; pip install x; uv sync;
poetry install; cargo fetch; cargo build; go mod download; go test ./...; golangci-lint run; mvn package; gradle build;
dotnet restore; bundle install; composer install; dart pub get; mix deps.get; swift package resolve; bazel build //...;
ccache gcc a.c; pre-commit run; playwright install; git commit -am x; touch /tmp/x; mktemp; python3 -m http.server 0"""
GRANTS = ("hosts", "writes", "listen", "connect", "sockets", "outside", "forge", "companion")
COLUMNS = ("breaks", "ungranted", "credentials", "unknown", "outside")


def sandcast(binary: Path, home: Path, *words: str) -> str:
    registries = ["--registry", "npm=npm-registry.example", "--registry", "yarn=yarn-registry.example"]
    argv = [str(binary), *words, "--all-projects", "--home", str(home), *registries]
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    return subprocess.run(argv, env=env, capture_output=True, text=True, check=True).stdout


def write_fixed_list(binary: Path, scratch: Path, platform: str) -> Path:
    """The knowledge files say what that work needs, so the list is as good as sandcast could make it."""
    log = scratch / platform / ".claude/projects/all/all.jsonl"
    log.parent.mkdir(parents=True)
    call = {"type": "tool_use", "id": "all", "name": "Bash", "input": {"command": COMMON_WORK}}
    record = {
        "type": "assistant",
        "cwd": "/home/dev/project",
        "timestamp": "2026-01-01",
        "message": {"content": [call]},
    }
    log.write_text(json.dumps(record) + "\n")
    policy = scratch / f"{platform}.toml"
    policy.write_text(sandcast(binary, scratch / platform, "export", "--target", "sandcast", "--platform", platform))
    return policy


def tally(report: dict[str, Any]) -> Counter[str]:
    grants = sum(len(report["policy"][kind]) for kind in GRANTS)
    return Counter({**report["proposed"]["holdout"], **report["proposed"]["causes"], "grants": grants})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("homes", type=Path, nargs="+", help="home folders that hold agent logs and no sandbox config")
    options = parser.parse_args()
    binary = options.binary.resolve()
    names = (
        "Enforcer's defaults",
        "Fixed allow-list",
        "Learned",
        "Learned, with recommended items",
        "The same, with the companion",
    )
    rows: dict[str, list[Counter[str]]] = {name: [] for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        fixed = {platform: write_fixed_list(binary, Path(scratch), platform) for platform in ("linux", "macos")}
        for home in map(Path.resolve, options.homes):
            learned = json.loads(sandcast(binary, home, "predict", "--json"))
            rows[names[0]].append(Counter(learned["today"]["holdout"]))
            rows[names[2]].append(tally(learned))
            for name, words in (
                (names[1], ("--policy", str(fixed[learned["platform"]]))),
                (names[3], ("--accept", "recommended")),
                (names[4], ("--accept", "recommended", "--companion")),
            ):
                rows[name].append(tally(json.loads(sandcast(binary, home, "predict", "--json", *words))))

    calls = sum(sum(counts.values()) for counts in rows[names[0]])
    print(f"{calls} holdout calls in {len(options.homes)} histories\n")
    print("| Policy | " + " | ".join(COLUMNS) + " | grants, mean |\n|---" + "|---:" * (len(COLUMNS) + 1) + "|")
    for name, tallies in rows.items():
        total = sum(tallies, Counter[str]())
        shares = [f"{100 * total[key] / calls:.1f}%" if key in tallies[0] else "" for key in COLUMNS]
        print(f"| {name} | {' | '.join(shares)} | {total['grants'] / len(tallies):.0f} |")


if __name__ == "__main__":
    main()
