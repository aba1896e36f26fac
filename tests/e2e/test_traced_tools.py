"""Tests ci/trace.py, and holds knowledge/ to what it saw real tools do (tests/cases/tools.md)."""

import json
import shutil
import subprocess
import sys
import unittest
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from harness import ROOT, ScratchHome

CASES = ROOT / "tests" / "cases" / "tools.jsonl"

# Libraries try these and carry on without them.
OPTIONAL_DAEMONS = ("/dev/log", "/var/run/log", "/var/run/syslog", "/run/uuidd/request")


def overlap(claimed, seen):
    """One path is the other or lies below it. The claimed one may hold wildcards."""
    return all(map(fnmatchcase, PurePosixPath(seen).parts, PurePosixPath(claimed).parts))


def observed(traced):
    """Pairs of a kind of need and its target. Where a tool picks the port or socket itself, any will do."""
    writes = traced.get("writes", []) + traced.get("refused", [])
    pairs = [("host", host) for host in traced["hosts"]]
    pairs += [("write", path) for path in writes if not path.startswith("/tmp/")]
    pairs += [("listen", port if port != "0" else None) for port in traced.get("listens", [])]
    pairs += [("connect", port) for port in traced.get("connects", []) if "listens" not in traced]
    if any(socket.split()[1] not in OPTIONAL_DAEMONS for socket in traced.get("sockets", [])):
        pairs.append(("socket", None))
    return pairs


def stands_for(need, kind, target):
    if (kind, target) == ("connect", "53"):
        return need["kind"] == "host" or need["target"] == "name-server"
    if need["kind"] != kind or target is None:
        return need["kind"] == kind
    return overlap(need["target"], target) if kind == "write" else need["target"] in (target, "0")


def faults(case, needs):
    seen = observed(case["traced"])
    missed = [pair for pair in seen if not any(stands_for(need, *pair) for need in needs)]
    found = [f"missed {kind} {target or ''}".strip() for kind, target in missed]
    # A command that failed, as at its first refused host, shows only some of its needs.
    if case["traced"]["exit"]:
        return found
    hard = [need for need in needs if need["hard"] and need["kind"] in ("host", "write", "listen", "socket")]
    hard = [need for need in hard if not need["target"].startswith(("~/project", "/tmp"))]
    found += [f"claimed {n['kind']} {n['target']}" for n in hard if not any(stands_for(n, *pair) for pair in seen)]
    found += [
        f"host {need['target']} is soft" for need in hard if need["kind"] == "host" and ("host", need["target"]) in seen
    ]
    if "read_only_home" in case and not case.get("masked"):
        said_hard = any(need["target"].startswith("~/") for need in hard)
        if said_hard != bool(case["read_only_home"]["exit"]):
            found.append("its writes are soft" if said_hard else "a write is hard")
    return found


class TracedTools(ScratchHome):
    def inspect(self, case):
        for folder in (self.home, self.project):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        for name in (".cache", ".config", ".local/share", ".local/state"):
            (self.home / name).mkdir(parents=True)
        for name, content in case["files"].items():
            self.write(name, content)
        options = ["--target", "srt", "--platform", "linux", "--registry", "npm=npm-registry.example"]
        answer = self.json("inspect", *options, "--", case["command"])
        for need in answer["needs"]:
            need["target"] = need["target"].replace(str(self.home), "~")
        return answer

    def test_needs_match_the_traces_or_are_unknown(self):
        cases = [json.loads(line) for line in CASES.read_text().splitlines()]
        self.assertGreater(len(cases), 300)
        for case in cases:
            with self.subTest(case["command"]):
                answer = self.inspect(case)
                if answer["unknowns"]:
                    self.assertTrue(case.get("unknown"), answer["unknowns"])
                else:
                    self.assertEqual(faults(case, answer["needs"]), case.get("differs", []))


@unittest.skipUnless(shutil.which("bwrap") and shutil.which("strace"), "ci/trace.py needs bubblewrap and strace")
class Tracer(unittest.TestCase):
    def trace(self, *words):
        return subprocess.run([sys.executable, ROOT / "ci/trace.py", *words], capture_output=True, text=True)

    def test_reports_each_kind_of_need(self):
        command = (
            "curl -s https://a.example; curl -s localhost:7001; cat ~/.netrc; touch /usr/a $TMPDIR/a a; "
            "timeout 0.5 socat TCP-LISTEN:7002 -; socat -u /dev/null UDP-SENDTO:127.0.0.1:7003,bind=:7004; "
            "cd ~/.cache && mkdir made && rm ~/old"
        )
        result = json.loads(self.trace("--setup", "touch ~/old", command).stdout)
        self.assertIn("~/.netrc", result["traced"].pop("reads"))
        expected = {"exit": 0, "hosts": ["a.example"], "connects": ["7001"], "listens": ["7002"]}
        self.assertEqual(result["traced"], {**expected, "refused": ["/usr/a"], "writes": ["~/.cache/made", "~/old"]})
        self.assertEqual(result["read_only_home"]["exit"], 1)

    def test_the_user_database_names_the_scratch_home(self):
        said = json.loads(self.trace("getent passwd $(id -u); false").stdout)["traced"]["said"]
        self.assertEqual(said, "dev:x:1000:1000::/home/dev:/bin/sh")

    def test_a_failed_setup_traces_nothing(self):
        done = self.trace("--setup", "exit 3", "true")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("--setup ended with status 3", done.stderr)
