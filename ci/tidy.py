#!/usr/bin/env python3
"""Run clang-tidy on C++ sources, skipping any whose text, headers and checks passed before."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sandcast-build" / "tidy"
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


@cache
def included_by(file: Path) -> list[Path]:
    folders = (ROOT / "src", ROOT / "tests", file.parent)
    return [f / name for name in INCLUDE.findall(file.read_text()) for f in folders if (f / name).is_file()]


def is_batch(file: Path) -> bool:
    """A unity build's generated file, which includes the real ones."""
    return file.name.startswith("unity_")


def fingerprint(source: Path, version: bytes) -> str:
    seen, waiting = {ROOT / ".clang-tidy"}, [source]
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting += included_by(file)
    contents = sorted(file.read_bytes() for file in seen if not is_batch(file))
    return hashlib.sha256(version + b"".join(contents)).hexdigest()


def tidy(source: Path, build: Path, version: bytes) -> bool:
    stamp = PASSED / fingerprint(source, version)
    if stamp.exists():
        return True
    quiet = [
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        # The build's options are GCC's.
        "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Qunused-arguments",
        "--extra-arg=-fno-caret-diagnostics",
    ]
    done = subprocess.run(["clang-tidy", "-p", build, *quiet, source], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; by default all C++ that is built")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    wanted = [path.resolve() for path in options.paths] or [ROOT / name for name in ("src", "tests", "bench")]
    built = {Path(row["file"]) for row in json.loads((options.build / "compile_commands.json").read_text())}
    parts = {file: included_by(file) if is_batch(file) else [file] for file in built}
    sources = [file for file in built if any(part.is_relative_to(path) for part in parts[file] for path in wanted)]
    sources.sort(key=lambda file: -len(parts[file]))
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda source: tidy(source, options.build, version), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} translation units clean")
    return int(not results or not all(results))


if __name__ == "__main__":
    sys.exit(main())
