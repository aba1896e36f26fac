"""A project with hooks, editor settings and a .env, and the companion applied, for the tests of its services."""

from clients import ClientTest

CONSENTS = ["--auto-allow", "--trust-project", "--open-network"]
HOOK = "#!/bin/sh\necho checked\n"
# Asks the companion for a service as a shim would, but with any words. It is run as: python3 ask.py SERVICE WORD...
ASK = """import os, socket, subprocess, sys
subprocess.run([os.path.expanduser("~/.local/state/sandcast/companion/bin/sandcast"), "--shim", "enter", "-"])
ticket = os.environ.get("CODEX_TOOL_CALL_ID") or os.environ["SANDCAST_CALL"]
words = [word.replace("\\\\n", "\\n").encode() for word in (sys.argv[1], ticket, *sys.argv[2:])]
link = socket.create_connection(("127.0.0.1", 61983))
link.sendall(b"".join(b"%04x%s" % (len(word) + 4, word) for word in words) + b"0000")
print(link.makefile().read())
"""


class ServedProject(ClientTest):
    def setUp(self):
        super().setUp()
        self.write(".githooks/pre-commit", HOOK).chmod(0o755)
        self.write(".vscode/settings.json", '{ "tabs": 2 }\n')
        self.write(".mcp.json", '{ "mcpServers": {} }\n')
        self.write(".gitignore", ".env\n.worktrees\nsandcast.toml\n")
        self.write(".env", "TOKEN=hidden-value\n")
        self.write("a.txt", "one\n")
        self.write("~/ask.py", ASK)
        self.git("config", "core.hooksPath", ".githooks")
        self.commit("start")
        self.log_session("monday", ["git add -A && git commit -m first"])

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-q", "--no-verify", "--allow-empty", "-m", message)

    def branch(self, name, files):
        """A branch off main with these files changed, or removed for None."""
        self.git("checkout", "-qb", name, "main")
        for file, content in files.items():
            self.path(file).unlink() if content is None else self.write(file, content)
        self.commit(name)
        self.git("checkout", "-q", "main")

    def apply(self, client, *words, allow=()):
        target = "sandcast" if client == "run" else client
        self.sandcast("apply", "--yes", "--companion", "--target", target, *CONSENTS, *words)
        if allow:
            self.sandcast("allow", "--yes", *allow)

    def session(self, client, *commands, **options):
        """A command in a list runs in the background, until the others are over. Those print their exit status last."""
        calls, options = [], {"timeout": 60, **options}
        for command in commands:
            lasting = f"{{ {command[0]}; }} & until [ -e over ]; do sleep 0.1; done"
            if isinstance(command, str):
                calls.append(f'({command})\necho "status $?"')
            elif client == "claude":
                calls.append(("Bash", {"command": lasting, "run_in_background": True}))
            else:
                calls.append({"cmd": lasting, "yield_time_ms": 500})
        if not all(isinstance(command, str) for command in commands):
            calls.append("touch over")
        run = (
            self.claude(calls, "--allowedTools", "Bash", **options)
            if client == "claude"
            else self.codex(calls, **options)
        )
        del run.results[len(commands) :]
        return run

    def check(self, client, *steps, **options):
        """A step is a command that succeeds, or (command, whether it does, what it prints), or a background call."""
        steps = [(step, True, "") if isinstance(step, str) else step for step in steps]
        run = self.session(client, *(step if isinstance(step, list) else step[0] for step in steps), **options)
        for step, result in zip(steps, run.results, strict=True):
            if isinstance(step, tuple):
                with self.subTest(client=client, command=step[0]):
                    self.assertIn(step[2], result)
                    self.assertEqual("status 0" in result, step[1], result)
        return run

    def forecast(self, client, command):
        return self.json("inspect", "--target", client, "--", command)["targets"][0]["today"]


def under_both_clients(tests):
    """Turns each method `both_NAME(self, client)` into one test for each client."""
    for name, method in list(vars(tests).items()):
        for client in ("claude", "codex") if name.startswith("both_") else ():
            setattr(tests, f"test_{name[5:]}_under_{client}", lambda self, m=method, c=client: m(self, c))
    return tests
