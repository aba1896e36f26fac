"""What is written and forecast for macOS. No Mac is needed: profiles are compared with those in the installed clients.

ci/as-macos runs this file a second time, below a Mac's links into /private.
"""

import os
import re
import unittest

from clients import CLIENTS
from harness import ScratchHome

PACKAGES = CLIENTS.parent
# Codex's profile has these, but its Linux build does not carry the profile: codex-rs/sandboxing/src/seatbelt.rs.
ONLY_IN_CODEX = {"system-fcntl", "fcntl-command"}
HISTORY = ["uv sync", "curl https://api.example/v1", "python3 -m http.server 8000", "curl localhost:5432"]


def symbols_in(profile):
    """Operations, filters and constants: every word that is no string, comment or number."""
    code = re.sub(r'#?"(?:[^"\\]|\\.)*"|;.*', " ", profile)
    return set(re.findall(r"[A-Za-z][\w*-]*", code))


class OnMacos(ScratchHome):
    def setUp(self):
        super().setUp()
        for session in ("one", "two"):
            self.log_session(session, HISTORY)

    def inspect(self, command, target="claude", *words):
        return self.json("inspect", "--platform", "macos", "--target", target, *words, "--", command)

    def exported(self, target, *words):
        return self.json("export", "--platform", "macos", "--target", target, "--accept", "recommended", *words)


class Profiles(OnMacos):
    def profile(self, target, *words):
        files = self.exported(target, *words)["files"]
        return next(file["content"] for file in files if file["path"].endswith(".sb"))

    def shipped_symbols(self):
        gemini = PACKAGES / "@google/gemini-cli/bundle"
        srt = PACKAGES / "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js"
        claude = PACKAGES / "@anthropic-ai/claude-code/bin/claude.exe"
        if not all(place.exists() for place in (gemini, srt, claude)):
            self.skipTest("the clients are not installed; run ci/install-clients")
        symbols = set().union(*(symbols_in(file.read_text()) for file in gemini.glob("*.sb")))
        # The others build their profiles in code, a rule or a filter at a time.
        rule = re.compile(rb"\((?:allow|deny|remote|local|subpath|require-all|require-not|ioctl-command) [ -~]{0,200}")
        for program in (srt, claude):
            for found in rule.findall(program.read_bytes()):
                symbols |= symbols_in(found.decode().split("'")[0].split("`")[0])
        return symbols | set(re.findall(r"'\s*\(([a-z-]+) \"", srt.read_text()))

    def test_every_symbol_is_one_that_a_shipped_profile_uses(self):
        shipped = self.shipped_symbols()
        self.assertNotIn("TIOCSTI", shipped, "older systems do not know that name")
        self.log_session("three", ["nc -U ~/run/a.sock"])
        for target in ("seatbelt", "gemini"):
            ours = symbols_in(self.profile(target, "--accept", "socket:~/run/a.sock"))
            self.assertLessEqual({"ioctl-command", "unix-socket", "regex", "network-bind"}, ours)
            self.assertEqual(ours - shipped - ONLY_IN_CODEX, set(), target)

    def test_folders_can_be_watched_and_the_networks_settings_read(self):
        for service in ("FSEvents", "SystemConfiguration.configd"):
            self.assertIn(f'(global-name "com.apple.{service}")', self.profile("seatbelt"))
        self.assertEqual(self.inspect("fswatch -1 src", "sandcast")["proposed"], "works")
        self.assertEqual(self.inspect("fswatch -1 src")["proposed"], "breaks")


class Forecasts(OnMacos):
    def test_the_keychain_keeps_ghs_login_from_codex(self):
        for session in ("three", "four"):
            self.log_session(session, ["curl https://api.github.com/zen"])
        choice = ("--codex-credentials", "git-hosts")

        def verdict():
            return self.inspect("gh pr view 1", "codex", "--accept", "recommended", *choice)["proposed"]

        self.write("~/.config/gh/hosts.yml", "github.com:\n  user: dev\n")
        self.assertEqual(verdict(), "breaks")
        self.assertIn("keychain-hidden", [gap["code"] for gap in self.exported("codex", *choice)["gaps"]])
        self.write("~/.config/gh/hosts.yml", "github.com:\n  oauth_token: dummy\n")
        self.assertIn(verdict(), ("works", "degrades"))

    def test_claude_code_gives_no_terminal(self):
        command = "python3 -c 'import pty; pty.openpty()'"
        self.assertEqual(
            [self.inspect(command, target)["proposed"] for target in ("claude", "codex")], ["breaks", "works"]
        )

    def test_a_write_wildcard_covers_the_folder_and_not_its_contents(self):
        grants = ["~/out/job-*", "~/logs/job-*/**/*"]
        self.write(".claude/settings.json", {"sandbox": {"enabled": True, "filesystem": {"allowWrite": grants}}})
        commands = ("mkdir ~/out/job-1", "touch ~/out/job-1/a", "touch ~/logs/job-1/a")
        self.assertEqual([self.inspect(command)["today"] for command in commands], ["works", "breaks", "works"])

    def test_both_spellings_of_a_folder_are_one(self):
        real = self.project.resolve()
        self.write(".env.local", "A=1\n")
        self.log_session("three", ["cat .env.local"], cwd=real)
        for words in ([], ["--project", real], ["--home", self.home.resolve()]):
            self.assertEqual(self.json("predict", *words)["history"]["calls"], 2 * len(HISTORY) + 1)
            for file in (".env.local", real / ".env.local", self.project / ".env.local"):
                self.assertEqual(self.inspect(f"cat {file}", "claude", *words)["proposed"], "blocked", file)


@unittest.skipUnless(os.access("/Users", os.W_OK), "needs the /Users of ci/as-macos")
class BelowUsers(Forecasts):
    scratch_parent = "/Users"
