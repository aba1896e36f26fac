#!/usr/bin/env python3
"""Freezes the binary in $SANDCAST_BUILD as tests/release/NAME. README.md says when and how."""

import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
RELEASES = Path(__file__).resolve().parent
sys.path.insert(0, str(RELEASES.parent / "e2e"))

import interface  # noqa: E402
import snapshots  # noqa: E402
from harness import BINARY  # noqa: E402
from run_support import enter_private_network  # noqa: E402
from script_scenarios import SCRIPTS  # noqa: E402
from stored_scenarios import STORED  # noqa: E402
from workbench import Workbench  # noqa: E402


@contextlib.contextmanager
def fresh_workbench():
    bench = Workbench()
    try:
        bench.setUp()
        yield bench
    finally:
        bench.doCleanups()


def kill_halfway(bench, words, system_call):
    """Kills sandcast at the first such system call after sandcast.toml has come or gone."""
    start = snapshots.snapshot(bench.home)
    had_policy = bench.path("sandcast.toml").exists()
    for nth in itertools.count(1):
        strace = [shutil.which("strace"), "-o", os.devnull, "-e", f"inject=/^{system_call}:signal=KILL:when={nth}"]
        done = subprocess.run([*strace, BINARY, *words], cwd=bench.project, env=bench.env, capture_output=True)
        bench.assertLess(done.returncode, 0, f"it ended before it could be killed: {done.stderr}")
        if bench.path("sandcast.toml").exists() != had_policy:
            return
        snapshots.restore(bench.home, start)


def kill_run(bench):
    command = [BINARY, "run", "--", "sh", "-c", "echo started; sleep 60"]
    with subprocess.Popen(command, cwd=bench.project, env=bench.env, stdout=subprocess.PIPE) as process:
        bench.assertEqual(process.stdout.readline(), b"started\n")
        process.kill()


def hashed_names(bench, states):
    """Finds the hashes of text that holds the home's path, which differ wherever the files are laid out."""
    texts = {str(bench.project)}
    for entries in states:
        texts |= {str(bench.home / name) for name in entries}
        # An acceptance is named after all that follows its first line.
        texts |= {entry.get("text", "").partition("\n")[2] for entry in entries.values()}
    hashed = {snapshots.sha256(text): bench.blank(text) for text in texts if str(bench.home) in text}
    hashes = {}
    for name in (name for entries in states for name in entries):
        for digits in re.findall(r"[0-9a-f]{12,}", name):
            for recipe in ({"of": text, "digits": len(digits)} for h, text in hashed.items() if h.startswith(digits)):
                if recipe not in hashes.values():
                    hashes[f"@HASH{len(hashes) + 1}@"] = recipe
    return hashes


def record_stored(bench, scenario):
    facts = dict(scenario["facts"])
    bench.take(scenario)
    states, made_by = [snapshots.snapshot(bench.home)], ["the user"]

    def keep_state(cause):
        states.append(snapshots.snapshot(bench.home))
        made_by.append(cause)

    for words in scenario.get("applies", []):
        line = f"apply --yes {facts['options']} {words}"
        if scenario.get("kill") == "apply":
            kill_halfway(bench, bench.words(line), "rename")
            line += " (killed)"
        else:
            bench.sandcast(*bench.words(line))
        keep_state(f"sandcast {line}")
    if scenario.get("kill") == "undo":
        kill_halfway(bench, ["undo", "--yes"], "unlink")
        keep_state("sandcast undo --yes (killed)")
    if scenario.get("kill") == "run":
        kill_run(bench)
        keep_state("sandcast run (killed)")
    if "inspect" in scenario:
        facts["knowledge"] = {
            "needs": {command: bench.needs_of(command) for command in scenario["inspect"]},
            "outside": bench.outside_rules(),
        }

    hashes = hashed_names(bench, states)
    layers = [{"made_by": cause, "files": files} for cause, files in zip(made_by, snapshots.pack(states))]
    text = bench.blank(json.dumps({"facts": facts, "history": scenario.get("history", {}), "layers": layers}))
    for placeholder, digits in snapshots.hash_values(hashes, bench.fill).items():
        text = text.replace(digits, placeholder)
    return {"hashes": hashes, **json.loads(text)}


def record_script(bench, script):
    return {**script, "outputs": bench.play(script["steps"])}


def record_options(bench, _):
    return interface.offered_options(bench.help_of)


def as_json(value, indent=""):
    """A value that fits on a line takes one, except for a file's lines."""
    line = json.dumps(value)
    if not isinstance(value, (dict, list)) or (len(indent + line) <= 100 and '\\n", "' not in line):
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + as_json(member, inner) for member in value) + f"\n{indent}]"
    members = (f"{inner}{json.dumps(key)}: {as_json(member, inner)}" for key, member in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def main():
    if len(sys.argv) != 2 or not sys.argv[1].isalnum():
        sys.exit("Usage: SANDCAST_BUILD=FOLDER tests/release/record.py COMMIT")
    folder = RELEASES / sys.argv[1]
    if folder.exists():
        sys.exit(f"{folder}: this release is frozen already. Give the new release's commit.")
    enter_private_network()
    os.umask(0o022)
    jobs = {"options.json": (record_options, None)}
    jobs |= {f"stored/{name}.json": (record_stored, scenario) for name, scenario in STORED.items()}
    jobs |= {f"scripts/{name}.json": (record_script, script) for name, script in SCRIPTS.items()}
    recordings = {}
    for name, (record, scenario) in jobs.items():
        with fresh_workbench() as bench:
            recordings[name] = as_json(record(bench, scenario)) + "\n"
            for place in (bench.scratch.name, str(BINARY.parent)):
                if place in recordings[name]:
                    sys.exit(f"{name}: would name {place}, a folder of this machine. Give it a placeholder.")
    for name, text in recordings.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


if __name__ == "__main__":
    main()
