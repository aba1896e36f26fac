"""Each way of installing gives a sandcast that works away from the checkout, with its manual and completions."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import unittest
from pathlib import Path

from harness import BINARY, BUILD, ROOT, ScratchHome

CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
SYSTEM_RUNTIME = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
MANUAL = [
    "share/man/man1/sandcast.1",
    "share/bash-completion/completions/sandcast",
    "share/zsh/site-functions/_sandcast",
    "share/fish/vendor_completions.d/sandcast.fish",
]


def needs(program):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


class Shell(ScratchHome):
    def output(self, *argv, cwd=None, env=None):
        done = subprocess.run(
            list(map(str, argv)), cwd=cwd or self.project, env=env or self.env, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout


@unittest.skipIf(CACHE["SANDCAST_SANITIZE"], "a sanitizer build is not for shipping")
class Packages(Shell):
    def assert_forecasts(self, *sandcast):
        for session in ("first", "second"):
            self.log_session(session, ["cargo add serde", "ls", "cargo test", "git status", "cargo build"])
        report = json.loads(self.output(*sandcast, "predict", "--json"))
        self.assertEqual(report["history"]["calls"], 10)
        # Only the compiled-in knowledge knows this host, and only the compiled-in rules this guard.
        self.assertIn("index.crates.io", [rule["target"] for rule in report["policy"]["hosts"]])
        self.assertIn(str(self.path("~/.ssh")), [rule["target"] for rule in report["policy"]["deny_read"]])

    def assert_has_manual(self, prefix):
        for name in MANUAL:
            self.assertIn("predict", (prefix / name).read_text(), name)

    def assert_carries_its_libraries(self, prefix):
        notices = prefix / "share/doc/sandcast/third-party"
        self.assertIn("Permission is hereby granted", (notices / "tree-sitter/LICENSE").read_text())
        if sys.platform == "darwin":
            loaded = re.findall(r"\t(\S+)", self.output("otool", "-L", prefix / "bin/sandcast"))
            self.assertEqual([name for name in loaded if not name.startswith(("/usr/lib/", "/System/", "@"))], [])
            return
        loaded = dict(re.findall(r"(\S+) => (/\S+)", self.output("ldd", prefix / "bin/sandcast")))
        carried = {name: Path(place).resolve() for name, place in loaded.items() if not SYSTEM_RUNTIME.match(name)}
        self.assertTrue(any(name.startswith("libsimdjson") for name in carried), loaded)
        for name, place in carried.items():
            self.assertEqual(place.parent, prefix / "lib/sandcast", name)
            stem = re.match("[a-z]+", name).group()
            self.assertTrue(list(notices.glob(f"{stem}*/copyright")), f"no notice for {name}")

    def cpack(self, generator, pattern):
        self.output("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.scratch / "out")
        (package,) = (self.scratch / "out").glob(pattern)
        return package

    @needs("dpkg-shlibdeps")
    def test_deb(self):
        package = self.cpack("DEB", "*.deb")
        self.output("dpkg-deb", "--extract", package, self.scratch / "root")
        prefix = self.scratch / "root/usr"
        self.assert_forecasts(prefix / "bin/sandcast")
        self.assert_has_manual(prefix)
        self.assertFalse((prefix / "lib").exists())
        depends = self.output("dpkg-deb", "--field", package, "Depends")
        linked = re.findall(r"NEEDED\s+(lib[a-z]+)", self.output("objdump", "-p", prefix / "bin/sandcast"))
        self.assertIn("libsimdjson", linked)
        for library in set(linked) - {"libm"}:
            self.assertIn(library, depends)

    def test_tarball(self):
        self.output("tar", "-xzf", self.cpack("TGZ", "*.tar.gz"), "-C", self.scratch)
        (prefix,) = self.scratch.glob("sandcast-*")
        self.assert_forecasts(prefix / "bin/sandcast")
        self.assert_has_manual(prefix)
        self.assert_carries_its_libraries(prefix)

    @needs("npx")
    def test_npm_tarball(self):
        self.output("cmake", f"-DBUILD={BUILD}", f"-DOUTPUT={self.scratch}", "-P", ROOT / "cmake/packaging/Npm.cmake")
        (package,) = self.scratch.glob("sandcast-*.tgz")
        with tarfile.open(package) as archive:
            self.assertNotIn("scripts", json.load(archive.extractfile("package/package.json")))
        self.assert_forecasts("npx", "--offline", "--yes", f"--package={package}", "sandcast")
        (prefix,) = self.home.glob(".npm/_npx/*/node_modules/sandcast")
        self.assert_carries_its_libraries(prefix)

    @unittest.skipIf(CACHE["CCACHE"].endswith("NOTFOUND"), "without ccache this would compile everything again")
    def test_build_from_a_git_url(self):
        # A copy, so that work which is not committed yet is what gets tested.
        origin, clone, prefix = (self.scratch / name for name in ("origin", "clone", "prefix"))
        shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".git", "build", "build-*", BUILD.name))
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Copy"]):
            self.output("git", *words, cwd=origin)
        self.output("git", "clone", "-q", origin.as_uri(), clone)

        # The same flags, relative paths and environment as the build under test, so that ccache has every object.
        build = clone / (BUILD.relative_to(ROOT) if ROOT in BUILD.parents else "build")
        shared = ("CMAKE_BUILD_TYPE", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS")
        shared += ("CMAKE_EXE_LINKER_FLAGS", "SANDCAST_WERROR", "SANDCAST_DOWNLOADS")
        options = ["-G", CACHE["CMAKE_GENERATOR"], "-DSANDCAST_TESTS=OFF", *(f"-D{key}={CACHE[key]}" for key in shared)]
        self.output("cmake", "-S", clone, "-B", build, *options, env=os.environ)
        self.output("cmake", "--build", build, "--parallel", 2, env=os.environ)
        self.output("cmake", "--install", build, "--prefix", prefix)
        shutil.rmtree(clone)
        shutil.rmtree(origin)

        self.assert_forecasts(prefix / "bin/sandcast")
        installed = {str(file.relative_to(prefix)) for file in prefix.rglob("*") if file.is_file()}
        self.assertEqual(installed, {"bin/sandcast", "share/doc/sandcast/copyright", *MANUAL})


class Manual(Shell):
    def generated(self, kind, name):
        return self.write(f"~/generated/{name}", self.sandcast("--generate", kind).stdout)

    def assert_completes(self, complete):
        self.write("sub/file", "")
        self.write("subway.txt", "")
        self.assertEqual(complete("sandcast aud"), ["audit"])
        self.assertEqual(complete("sandcast audit --scen"), ["--scenario"])
        self.assertEqual(complete("sandcast audit --scenario unt"), ["untrusted"])
        self.assertEqual(complete("sandcast --platform ma"), ["macos"])
        self.assertEqual([word.rstrip("/") for word in complete("sandcast check --project su")], ["sub"])
        self.assertEqual(complete("sandcast predict --history subw"), ["subway.txt"])
        self.assertNotIn("--scenario", complete("sandcast check --scen"))

    @needs("mandoc")
    def test_man_page_has_every_command_and_option_of_help(self):
        page = self.generated("man", "sandcast.1")
        lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning", page], capture_output=True, text=True).stdout
        self.assertEqual([line for line in lint.splitlines() if "date" not in line], [])
        shown = re.sub(".\b", "", self.output("mandoc", "-Tascii", page))
        commands = re.findall(r"^  ([a-z]+)  ", self.sandcast("--help").stdout.split("Examples:")[0], re.MULTILINE)
        self.assertIn("audit", commands)
        for command in commands:
            self.assertIn(f"sandcast {command} [OPTIONS]", shown)
            for option in re.findall(r"^  (--[a-z-]+)", self.sandcast(command, "--help").stdout, re.MULTILINE):
                self.assertIn(option, shown)

    def test_bash(self):
        script = self.generated("bash", "sandcast")
        drive = '. "$0"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _sandcast; echo "${COMPREPLY[@]}"'
        self.assert_completes(lambda line: self.output("bash", "-c", drive, script, line).split())

    @needs("fish")
    def test_fish(self):
        script = self.generated("fish", "sandcast.fish")
        # fish completes only for a command that exists.
        env = {**self.env, "PATH": f"{BINARY.parent}:{self.env['PATH']}"}

        def complete(line):
            offered = self.output("fish", "--no-config", "-c", f"source {script}; complete -C '{line}'", env=env)
            return [row.split("\t")[0] for row in offered.splitlines()]

        self.assert_completes(complete)

    @needs("zsh")
    def test_zsh(self):
        folder = self.generated("zsh", "_sandcast").parent
        # zsh completes only in its line editor: type the line and a tab at a terminal, then have it shown.
        self.write(
            "~/.zshrc",
            f"fpath=({folder} $fpath); autoload -U compinit; compinit -u\n"
            "show() { print -r -- \"<<$BUFFER>>\"; }; zle -N show; bindkey '^T' show; PS1='ready> '\n",
        )
        drive = (
            "zmodload zsh/zpty; zpty z zsh -di; zpty -r z seen '*ready> *';"
            "zpty -n -w z $1$'\\t\\C-t'; zpty -r z seen '*<<*>>*'; zpty -d z; print -r -- $seen"
        )

        def complete(line):
            seen = self.output("zsh", "-fc", drive, "zsh", line, env={**self.env, "TERM": "vt100"})
            return [re.search("<<(.*)>>", seen).group(1).split()[-1].rstrip("=")]

        self.assert_completes(complete)

    def test_an_unknown_kind_is_refused(self):
        self.assertIn("man, bash, zsh or fish", self.sandcast("--generate", "csh", status=2).stderr)
