"""What a user does with a release, so that it stores each of its formats."""

from snapshots import sha256

POLICY = """\
# Ours: ask the platform team before you widen this.
version = 1

[policy]
# Ours: staging only.
hosts = [
  "db.example:8443",
  "listed.example",  # Ours: the staging server
]
writes = [
  # Ours: shared with the nightly build.
  "~/.cache/listed",
  { path = "~/.listed.lock", file = true },
]
listen = [3000]
connect = [5432]
sockets = ["~/.listed/control.sock"]
outside = [
  "gh issue list",
  "gh run view *",
  { command = "gh release view *", ask = true },  # Ours: drafts are private
]
deny_read = ["./secrets", "./**/*.vault"]
deny_write = ["./deploy"]
deny_env = ["ACME_*"]

[review]
accepted = ["host:listed.example"]
refused = ["host:paste.example"]  # Ours: never

[expect]
works = ["curl https://listed.example/"]
blocked = ["cat secrets/prod.key"]
# Ours: the end.
"""
TRUST_POLICY = f"--trust-policy {sha256(POLICY)[:16]}"
POLICY_FILES = {"sandcast.toml": POLICY, "secrets/prod.key": "dummy\n", "deploy/site.yml": "replicas: 1\n"}

NPMRC = """\
registry=https://npm-registry.example/
@acme:registry=https://npm-acme.example/
//npm-acme.example/:_authToken=dummy-token
"""
NPM_FILES = {"~/.npmrc": NPMRC, "package.json": '{"dependencies": {"left": "1"}}\n'}
NPM = {"registry": "npm-registry.example", "token": "dummy-token"}

HOSTS = ("learned", "second", "mine")
COMMANDS = [*(f"curl https://{name}.example/" for name in HOSTS), "npm install", "gh pr view 1", "git push origin main"]
# What only one session used is not recommended, so later.example stays pending.
HISTORY = {"one": COMMANDS, "two": [*COMMANDS, "curl https://later.example/", "curl https://paste.example/"]}
# mine.example is in the user's config already, so accepting it must not make it sandcast's.
ACCEPT = "--accept host:learned.example --accept host:mine.example"
GRANTS = {"sandcasts": ["learned.example"], "users": ["mine.example"], "pending": "later.example"}

CLAUDE = ".claude/settings.local.json"
CLAUDE_SETTINGS = '{\n\t"model": "opus",\n\t"sandbox": {"network": {"allowedDomains": ["mine.example"]}}\n}'
CODEX_CONFIG = """\
# Mine.
model = "large"
default_permissions = "sandcast"

[permissions.sandcast]
extends = ":workspace"

[permissions.sandcast.network.domains]
"mine.example" = "allow"  # mine too
""".replace("\n", "\r\n")
SRT_SETTINGS = """\
{
  "network": {"allowedDomains": ["mine.example"], "deniedDomains": []},
  "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}
}
"""
SRT_FACTS = {"config": "~/.srt-settings.json", "users_value": "mine.example"}

KNOWLEDGE = """\
format = 1

["@acme-home"]
value = "$ACME_HOME | ~/.acme"

["@acme-server"]
value = ["eu.acme.example if $ACME_REGION=eu*", "us.acme.example"]

["@acme-cache"]
needs = [
  "write $ACME_CACHE | {cache}/acme # its build cache",
  "soft write {xdg_state}/acme/history file",
]

["acme|acme-*"]
basis = "documented"
needs = ["use @acme-cache", "soft host updates.acme.example always # looks for updates"]
options.flag = "-q|--quiet"
options.value = "--profile"
options.chdir = "-C"
options.write = "-o|--output"
default = "build"
inert = "--help|--about"
offline = "--offline"
dry_run = "--dry-run"

["acme build|test"]
project_code = true
options.folder = "--out-dir"
options.tree = "--sources"
needs = [
  "host {registry:acme} | packages.acme.example # its packages",
  "host {key:^/acme.conf:mirror}",
  "host {urls:acme.conf:plugin}",
  "write {@acme-home}/lock file if linux",
  "write ~/Library/acme if macos",
  "write ~/.acme-profiles/{--profile} review",
  "write ~/.acme-native if exists:acme.conf has:acme.conf:native !--quiet",
  "write ~/.acme-deps if filled?:acme.toml:dependencies",
  "write {up:acme.conf}/.acme-out tree",
]
files = { "acme.conf" = "native" }
examples = ["acme build => write ~/.cache/acme, code"]

["acme deploy"]
credential = "ask"
needs = ["host {@acme-server} upload # where releases go", "read ~/.netrc file credential"]

["acme status"]
credential = "allow"
needs = ["host status.acme.example:8443 direct public", "socket ~/.acme/agent.sock", "read ~/.netrc file"]

["acme serve"]
options.listen = "--port"
options.socket = "--socket"
needs = ["listen 4100 if !--port", "connect 4200", "socket ~/.acme/serve.sock serves if args"]

["acme copy"]
operands = ["read* write if args:2", "read"]

["acme fetch"]
operands = "url"
options.upload = "--report-to"

["acme format"]
operands = "edit*"
renames = true

["acme clean"]
operands = "remove*"

["acme exec"]
operands = "assign command"

["acme hook"]
options.shell = "--script"
needs = ["run 'acme fetch https://hooks.acme.example'"]

["acme install"]
needs = ["system root", "unknown 'a plugin' if arg:plugin-*"]

["acme version"]
"""
# Saved as an editor on Windows would. It also replaces a built-in program.
MORE_KNOWLEDGE = """\
\ufeffformat = 1

[acmectl]
basis = "traced"
bundling = false
options.write = "-log"
needs = ["soft use @acme-cache"]

["acmectl *"]
credential = "ask"
prefix_operands = 2
needs = ["host {1}.ctl.acme.example", "read ~/.netrc file"]

[acmesh]
basis = "documented"
handler = "shell"

[cargo]
basis = "documented"
needs = ["host crates.acme.example # our only source of crates"]
""".replace("\n", "\r\n")

# "applies" are run in turn. "facts" is what the tests may assume; README.md explains each.
STORED = {
    "claude": {
        "write": {**POLICY_FILES, **NPM_FILES, CLAUDE: CLAUDE_SETTINGS, "CLAUDE.local.md": "Mine.\n"},
        "history": HISTORY,
        "applies": [
            f"{TRUST_POLICY} {ACCEPT} --accept recommended --refuse host:second.example --agent-note --auto-allow",
            "--accept host:second.example --auto-allow",
        ],
        "facts": {
            "options": "--target claude",
            "config": CLAUDE,
            "users_value": "opus",
            "grants": {**GRANTS, "sandcasts": ["learned.example", "second.example"], "listed": ["listed.example"]},
            "npm": NPM,
            "policy": {
                "comment_mark": "# Ours:",
                "expectations": 2,
                "asks": {"gh issue list": False, "gh run view *": False, "gh release view *": True},
                "decisions": {"host:second.example": "accepted", "host:paste.example": "refused"},
                "rules": [
                    *("host:db.example:8443", "host:listed.example", "host:learned.example"),
                    *("write:~/.cache/listed", "write:~/.listed.lock", "listen:3000", "connect:5432"),
                    *("socket:~/.listed/control.sock", "outside:gh issue list", "outside:gh run view *"),
                    *("outside:gh release view *", "deny_read:./secrets", "deny_read:./**/*.vault"),
                    *("deny_write:./deploy", "deny_env:ACME_*"),
                ],
            },
        },
    },
    "codex": {
        "write": {**NPM_FILES, ".codex/config.toml": CODEX_CONFIG, "~/.codex/config.toml": 'model = "small"\n'},
        "history": HISTORY,
        "applies": [f"{ACCEPT} --accept recommended --refuse host:second.example --trust-project --open-network"],
        "facts": {
            "options": "--target codex --codex-credentials git-hosts",
            "config": ".codex/config.toml",
            "users_value": "large",
            "grants": GRANTS,
            "npm": NPM,
        },
    },
    "srt": {
        "write": {"~/.srt-settings.json": SRT_SETTINGS},
        "history": HISTORY,
        "applies": [ACCEPT],
        "facts": {"options": "--target srt", **SRT_FACTS, "grants": GRANTS},
    },
    "all-projects": {
        "write": {"~/.srt-settings.json": SRT_SETTINGS},
        "history": HISTORY,
        "applies": [f"{ACCEPT} --scope user"],
        "facts": {
            "options": "--target srt --all-projects",
            "apply_options": "--scope user",
            **SRT_FACTS,
            "grants": GRANTS,
        },
    },
    "killed-apply": {
        "write": {"~/.srt-settings.json": SRT_SETTINGS},
        "history": HISTORY,
        "applies": [ACCEPT],
        "kill": "apply",
        "facts": {"options": "--target srt", **SRT_FACTS, "interrupted": GRANTS},
    },
    "killed-undo": {
        "write": {"~/.srt-settings.json": SRT_SETTINGS},
        "history": HISTORY,
        "applies": [ACCEPT],
        "kill": "undo",
        "facts": {"options": "--target srt", **SRT_FACTS, "interrupted": GRANTS},
    },
    "killed-run": {"write": {"~/.npmrc": NPMRC}, "kill": "run", "facts": {"run": NPM}},
    "knowledge": {
        "write": {
            "~/.config/sandcast/knowledge/acme.toml": KNOWLEDGE,
            "~/.config/sandcast/knowledge/more.toml": MORE_KNOWLEDGE,
            "acme.conf": "mirror = mirror.acme.example\nplugin https://plugins.acme.example/a\nnative\n",
            "acme.toml": '[dependencies]\nleft = "1"\n',
        },
        "history": dict.fromkeys(("one", "two"), ["acme deploy", "acme status", "acmectl fleet list all"]),
        "inspect": [
            "acme",
            "ACME_CACHE=~/fast ACME_HOME=~/moved acme-2 test -q --profile ci --out-dir ~/out --sources ~/.ssh",
            "acme build --offline",
            "acme build --dry-run -o ~/planned",
            "acme --about",
            "acme deploy",
            "ACME_REGION=eu-west acme deploy",
            "acme status",
            "acme serve",
            "acme serve app --port 4300 --socket ~/other.sock",
            "acme -C ~/work copy ~/.netrc copied; acme version --output ~/version.txt",
            "acme fetch https://files.acme.example/a --report-to reports.acme.example",
            "acme format ~/notes.txt; acme clean ~/old",
            "acme exec ACME_CACHE=~/inner acme version",
            "acme hook --script 'acme clean ~/hooked'",
            "acme install plugin-x",
            "acme unlisted",
            "acmectl -log ~/ctl.log fleet list",
            "acmesh -c 'cargo build'",
        ],
        "facts": {},
    },
}
