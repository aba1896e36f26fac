"""`sandcast run` as a job of an interactive shell. Every step waits for what the terminal shows, never for a time."""

import fcntl
import os
import pty
import re
import select
import termios

from harness import BUILD
from run_support import PATIENCE, Sandboxed, wait_until

CTRL_C, CTRL_Z = "\x03", "\x1a"
# What is typed is echoed, so a command's own words are spelt in a way that its output is not.
READY = "echo re''ady"


class OnATerminal(Sandboxed):
    def launcher(self):
        return f"{self.binary} run --"

    def setUp(self):
        super().setUp()
        self.terminal, theirs = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.env.update(PS1="prompt> ", TERM="dumb", RUN=self.launcher(), HISTFILE="")
        self.popen(
            ["bash", "--norc", "--noediting", "-ib"],
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)
        self.shown = ""
        self.expect("prompt> ")

    def expect(self, pattern):
        """Returns all that was shown up to the match."""
        while not (found := re.search(pattern, self.shown, re.DOTALL)):
            self.assertTrue(select.select([self.terminal], [], [], PATIENCE)[0], f"no {pattern!r} in {self.shown!r}")
            self.shown += os.read(self.terminal, 4096).decode()
        before, self.shown = self.shown[: found.end()], self.shown[found.end() :]
        return before

    def type(self, keys, pattern):
        os.write(self.terminal, keys.encode())
        return self.expect(pattern)

    def assert_status(self, status):
        self.assertIn(f"status={status};", self.type('echo "status=$?;"\n', r"status=\d+;.*prompt> "))


class JobControl:
    def test_ctrl_z_suspends_the_job_and_fg_resumes_it(self):
        for rest in ("", " | cat"):
            with self.subTest(rest):
                self.type(f'$RUN sh -c "{READY}; read a; echo got-\\$a"{rest}\n', "ready")
                self.type(CTRL_Z, "Stopped.*prompt> ")
                self.type("fg\n", r"\$RUN")
                self.type("line\n", "got-line.*prompt> ")

    def test_an_editor_that_suspends_itself_gives_the_prompt_back(self):
        self.write("editor", "kill -TSTP 0; echo resumed")
        for line in ("$RUN sh editor", "sh -c '$RUN sh editor; true'"):
            with self.subTest(line):
                self.assertNotIn("resumed", self.type(line + "\n", "Stopped.*prompt> "))
                self.type("fg\n", "resumed.*prompt> ")

    def test_a_background_job_waits_for_the_terminal(self):
        self.type("PS1=inner: $RUN sh -i &\n", "Stopped")
        self.type("fg\n", r"\ninner:")
        self.type("exit 7\n", "prompt> ")
        self.assert_status(7)

    def test_a_pipeline_that_stopped_for_input_several_times_goes_on_with_one_fg(self):
        self.type("$RUN sed -u s/^/got-/ | cat &\n", "Stopped")
        for _ in range(3):
            self.type("bg\n", "Stopped")
        self.type("fg\n", r"fg\s+\$RUN")
        self.type("line\n", "got-line")
        self.assertNotIn("Stopped", self.type("\x04", "prompt> "))

    def test_ctrl_c_ends_a_loop(self):
        self.write("slow", "echo ready; exec sleep 600")
        loop = "for n in 1 2; do $RUN sh slow; touch went-on; done"
        for line in (loop, f"bash -c '{loop}'"):
            with self.subTest(line):
                self.type(line + "\n", "ready")
                self.type(CTRL_C, "prompt> |ready")
                self.assertFalse(self.path("went-on").exists())
                self.assert_status(130)
                self.assertEqual(sorted(os.listdir(self.project)), [".git", "slow"])


class SupervisorOfMacOs(JobControl, OnATerminal):
    """Run on Linux, with no sandbox: see tests/sandbox/process_group_test.cpp."""

    def launcher(self):
        driver = f"{BUILD}/tests/test_sandbox --no-skip --quiet '--test-case=supervise*'"
        return "sh " + str(self.write("~/launch", f"""COMMAND=$(printf '%s\\n' "$@") exec {driver}"""))


class LinuxSandbox(JobControl, OnATerminal):
    def test_guards_are_watched_during_a_suspension(self):
        ticking = "trap '' TSTP; echo >> ticks; echo ready; while [ ! -e end ]; do echo >> ticks; sleep 0.01; done"
        self.write("stubborn", f"({ticking}) & wait; ! echo >> .git/config")
        self.type("$RUN sh stubborn\n", "ready")
        self.type(CTRL_Z, "Stopped.*prompt> ")
        self.outside("git config user.name Other")
        wait_until(lambda: len(set(self.outside("wc -l < ticks; sleep 0.5; wc -l < ticks").split())) == 1)
        self.write("end", "")
        self.type("fg\n", r"\./\.git/config was replaced.*prompt> ")
        self.assert_status(0)

    def test_the_terminal_works_but_takes_no_typing(self):
        program = """if True:
            import fcntl, os, signal, termios, time
            signal.signal(signal.SIGINT, lambda *_: os._exit(42))
            try:
                fcntl.ioctl(0, termios.TIOCSTI, b"x")
            except PermissionError:
                print("refused", os.ttyname(0), os.isatty(os.openpty()[0]), flush=True)
                print("got-" + open("/dev/tty").readline(), flush=True)
            while True:
                time.sleep(0.05)"""
        self.type(f"$RUN python3 -S {self.write('program', program).name}\n", "refused /dev/console True")
        self.type("line\n", "got-line")
        self.type(CTRL_C, "prompt> ")
        self.assert_status(42)
