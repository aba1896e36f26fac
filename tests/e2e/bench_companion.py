"""Times the companion beside what it stands in for, against the mock forge. Each fails past its target.

SANDCAST_BUILD=build PYTHONPATH=tests/e2e python3 -m unittest bench_companion
"""

import itertools
import os
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from forge_project import APP, CONSENTS, ForgeProject

ROUNDS = 4
STAMP = "date +at%s%N"
HELPER = "!f() { echo username=x-access-token; echo password=$(gh auth token); }; f"


def gaps_in(text):
    """Milliseconds between the stamps."""
    return [(int(b) - int(a)) / 1e6 for a, b in itertools.pairwise(re.findall(r"at(\d{19})", text))]


class Benchmark(ForgeProject):
    def compare(self, title, ours, theirs, most):
        ours, theirs = statistics.median(ours), statistics.median(theirs)
        print(f"{title}: {ours:.0f} ms against {theirs:.0f} ms, {ours / theirs:.2f} times")
        with self.subTest(title):
            self.assertLessEqual(ours / theirs, most)

    def direct(self, command):
        env = {"GIT_SSL_CAINFO": self.env["SSL_CERT_FILE"], "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
        env["GIT_CONFIG_PARAMETERS"] = f"'credential.helper={HELPER}'"
        done = self.isolated(["bash", "-ec", command], env=env)
        self.assertEqual(done.status, 0, done.stderr)
        return done.stdout

    def test_a_call(self):
        # Both sides allow a host, since Codex starts its proxy for each call only then.
        self.log_session("tuesday", ["curl https://api.example"])
        for client in ("claude", "codex"):
            self.sandcast("apply", "--yes", "--target", client, *CONSENTS, "--accept", "host:api.example")
            alone, beside = [], []
            for _ in range(ROUNDS):
                alone += gaps_in("".join(self.under(client, *[STAMP] * 15)))
                self.grant(client)
                beside += gaps_in("".join(self.under(client, *[STAMP] * 15)))
                self.sandcast("undo", "--yes")
            self.compare(f"a call under {client}", beside, alone, 1.1)

    def test_gh_api(self):
        self.grant("codex")
        loop = f"for n in $(seq 25); do {STAMP}; gh api repos/acme/app >/dev/null || break; done"
        brokered, direct = [], []
        for _ in range(ROUNDS):
            direct += gaps_in(self.direct(loop))
            brokered += gaps_in(self.under("codex", loop)[0])
        self.compare("gh api", brokered, direct, 1.1)

    def peak_megabytes(self, session):
        pattern, peak = f"^{self.home}/.local/state/sandcast/companion/bin/sandcast --companion-process", 0
        while not session.done():
            for pid in subprocess.run(["pgrep", "-f", pattern], capture_output=True, text=True).stdout.split():
                found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
                peak = max(peak, int(found[1]) / 1024 if found else 0)
            time.sleep(0.5)
        return peak

    def test_a_large_push_and_clone(self):
        for part in range(20):
            self.write(f"part-{part}", os.urandom(10_000_000))
        self.commit()
        self.git("repack", "-adq", "--window=0")
        self.grant("claude")  # Codex hands a call back unfinished after 30 seconds
        steps = (
            f"{STAMP}; git push -q origin HEAD:large && {STAMP} && git clone -qnb large https://{APP} copy && {STAMP}"
        )
        times, peak = {"direct": [], "brokered": []}, 0
        for way in ["direct", "brokered"] * 3:
            with ThreadPoolExecutor() as pool:
                session = pool.submit(self.direct if way == "direct" else lambda c: self.under("claude", c)[0], steps)
                peak = max(peak, self.peak_megabytes(session))
            times[way].append(gaps_in(session.result()))
            self.assertEqual(len(times[way][-1]), 2, session.result())
            self.on_forge("branch", "-D", "large")
            self.on_forge("gc", "-q", "--prune=now")
            subprocess.run(["rm", "-rf", self.project / "copy"], check=True)
        for at, title in enumerate(["a push of 200 MB", "its clone"]):
            self.compare(title, *([run[at] for run in times[way]] for way in ("brokered", "direct")), 1.5)
        print(f"the companion's peak memory: {peak:.0f} MB")
        self.assertTrue(0 < peak < 64)
