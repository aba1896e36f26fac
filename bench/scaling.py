#!/usr/bin/env python3
"""Time sandcast on an input and on one ten times its size, and print a Markdown table.

Exits 1 if ten times the input takes more than 11 times as long, or the page more than 3 times a plain forecast. Use an
optimised build.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from commands import command
from run import HERE, Bench

LIMIT = 11
PAGE_LIMIT = 3
FILES_PER_PACKAGE = 20


def repository(home: Path, name: str) -> Path:
    project = home / name
    project.mkdir(parents=True, exist_ok=True)
    for words in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *words], cwd=project, env={"HOME": str(home), "PATH": "/usr/bin:/bin"}, check=True)
    return project


def log_work(home: Path, project: Path, calls: int) -> None:
    """Gives each agent a session with that many calls."""
    rng, name = random.Random(project.name), project.name
    claude: list[dict[str, object]] = []
    codex: list[dict[str, object]] = [{"type": "session_meta", "payload": {"id": name, "cwd": str(project)}}]
    for number in range(calls):
        text, call = command(rng, str(project)) if number else "git add -A", f"{name}-{number}"
        time = f"2026-03-01T{10 + number // 60 % 10}:{number % 60:02}:00.000Z"
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": text}}
        message = {"content": [use]}
        claude.append(
            {"timestamp": time, "type": "assistant", "sessionId": name, "cwd": str(project), "message": message}
        )
        item = {
            "type": "function_call",
            "name": "exec_command",
            "call_id": call,
            "arguments": json.dumps({"cmd": text}),
        }
        codex.append({"timestamp": time, "type": "response_item", "payload": item})
    for file, records in (
        (f".claude/projects/{name}/s.jsonl", claude),
        (f".codex/sessions/rollout-{name}.jsonl", codex),
    ):
        (home / file).parent.mkdir(parents=True, exist_ok=True)
        (home / file).write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


def packages(home: Path, count: int) -> list[str]:
    """A monorepo, in which each package has tracked sources and an ignored .env."""
    for number in range(count):
        package = home / f"app/packages/p{number}"
        package.mkdir(parents=True)
        (package / ".env").write_text("TOKEN=dummy\n")
        for file in range(FILES_PER_PACKAGE):
            (package / f"f{file}.js").touch()
    (home / "app/.gitignore").write_text(".env\n")
    log_work(home, repository(home, "app"), 1)
    return ["--project", str(home / "app")]


def deny_read_entries(home: Path, count: int) -> list[str]:
    """In the home and in the project. Some exist, and some have a wildcard."""
    project = repository(home, "app")
    log_work(home, project, 100)
    forms = ("~/vault/{}", "./private/{}.key", "~/teams/{}/keys", "./data/{}/*.pem", "./**/{}.secret")
    entries = [forms[number % len(forms)].format(f"s{number}") for number in range(count)]
    (project / "private").mkdir()
    for entry in entries[1 :: len(forms)]:
        (project / entry).touch()
    (project / "sandcast.toml").write_text(f"version = 1\n\n[policy]\ndeny_read = {json.dumps(entries, indent=2)}\n")
    return ["--project", str(project)]


def allow_rules(home: Path, count: int) -> list[str]:
    """As they pile up from answering "always allow", for both agents."""
    project = repository(home, "app")
    log_work(home, project, 100)
    forms = ("Bash(npm run task{}:*)", "Bash(./tool{} --check)", "WebFetch(domain:h{}.example)", "Edit(~/out/{}/**)")
    rules = [forms[number % len(forms)].format(number) for number in range(count)]
    (home / ".claude/settings.json").write_text(
        json.dumps({"sandbox": {"enabled": True}, "permissions": {"allow": rules}})
    )
    (home / ".codex/rules").mkdir()
    lines = (f'prefix_rule(pattern=["tool{number}", "run"], decision="allow")\n' for number in range(count))
    (home / ".codex/rules/default.rules").write_text("".join(lines))
    return ["--project", str(project)]


def projects(home: Path, count: int) -> list[str]:
    for number in range(count):
        log_work(home, repository(home, f"src/app{number}"), 20)
    return ["--all-projects"]


# What grows, its smaller size, and the commands that are timed.
SERIES: list[tuple[Callable[[Path, int], list[str]], int, list[str]]] = [
    (packages, 120, ["predict", "apply --dry-run --trust-project"]),
    (deny_read_entries, 500, ["predict"]),
    (allow_rules, 500, ["audit"]),
    (projects, 50, ["predict"]),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, nargs="?", default=HERE.parent / "build/sandcast")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print("| Measure | Smaller | Larger | Ratio | Holds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        bench = Bench(options.binary.resolve(), Path(scratch))

        def compare(name: str, commands: list[list[str]], limit: int) -> bool:
            small, large = (run.seconds for run in bench.side_by_side(commands, options.rounds))
            holds = large / small <= limit
            print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.1f} | {'yes' if holds else 'NO'} |")
            return holds

        results = []
        for lay_out, size, subcommands in SERIES:
            homes = {count: Path(scratch, f"{lay_out.__name__}-{count}") for count in (size, 10 * size)}
            places = [[*lay_out(home, count), "--home", str(home)] for count, home in homes.items()]
            for words in map(str.split, subcommands):
                name = f"`{words[0]}`, {size:,} and {10 * size:,} {lay_out.__name__.replace('_', ' ')}"
                results.append(compare(name, [[bench.binary, *words, *place] for place in places], LIMIT))
        plain = [bench.binary, "predict", *places[1]]
        results.append(compare("the larger of those, and its `--html`", [plain, [*plain, "--html", "-"]], PAGE_LIMIT))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
