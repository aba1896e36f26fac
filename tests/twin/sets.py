"""Reads sets/SET/PROJECT.txt, which has one step a line.

COMMAND                    the agent runs it, and it is measured
! COMMAND                  the user runs it in both copies, with no sandbox; a difference is a harm of apply itself
& PORT COMMAND             the agent starts a server in a background call; after `!&` it is the user's
@before COMMAND            the user has run it before applying
@allow ID                  the user allows this after applying
@random-git BRANCHES N     N seeded git commands, over `ordinary` branches or those where `guarded` files differ
# TEXT                     a comment
"""

import random
import re
from pathlib import Path

import random_git
from session import SetupError

SETS = Path(__file__).parent / "sets"
SET_UP = ("@before ", "@allow ")
RANDOM_GIT = re.compile(rf"@random-git ({'|'.join(random_git.BRANCHES)}) (\d+)")


def read(file):
    lines = [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]
    for number, line in enumerate(lines, 1):
        if line.startswith("@") and not line.startswith(SET_UP) and not RANDOM_GIT.fullmatch(line):
            raise SetupError(f"{file}:{number}: write `@random-git ordinary N` or `@random-git guarded N`")
    return [line for line in lines if line and not line.startswith("#")]


def values(lines, directive):
    return [line.removeprefix(f"{directive} ") for line in lines if line.startswith(f"{directive} ")]


def steps(lines, seed, run_plain):
    """Yields each step once the one before has run, since a random git command depends on the repository's state."""
    for position, line in enumerate(lines):
        if directive := RANDOM_GIT.fullmatch(line):
            chance = random.Random(f"{seed}:{position}")
            yield from random_git.sequence(chance, directive[1], int(directive[2]), run_plain)
        elif not line.startswith(SET_UP):
            yield line
