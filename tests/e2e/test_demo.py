"""demo/run and the benchmark's generator, with the real binary."""

import json
import os
import subprocess
import sys
import unittest

from harness import BUILD, ROOT, ScratchHome


class Demo(ScratchHome):
    def demo(self, *words, status=0, folder="demo"):
        env = {**self.env, "SANDCAST_BUILD": str(BUILD), "SANDCAST_DEMO_DIR": str(self.scratch / folder)}
        env["CODEX_HOME"] = "/nonexistent"  # must not reach sandcast
        done = subprocess.run([str(ROOT / "demo/run"), *words], env=env, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def test_every_sample_call_is_read_and_the_proposal_helps(self):
        done = self.demo("predict", "--json", "--calls", "--accept", "recommended")
        report = json.loads(done.stdout)
        marks = [line[:2] for line in (ROOT / "demo/week.txt").read_text().splitlines()]
        self.assertIn("Sample data", done.stderr)
        self.assertEqual(report["history"]["calls"], sum(mark in ("$ ", "? ", "x ") for mark in marks))
        self.assertEqual(report["history"]["not_run"], marks.count("x "))
        self.assertEqual({call["agent"] for call in report["calls"]}, {"claude", "codex"})
        self.assertLess(report["proposed"]["holdout"]["breaks"], report["today"]["holdout"]["breaks"])

    def test_the_home_lasts_until_it_is_reset(self):
        self.demo("--help")
        note = self.scratch / "demo/home/note"
        note.touch()
        self.demo("--help")
        self.assertTrue(note.exists())
        self.demo("--reset", "--help")
        self.assertFalse(note.exists())

    def test_a_folder_with_other_files_is_refused(self):
        self.assertIn("holds other files", self.demo("--reset", folder=".", status=2).stderr)
        self.assertTrue(self.project.is_dir())


@unittest.skipUnless(os.access("/Users", os.W_OK), "needs the /Users of ci/as-macos")
class DemoBelowUsers(Demo):
    scratch_parent = "/Users"


class Generator(ScratchHome):
    def generate(self, name):
        home = self.scratch / name
        argv = [sys.executable, "-B", str(ROOT / "bench/generate.py"), str(home), "--megabytes", "4"]
        subprocess.run(argv, check=True, capture_output=True)
        return {log.relative_to(home): log.read_bytes() for log in home.rglob("*.jsonl")}

    def test_a_seed_gives_one_history_which_reads_in_full(self):
        self.assertTrue(self.generate("first") == self.generate("second"))
        history = self.json("predict", "--all-projects", "--home", self.scratch / "first")["history"]
        self.assertEqual((history["calls"], history["skipped_lines"]), (102, 0))
