"""A project whose remote is the mock forge, with the user logged in to it, for the tests of the companion."""

import json
import os
import shutil

import mock_forge
from clients import CLIENTS, ClientTest
from harness import BINARY
from mock_forge import CLONE_TOKEN, ENTERPRISE, TOKEN

GH = CLIENTS.parents[1] / "gh" / "bin" / "gh"
APP = "github.com/acme/app"
CONSENTS = ["--auto-allow", "--trust-project", "--open-network"]
EVERYDAY = ("read", "push", "pr", "issue", "comment", "ci")


class ForgeProject(ClientTest):
    def setUp(self):
        super().setUp()
        if not GH.exists():
            self.skipTest("gh is not installed; run ci/install-clients with micromamba on the PATH")
        self.forge = self.scratch / "forge"
        mock_forge.prepare(self.forge)
        self.env.update(
            PATH=f"{GH.parent}:/usr/bin:/bin:{os.environ['PATH']}", SSL_CERT_FILE=str(self.forge / "ca.pem")
        )
        login = f"    users:\n        dev:\n            oauth_token: {TOKEN}\n    user: dev\n    oauth_token: {TOKEN}\n"
        self.write("~/.config/gh/hosts.yml", f"github.com:\n{login}{ENTERPRISE}:\n{login}")
        self.write("~/.config/gh/config.yml", 'version: "1"\naliases:\n    prs: pr list\n')
        self.git("pull", "-q", str(self.forge / "acme/app.git"), "main")
        self.git("remote", "add", "origin", f"https://{APP}.git")
        self.git("update-ref", "refs/remotes/origin/main", "HEAD")
        self.git("checkout", "-qb", "topic")
        self.write("web/index.html", "hello\n")
        self.commit()
        self.log_session("monday", ["git add -A && git commit -m first"])

    def tearDown(self):
        """Whatever a test did, no login reached a request's body, another host or sandcast's own files."""
        for request in self.requests():
            self.assertFalse(request["token_in_body"], request)
            self.assertFalse(request["login"] and request["host"] == mock_forge.STORAGE, request)
        for file in self.path("~/.local/state/sandcast").rglob("*"):
            if file.is_file() and not file.is_symlink() and file.name != "lock":
                self.assertNotIn(TOKEN.encode(), file.read_bytes(), file)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "step")

    def use_ssh(self):
        """Makes the remote one over SSH, by an alias in the user's own config."""
        if not mock_forge.SSHD or os.geteuid() != 0:
            self.skipTest("needs sshd, and root to start it")
        for name in ("id", "host_key"):
            mock_forge.quietly("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.forge / name)
        self.path("~/.ssh").mkdir()
        shutil.move(self.forge / "id", self.path("~/.ssh/id"))
        self.write("~/.ssh/known_hosts", "* " + (self.forge / "host_key.pub").read_text())
        # ssh takes the home from the system's list of users, so it is told where this one's files are.
        config = self.write(
            "~/.ssh/config",
            f"Host work\nHostName github.com\nHost *\nUser root\nPort {mock_forge.SSH_PORT}\nIdentitiesOnly yes\n"
            f"IdentityFile {self.home}/.ssh/id\nUserKnownHostsFile {self.home}/.ssh/known_hosts\n",
        )
        self.git("config", "--global", "core.sshCommand", f"ssh -F {config}")
        self.git("remote", "set-url", "origin", "work:acme/app.git")

    def grant(self, client, *verbs, words=()):
        """A verb alone is one on the project's own repository."""
        ids = [f"forge:{verb}" if "/" in verb else f"forge:{APP}:{verb}" for verb in verbs or EVERYDAY]
        accepted = [word for id_ in ids for word in ("--accept", id_)]
        target = "sandcast" if client == "run" else client
        return self.sandcast("apply", "--yes", "--companion", "--target", target, *CONSENTS, *accepted, *words)

    def under(self, client, *commands, **options):
        """What each command printed, and then a line with its exit status."""
        calls = [f'{command}\necho "status $?"' for command in commands]
        if client == "claude":
            results = self.claude(calls, "--allowedTools", "Bash", **options).results
        elif client == "codex":
            results = self.codex(calls, **options).results
        else:
            each = 'for call; do "$0" run -- bash -c "$call" 2>&1; printf "\\0"; done'
            results = self.isolated(["bash", "-c", each, BINARY, *calls], **options).stdout.split("\0")[:-1]
        for result in results:
            self.assertNotIn(TOKEN, result)
            self.assertNotIn(CLONE_TOKEN, result)
        return results

    def check(self, client, expected, status=0, **options):
        """Each command must print its text, and succeed or, with a `status` of None, fail."""
        for (command, text), result in zip(expected.items(), self.under(client, *expected, **options), strict=True):
            with self.subTest(client=client, command=command):
                self.assertIn(text, result)
                self.assertEqual("status 0" in result, status == 0, result)

    def requests(self):
        log = self.forge and self.forge / "requests.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log and log.exists() else []

    def changes(self):
        """What the forge was asked to change through its API."""
        found = []
        for request in self.requests():
            is_change = request["method"] not in ("GET", "HEAD") and request["host"].startswith(("api.", "uploads."))
            found += request.get("mutations", [f"{request['method']} {request['path']}"] * is_change)
        return found

    def on_forge(self, *words, repository="acme/app"):
        return self.git("--git-dir", str(self.forge / f"{repository}.git"), *words).strip()

    def branches(self):
        return self.on_forge("for-each-ref", "--format=%(refname:short)").split()
