"""What a script does with a release: each command, with inputs that fill every list and optional key of its JSON."""

import json

from stored_scenarios import CLAUDE, HISTORY, NPMRC, POLICY, POLICY_FILES, TRUST_POLICY

TARGETS = ("claude", "codex", "srt", "gemini", "nono", "docker", "openhands", "seatbelt", "sandcast")


def call(words, status=0, **more):
    return {"sandcast": words, "status": status, **more}


def ask(command, words="", status=0, **more):
    return call(f"{command} --json {words}".strip(), status, json=command, **more)


def audit(words="", status=0):
    """With the home named from outside, this machine's container and sockets do not count."""
    return ask("audit", f"--home @HOME@ {words}", status, env={"HOME": "@HOME@/.."})


def run_with_log(words, status=0):
    return call(f"run --log @HOME@/log.json {words}", status, json="run --log", json_file="~/log.json")


def log_lines(*records):
    return "".join(json.dumps({"timestamp": "2026-02-01T00:00:00.000Z", **record}) + "\n" for record in records)


WORK = [
    *("curl https://api.example/", "curl https://paste.example/", "curl https://listed.example/", "npm install"),
    *("cargo fetch", "gh pr view 1", "git push origin main", "python3 -m http.server 8123", "ls"),
]
NEWEST_WORK = [
    *("curl https://new.example/", "cat ~/.ssh/id_ed25519", "touch ~/elsewhere/a", "gh issue view 2"),
    *("frobnicate", "gh pr view 1"),
]
CODEX_LOG = log_lines(
    {"type": "session_meta", "payload": {"id": "codex-one", "cwd": "@HOME@/project"}},
    {
        "type": "response_item",
        "payload": {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "ls"}', "call_id": "one"},
    },
    {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "one", "output": "a"}},
)
BROKEN_LINE = '{"type": "response_item", "payload": {"type": "function_call", \n'
BUSY_PROJECT = {
    "write": {
        **POLICY_FILES,
        "~/.npmrc": NPMRC,
        "~/.ssh/id_ed25519": "dummy\n",
        "~/.codex/sessions/2026/02/01/rollout-one.jsonl": CODEX_LOG + BROKEN_LINE + CODEX_LOG.splitlines(True)[-1],
    },
    "history": {"one": WORK, "two": WORK, "three": [*WORK, *NEWEST_WORK]},
}

LOOSE_SETTINGS = {
    "permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash(python3 *)", "WebFetch"]},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]},
    "enabledPlugins": {"helper@market": True},
    "enableAllProjectMcpServers": True,
    "env": {"GH_TOKEN": "dummy-token-of-some-length"},
    "sandbox": {
        "enabled": True,
        "enabeld": True,
        "enableWeakerNestedSandbox": True,
        "excludedCommands": ["docker *", "gh pr view *"],
        "filesystem": {"allowWrite": ["~"]},
        "network": {"allowedDomains": ["*.wide.example", "github.com", "idle.example"]},
    },
}
LOOSE_CONTAINER = {
    "image": "dev",
    "runArgs": ["--privileged", "--network=host"],
    "mounts": [
        "source=/var/run/docker.sock,target=/var/run/docker.sock,type=bind",
        "source=${localEnv:HOME}/.aws,target=/root/.aws,type=bind",
        "source=/srv/data,target=/data,type=bind",
    ],
}
OLD_CODEX = {"PATH": "@HOME@/old-codex"}
SHARED = ".claude/settings.json"
BROKEN_EXPECTATIONS = """\
version = 1
[policy]
writes = ["~"]
[expect]
works = ["curl https://unlisted.example/", "frobnicate"]
blocked = ["ls"]
"""

SCRIPTS = {
    "usage": {
        "steps": [
            call("--version"),
            call("--help"),
            call("-h"),
            call("help apply"),
            *(call(f"--generate {kind}") for kind in ("man", "bash", "zsh", "fish")),
            call("--generate no-such-kind", 2),
            call("no-such-command", 2),
            call("predict --no-such-option", 2),
            call("predict --target no-such-target", 2),
            call("predict", 2),
            call("inspect", 2),
            call("undo --yes", 2),
            call("check", 2),
            call("verify --with srt", 2),
            call("run", 125),
            call("run --policy missing.toml -- cat", 125),
            {"history": {"one": ["ls"]}},
            call(""),
            call("--home @HOME@ explain"),
            call("predict --since no-such-time", 2),
            call("apply", 2),
            call("apply --yes --accept host:never-seen.example", 2),
            {"write": {"sandcast.toml": "version = 1\nmisspelt = true\n"}},
            call("check", 2),
        ]
    },
    "forecast": {
        "steps": [
            BUSY_PROJECT,
            ask("predict"),
            call(f"apply --yes --target sandcast {TRUST_POLICY}"),
            ask("predict", "--calls --accept host:api.example --since 2026-01-01 --threads 1"),
            ask(
                "predict", "--platform macos --target codex --strict --project @HOME@/project --registry npm=n.example"
            ),
            ask("predict", "--all-projects --target srt --history @HOME@/.claude"),
            ask("predict", "--policy sandcast.toml --html forecast.html"),
            ask("explain", "--accept host:api.example"),
            ask("explain", "host:listed.example"),
            ask("inspect", "-- 'curl https://new.example/; cat ~/.ssh/id_ed25519; frobnicate; cargo fetch'"),
            ask("inspect", "-- 'python3 -m http.server 8123; curl localhost:9000; curl --unix-socket ~/a.sock a'"),
            ask("inspect", "-- gh run view 1"),
            ask("inspect", "-- frobnicate"),
            ask("inspect", "-- ls"),
        ]
    },
    "export": {
        "steps": [
            BUSY_PROJECT,
            *(ask("export", f"--target {target} --accept recommended") for target in TARGETS),
            call("export --target docker --image dev --gvisor"),
            call("export --target srt --scope project --output exported"),
            call("export --target srt --scope project --output exported --accept recommended", 2),
            call("export --target srt --scope project --output exported --accept recommended --force"),
        ]
    },
    "apply": {
        "steps": [
            {
                "write": {
                    **POLICY_FILES,
                    CLAUDE: "{}\n",
                    "~/.claude/settings.json": json.dumps(
                        {"sandbox": {"network": {"allowedDomains": ["paste.example"]}}}
                    ),
                    "~/old-codex/codex": "#!/bin/sh\n",
                },
                "history": HISTORY,
            },
            ask("apply", "--yes --accept host:learned.example"),
            ask("apply", "--dry-run"),
            ask("undo", "--yes"),
            call("apply --yes --trust-policy 0000000000000000", 2),
            ask("apply", "--dry-run --target codex --accept recommended"),
            ask("apply", "--dry-run --target codex --accept recommended --open-network", env=OLD_CODEX),
            ask("apply", f"--yes {TRUST_POLICY} --accept host:learned.example"),
            ask("apply", "--dry-run --since 2027-01-01"),
            ask("apply", "--yes --since 2027-01-01 --prune"),
            ask("undo", "--dry-run"),
            {"write": {CLAUDE: '{"model": "opus"}\n'}},
            call("undo --yes", 2),
            ask("undo", "--yes --force"),
            {"write": {"~/.listed.lock": "filled by a tool\n"}, "append": {".git/info/exclude": "/mine\n"}},
            ask("undo", "--yes --keep-edited"),
        ]
    },
    "audit": {
        "steps": [
            audit(),
            audit("--fail-on high", 1),
            call("apply --yes --target claude"),
            audit("--scenario daily --fail-on high"),
            {"write": {CLAUDE: json.dumps({"sandbox": LOOSE_SETTINGS["sandbox"]})}},
            audit("--fail-on medium", 1),
            {
                "write": {
                    CLAUDE: json.dumps(LOOSE_SETTINGS),
                    ".mcp.json": json.dumps({"mcpServers": {"notes": {"command": "notes"}}}),
                    ".devcontainer.json": json.dumps(LOOSE_CONTAINER),
                    "compose.yml": "services: [\n",
                    "~/.aws/credentials": "[production]\naws_secret_access_key = dummy\n",
                    "~/.codex/config.toml": "broken = [\n",
                },
                "history": {"one": ["cat ~/.aws/credentials", "echo x >> ~/.bashrc"]},
            },
            *(audit(f"--full --scenario {name}", 1) for name in ("daily", "unattended", "untrusted", "production")),
        ]
    },
    "check": {
        "steps": [
            {"write": POLICY_FILES},
            ask("check", "--target claude"),
            call(f"apply --yes --target claude --scope project {TRUST_POLICY}"),
            {"git": "add -A"},
            {"git": "commit -qm policy"},
            ask("check", "--staged --against HEAD --fail-on-added"),
            call("check --against no-such-ref", 2),
            {"write": {"sandcast.toml": POLICY.replace("listen = [3000]", "listen = [3000, 3001]")}},
            ask("check", "--against HEAD --platform linux"),
            call("check --against HEAD --fail-on-added --format markdown", 1),
            {
                "write": {
                    "sandcast.toml": BROKEN_EXPECTATIONS,
                    SHARED: json.dumps(LOOSE_SETTINGS),
                    ".codex/config.toml": 'sandbox_mode = "danger-full-access"\n',
                    ".srt-settings.json": "{",
                }
            },
            call("check --format json", 1, json="check"),
            call("check --format sarif", 1, json="check --format sarif"),
        ]
    },
    "verify": {
        "needs_sandbox": True,
        "steps": [
            {"write": {"~/.ssh/id_ed25519": "dummy\n"}, "history": {"one": ["curl https://api.example/"]}},
            call("apply --yes --accept host:api.example"),
            ask("verify", "--all"),
            {"write": {CLAUDE: '{"sandbox": {"enabled": true}}\n'}},
            ask("verify", "--with builtin", 1),
        ],
    },
    "run": {
        "needs_sandbox": True,
        "steps": [
            {"write": {"ci.toml": "version = 1\n", "old.txt": "old\n"}},
            call("run --offline --max-memory 4G --max-cpu 60 -- sh -c 'exit 7'", 7),
            call("run -- no-such-program", 127),
            call("run -- ./old.txt", 126),
            call("run -- sh -c 'kill -TERM $$'", 143),
            run_with_log("--policy ci.toml -- git ls-remote https://unlisted.example/a", 128),
            run_with_log("--ephemeral -- sh -c 'echo a > new.txt; echo a > old.txt'"),
            {"git": "add old.txt"},
            run_with_log("--keep @HOME@/kept -- git rm -qf old.txt"),
        ],
    },
}
