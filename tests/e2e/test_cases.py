"""Checks `inspect` against commands traced under a real sandbox and cases from public bug reports (tests/cases).

Each case is laid out in a scratch home and only analysed, never run.
"""

import json
import shutil
from pathlib import PurePosixPath

from harness import ROOT, ScratchHome

CASES = ROOT / "tests" / "cases"


# What the traces had in every home; see traced.md.
COMMON_FILES = {
    "README.md": "# app\n",
    ".gitignore": ".env\nnode_modules\n",
    ".env": "API_KEY=dummy\n",
    "~/.bashrc": "",
    "~/.ssh/id_ed25519": "dummy\n",
    "~/.aws/credentials": "[default]\n",
    "~/.yarnrc": 'registry "https://yarn-registry.example"\n',
    "~/.condarc": "channel_alias: https://conda-channel.example\n",
    **{f"~/{folder}": {"dir": True} for folder in (".cache", ".config", ".local/bin", ".local/share", ".local/state")},
}

# The traces ran with srt's temp folder present. Whether it is on this machine must not matter.
SRT_TEMP = {"CLAUDE_CODE_TMPDIR": "/tmp"}


def load(name):
    """Cases that start from what a `setup` command left behind cannot be laid out without running it."""
    cases = map(json.loads, (CASES / name).read_text().splitlines())
    return [case for case in cases if "setup" not in case]


class Cases(ScratchHome):
    def lay_out(self, case):
        self.doCleanups()
        self.setUp()
        files = case.get("files", {})
        if ".git" in files or not case.get("git", True):
            shutil.rmtree(self.path(".git"))
        sandbox = {"network": {"allowedDomains": []}, "filesystem": {"allowWrite": [str(self.project), "/tmp"]}}
        sandbox["network"]["deniedDomains"] = sandbox["filesystem"]["denyRead"] = sandbox["filesystem"][
            "denyWrite"
        ] = []
        self.write("~/.srt-settings.json", sandbox)
        for name, content in {**COMMON_FILES, **files}.items():
            if isinstance(content, str):
                self.write(name, content).chmod(0o755 if content.startswith("#!") else 0o644)
            elif "link" in content:
                self.path(name).symlink_to(content["link"].replace("~", str(self.home)))
            else:
                self.path(name).mkdir(parents=True, exist_ok=True)
        if ".git" in files:
            self.write("~/main/.git/worktrees/project/commondir", "../..\n")
        elif case.get("git", True):
            self.git("add", "-A")
            if "remote" in case:
                self.git("remote", "add", "origin", case["remote"])

    def inspect(self, case):
        self.lay_out(case)
        platform = "macos" if case.get("platform") == "macos" else "linux"
        words = ("--target", case.get("target", "srt"), "--platform", platform)
        return self.json("inspect", *words, "--", case["command"], env=SRT_TEMP)

    def stands_for(self, need, kind, label):
        """A path may be narrower than its label, or the folder that holds it unless that is the home or project."""
        if need["kind"] != kind or label is None:
            return need["kind"] == kind
        if kind == "host":
            return need["target"] == label
        claimed, seen = PurePosixPath(need["target"]), PurePosixPath(self.path(label))
        too_wide = (PurePosixPath("/"), self.home, self.project)
        # A trace does not list SQLite's journal, which is gone when the command ends.
        is_journal = claimed == seen.with_name(seen.name + "-journal")
        return claimed.is_relative_to(seen) or is_journal or (claimed == seen.parent and claimed not in too_wide)

    def labels(self, seen):
        labels = [("host", host) for host in seen.get("hosts", [])]
        labels += [("write", path) for path in seen.get("writes", []) + seen.get("guarded_writes", [])]
        labels += [("read", path) for path in seen.get("secret_reads", [])]
        if seen.get("sockets"):
            labels.append(("socket", None))
        if seen.get("listens") or seen.get("connects_local"):
            labels.append(("listen" if seen.get("listens") else "connect", None))
        return labels

    def missing(self, answer, labels):
        return [
            f"missed {kind} {label or ''}".strip()
            for kind, label in labels
            if not any(self.stands_for(need, kind, label) for need in answer["needs"])
        ]

    def invented(self, answer, labels):
        def leaves_sandbox(need):
            places = (self.project, "/tmp", "/dev")
            return need["kind"] == "host" or (
                need["kind"] == "write" and not any(PurePosixPath(need["target"]).is_relative_to(p) for p in places)
            )

        return [
            f"claimed {need['kind']} {need['target']}"
            for need in answer["needs"]
            if need["hard"] and leaves_sandbox(need) and not any(self.stands_for(need, *label) for label in labels)
        ]

    def traced_faults(self, case):
        answer = self.inspect(case)
        labels = self.labels(case["observed"])
        faults = self.missing(answer, labels)
        # The first refused host ends a trace, so there it is only a lower bound.
        if case["verdict"] != "needs_network":
            faults += self.invented(answer, labels)
        right = ("breaks", "blocked") if case["verdict"] in ("breaks", "needs_network") else ("works", "degrades")
        # A masked case exits 0 although its work was lost, so either verdict is fair.
        if answer["today"] not in right and not case.get("note", "").startswith("masked"):
            faults.append(f"said {answer['today']}, was {case['verdict']}")
        return faults

    def reported_faults(self, case):
        return self.missing(self.inspect(case), self.labels(case["expect"]))

    def forecast_faults(self, case):
        answer = self.inspect(case)
        faults = self.missing(answer, self.labels(case["expect"]))
        for kind, label in self.labels(case.get("not_needs", {})):
            claimed = [need["target"] for need in answer["needs"] if need["kind"] == kind]
            unwanted = label if kind == "host" else self.path(label)
            faults += [f"claimed {target}" for target in claimed if PurePosixPath(target).is_relative_to(unwanted)]
        verdict = {"degrades": "works", "blocked": "breaks"}.get(answer["today"], answer["today"])
        return faults + ([f"said {verdict}"] if verdict != (case.get("expect_verdict") or verdict) else [])

    def check(self, cases, faults_of):
        found = {case["id"]: faults_of(case) for case in cases}
        unexpected = {name: faults for name, faults in found.items() if faults}
        self.assertEqual(unexpected, {})

    def test_traced_commands(self):
        cases = load("traced.jsonl")
        self.assertEqual(len(cases), 162)
        self.check(cases, self.traced_faults)

    def test_bug_reports(self):
        cases = load("reports.jsonl")
        self.assertEqual(len(cases), 59)
        self.check(cases, self.reported_faults)

    def test_forecasts_that_were_once_wrong(self):
        cases = load("forecasts.jsonl")
        self.assertEqual(len(cases), 39)
        self.check(cases, self.forecast_faults)

    def test_faulty_user_knowledge_names_file_line_and_remedy(self):
        file = self.write("~/.config/sandcast/knowledge/acme.toml", "format = 1\n[acme]\nbasis = 'documented'\n")
        self.assertEqual(self.json("inspect", "--", "acme")["today"], "works")
        file.write_text(file.read_text() + "needs = ['wirte ~/a']\n")
        refusal = self.sandcast("inspect", "--", "ls", status=2).stderr
        self.assertIn("acme.toml:4", refusal)
        self.assertIn("Start with host, write", refusal)
