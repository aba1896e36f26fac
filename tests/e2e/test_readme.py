"""The README's commands work, in its order, and its sample output is the demo's."""

import os
import pty
import re
import shutil
import subprocess

from clients import why_no_sandbox
from harness import BUILD, ROOT, ScratchHome

README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


class Readme(ScratchHome):
    def shell(self, line, cwd):
        """Runs a line at a terminal whose user agrees to apply and undo, and to nothing else."""
        keyboard, terminal = pty.openpty()
        streams = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        shown = b""
        with subprocess.Popen(["sh", "-c", line], cwd=cwd, env=self.env, **streams) as process:
            while chunk := process.stdout.read1():
                shown += chunk
                if re.search(rb"\[[^\n\]]*/[^\n\]]*\] $", shown):
                    question = shown.splitlines()[-1]
                    os.write(keyboard, b"y\n" if re.match(rb"Apply|Allow|Undo", question) else b"\n")
        os.close(keyboard)
        os.close(terminal)
        self.assertEqual(process.returncode, 0, f"{line}\n{shown.decode()}")
        return shown.decode()

    def test_the_commands_work_and_the_output_is_real(self):
        if reason := why_no_sandbox():
            self.skipTest(reason)
        setup, use = (block.splitlines() for block in blocks("sh"))
        demo, demo_apply, test, install = setup
        checkout = self.scratch / "checkout"
        checkout.mkdir()
        (checkout / "build").symlink_to(BUILD)
        shutil.copytree(ROOT / "demo", checkout / "demo")
        self.env.update(SANDCAST_BUILD=str(BUILD), SANDCAST_DEMO_DIR=str(self.scratch / "demo"))

        self.assertIn("and --companion", self.shell(demo, checkout))
        screen = self.shell(demo_apply, checkout)
        for line in blocks("text")[0].splitlines():
            self.assertIn(line, screen)
        self.shell("demo/run --reset", checkout)
        # Running the test command from a test would never end; CI calls it.
        self.assertIn(f"step {test.split()[0]}\n", (ROOT / ".ci/run").read_text())
        self.shell(install, checkout)

        sample = self.scratch / "demo/home"
        self.env.update(HOME=str(sample), PATH=f"{self.home}/.local/bin:{self.env['PATH']}")
        settings = sample / "storefront/.claude/settings.local.json"
        for line in use:
            if line.startswith("sandcast allow"):
                before_allow = settings.read_text()
            self.assertTrue(self.shell(line, sample / "storefront").strip(), line)
            if line.startswith("sandcast allow"):
                self.assertIn("api.example", settings.read_text())
        self.assertEqual(settings.read_text(), before_allow)
