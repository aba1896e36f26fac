#!/usr/bin/env python3
"""Compares the shell layer's words with `shfmt --to-json`, over every command in a folder of agent logs.

Commands are only parsed, never run. Exits 1 if the two differ on a command that shfmt accepts.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(os.environ.get("SANDCAST_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
DUMP = BUILD / "tests/oracle/shell_dump"
EXPANSION = "\x01"


def dump(mode, commands, **options):
    text = "".join(command + "\0" for command in commands).encode(errors="replace")
    done = subprocess.run([DUMP, mode], input=text, stdout=subprocess.PIPE, check=True, **options)
    return [json.loads(line) for line in done.stdout.splitlines()]


def commands_in(value):
    """Every string under a `command` or `cmd` key, in JSON nested in strings and in Codex's scripts too."""
    if isinstance(value, list):
        for item in value:
            yield from commands_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("command", "cmd") and isinstance(item, str):
                yield item
            elif key == "command" and isinstance(item, list) and len(item) == 3 and item[1] in ("-c", "-lc"):
                yield item[2]
            elif key in ("arguments", "input") and isinstance(item, str):
                for literal in re.findall(r'\b(?:cmd|command)"?\s*:\s*("(?:[^"\\]|\\.)*")', item):
                    yield from decoded(literal)
            else:
                yield from commands_in(item)


def decoded(text):
    try:
        yield json.loads(text)
    except ValueError:
        return


def read_logs(folder):
    found = set()
    for path in folder.rglob("*.json*"):
        if path.suffix not in (".json", ".jsonl") or not path.is_file():
            continue
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        for record in text.split("\n") if path.suffix == ".jsonl" else [text]:
            found.update(commands_in(list(decoded(record))))
    return sorted(command for command in found if command.strip() and "\0" not in command)


def word_of(node, escapable="."):
    """Quotes removed. `escapable` matches what a backslash protects, or is None where nothing is."""
    text = ""
    for part in (node or {}).get("Parts", []):
        value = part.get("Value", "")
        if part["Type"] == "Lit":
            text += re.sub(rf"\\\n|\\({escapable})", lambda m: m[1] or "", value) if escapable else value
        elif part["Type"] == "SglQuoted":
            text += value.encode().decode("unicode_escape").encode("latin-1").decode() if part.get("Dollar") else value
        elif part["Type"] == "DblQuoted":
            text += word_of(part, r'[$`"\\]')
        elif part["Type"] == "ExtGlob":
            text += "?*+@!"[part["Op"] - 122] + EXPANSION
        else:
            text += EXPANSION
    return text


def assignment_of(node):
    name = node.get("Name", {}).get("Value", "")
    values = [element.get("Value") for element in node.get("Array", {}).get("Elems", [])] or [node.get("Value")]
    return name + ("" if node.get("Naked") else "=") + "".join(map(word_of, values))


def redirect_of(node, source):
    operator = source[node["OpPos"]["Offset"] :][:3]
    if not operator.startswith(b"<<") or operator == b"<<<":
        return ">" + word_of(node["Word"])
    quoted = any(part["Type"] != "Lit" or "\\" in part["Value"] for part in node["Word"]["Parts"])
    body = word_of(node.get("Hdoc"), None if quoted else r"[$`\\]")
    return ">" + (re.sub(r"(?m)^\t+", "", body) if operator == b"<<-" else body)


def simple_commands(node, source):
    if isinstance(node, list):
        for item in node:
            yield from simple_commands(item, source)
    elif isinstance(node, dict):
        command = node.get("Cmd", {})
        words = []
        if command.get("Type") == "CallExpr":
            words = [*map(assignment_of, command.get("Assigns", [])), *map(word_of, command.get("Args", []))]
        elif command.get("Type") == "DeclClause":
            words = [command["Variant"]["Value"], *map(assignment_of, command.get("Args", []))]
        words += [redirect_of(redirect, source) for redirect in node.get("Redirs", [])]
        if words:
            yield words
        for value in node.values():
            yield from simple_commands(value, source)


def shfmt_words(command):
    """None if shfmt refuses the command."""
    source = command.replace("\r\n", "\n").encode(errors="replace")
    done = subprocess.run(["shfmt", "-ln=bash", "--to-json"], input=source, capture_output=True, check=False)
    return None if done.returncode else sorted(simple_commands(json.loads(done.stdout), source))


def compare(commands):
    """The commands that differ, those that shfmt refuses, and those of the latter that we read without doubt."""
    differing, refused, undoubted = [], [], []
    with ThreadPoolExecutor(2) as pool:
        for command, ours, theirs in zip(
            commands, dump("words", commands), pool.map(shfmt_words, commands), strict=True
        ):
            if theirs is None:
                refused.append(command)
                undoubted += [] if ours["doubt"] else [command]
            elif ours["doubt"] or sorted(ours["commands"]) != theirs:
                differing.append((command, ours, theirs))
    return differing, refused, undoubted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder with .json and .jsonl logs below it")
    parser.add_argument("--time", action="store_true", help="instead, print the CPU seconds for 25,000 of the commands")
    arguments = parser.parse_args()
    commands = read_logs(arguments.logs)
    if not commands:
        parser.error(f"no commands in {arguments.logs}; name a folder that holds agent logs")
    if arguments.time:
        print(dump("time", [commands[i * 7919 % len(commands)] for i in range(25_000)])[0])
        return 0
    differing, refused, undoubted = compare(commands)
    for command, ours, theirs in differing:
        print(f"differs: {command[:300]!a}\n  doubt: {ours['doubt']!a}")
        print(f"  ours only:  {[words for words in ours['commands'] if words not in theirs]!a:.400}")
        print(f"  shfmt only: {[words for words in theirs if words not in ours['commands']]!a:.400}")
    for command in undoubted:
        print(f"only shfmt refuses: {command[:300]!a}")
    print(f"{len(commands)} distinct commands: {len(differing)} differ; shfmt refuses {len(refused)}, ", end="")
    print(f"of which {len(refused) - len(undoubted)} are doubtful here too")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main())
