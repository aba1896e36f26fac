#!/usr/bin/env python3
"""Set today's verdicts beside what the logs say really happened in an agent's sandbox, and print a Markdown table."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from baselines import sandcast

DENIED, ESCALATED, PASSED = "A sandbox denied it", "The agent asked to run it outside", "It passed in the sandbox"


def outcome_of(call: dict[str, Any]) -> str | None:
    if not call["ran"]:
        return None
    if call["sandbox_denied"]:
        return DENIED
    if call["escalated"]:
        return ESCALATED
    return PASSED if call["sandboxed"] and not call["failed"] else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("homes", type=Path, nargs="+", help="home folders that hold agent logs")
    options = parser.parse_args()
    rows: dict[str, Counter[str]] = {name: Counter() for name in (DENIED, ESCALATED, PASSED)}
    for home in options.homes:
        report = json.loads(sandcast(options.binary.resolve(), home.resolve(), "predict", "--json", "--calls"))
        for call in report["calls"]:
            if outcome := outcome_of(call):
                rows[outcome][call["today"]] += 1

    print("| The log says | Calls | Forecast to fail | Unknown | Forecast to pass |\n|---|---:|---:|---:|---:|")
    for name, verdicts in rows.items():
        calls, failing, unknown = sum(verdicts.values()), verdicts["breaks"] + verdicts["blocked"], verdicts["unknown"]
        print(f"| {name} | {calls:,} | {failing:,} | {unknown:,} | {calls - failing - unknown:,} |")


if __name__ == "__main__":
    main()
