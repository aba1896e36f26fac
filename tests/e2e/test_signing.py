"""Signed commits and tags through the companion, with no key and no agent in the sandbox."""

import subprocess

from served_project import ServedProject, under_both_clients

WHO = "Dev <dev@example.com> 1700000000 +0000"


@under_both_clients
class Signing(ServedProject):
    def outside(self, *words):
        self.require(words[0])
        return subprocess.run(words, env=self.env, capture_output=True, text=True, check=True).stdout

    def use_ssh_key(self):
        self.path("~/.ssh").mkdir()
        self.outside("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(self.path("~/.ssh/id_ed25519")))
        signers = self.write("~/signers", "dev@example.com " + self.path("~/.ssh/id_ed25519.pub").read_text())
        settings = {
            "gpg.format": "ssh",
            "user.signingkey": "~/.ssh/id_ed25519",
            "gpg.ssh.allowedSignersFile": str(signers),
        }
        for key, value in {**settings, "commit.gpgsign": "true", "tag.gpgsign": "true"}.items():
            self.git("config", "--global", key, value)

    def assert_signs(self, client):
        self.branch("side", {"b.txt": "b\n"})
        self.apply(client)
        commands = ["git commit --allow-empty -m one", "git tag -m v1 v1", "git merge --no-edit side"]
        self.assertEqual([self.forecast(client, command)["verdict"] for command in commands], ["works"] * 3)
        self.check(client, *commands, ("cat ~/.ssh/id_ed25519 ~/.gnupg/private-keys-v1.d/*", False, ""))
        self.assertEqual(self.git("log", "--first-parent", "-2", "--format=%G?").split(), ["G", "G"])
        self.git("verify-tag", "v1")

    def both_an_ssh_key_signs(self, client):
        self.use_ssh_key()
        self.assert_signs(client)

    def both_a_gpg_key_signs(self, client):
        self.outside("gpg", "--batch", "--passphrase", "", "--quick-generate-key", "Dev <dev@example.com>", "ed25519")
        self.addCleanup(self.outside, "gpgconf", "--kill", "all")
        self.git("config", "--global", "commit.gpgsign", "true")
        self.git("config", "--global", "tag.gpgsign", "true")
        self.assert_signs(client)

    def both_nothing_else_is_signed(self, client):
        self.use_ssh_key()
        self.apply(client)
        tree = self.git("rev-parse", "HEAD^{tree}").strip()
        commit = f"tree {tree}\\nauthor {WHO}\\ncommitter {WHO}\\n\\ntext"
        asking = "git commit -q --allow-empty -m one; python3 ~/ask.py signing"
        key = "'~/.ssh/id_ed25519'"
        self.check(
            client,
            (f"{asking} {key} '{commit}'", True, "BEGIN SSH SIGNATURE"),
            (f"{asking} {key} 'a login challenge'", True, "only a commit or tag"),
            (f"{asking} {key} '{commit.replace(tree, 40 * '1')}'", True, "only a commit or tag"),
            (f"{asking} ~/.ssh/other '{commit}'", True, "only the key in git's config"),
            (f"python3 ~/ask.py signing {key} '{commit}'", True, "does not commit or tag"),
        )

    def test_a_signing_program_that_commands_can_write_is_not_run(self):
        self.use_ssh_key()
        program = self.write("sign", "#!/bin/sh\ntouch ~/ran\n")
        program.chmod(0o755)
        self.git("config", "gpg.ssh.program", str(program))
        self.apply("claude")
        self.check("claude", ("git commit --allow-empty -m one", False, "lies where commands can write"))
        self.assertFalse(self.path("~/ran").exists())

    def test_it_is_offered_only_to_those_who_sign_and_replaces_the_exclusion(self):
        self.apply("claude")
        self.assertNotIn("signing", self.path("sandcast.toml").read_text())
        self.sandcast("undo", "--yes")
        self.use_ssh_key()
        self.sandcast("apply", "--yes", "--target", "claude", "--accept", "outside:git commit *")
        self.assertEqual(self.forecast("claude", "git commit -m x")["verdict"], "outside")
        self.apply("claude")
        self.assertEqual(self.forecast("claude", "git commit -m x")["verdict"], "works")

    def test_under_run(self):
        self.use_ssh_key()
        self.apply("run")
        self.sandcast("run", "--", "git", "commit", "--allow-empty", "-m", "one")
        self.assertEqual(self.git("log", "-1", "--format=%G?"), "G\n")
