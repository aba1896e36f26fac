"""Model-written shell commands, in the proportions that real agent histories show. They are data: never run them."""

from __future__ import annotations

import random

WORDS = (
    "auth cart cache client config index parser queue router schema server session store stream sync token "
    "upload user worker billing search report metrics retry limits audit export import filter layout"
).split()

# Those that agents repeat word for word.
COMMON = [
    "git status",
    "git status --short",
    "git diff",
    "git diff --stat",
    "git log --oneline -10",
    "git push",
    "git branch --show-current",
    "go test ./...",
    "go build ./... && go vet ./...",
    "npm test",
    "npm run lint 2>&1 | tail -30",
    "pnpm install",
    "cargo test 2>&1 | tail -20",
    "uv run pytest -q",
    "gh pr checks",
    "make test",
    "ls -la",
    "pwd",
]

# (weight, template)
TEMPLATES = [
    (14, "sed -n '{n},{m}p' {dir}/{file}"),
    (4, "nl -ba {dir}/{file} | sed -n '{n},{m}p'"),
    (7, 'rg -n "{name}|{name}" {dir} --glob "!*_test.go"'),
    (8, 'grep -rn "{name}" {root}/{dir} --include="*.go" | head -{small}'),
    (4, "cat {root}/{dir}/{file}"),
    (3, 'ls -la {root}/{dir}/ 2>/dev/null || echo "no {word} folder"'),
    (3, "find {dir} -name '*{word}*' -not -path '*/node_modules/*' | sort | head -{small}"),
    (8, "git diff {hash}..HEAD -- {dir}/{file}"),
    (4, "git show --stat {hash} && git log --oneline -{small} -- {dir}"),
    (3, "git add {dir}/{file} {dir}/{file} && git status --short"),
    (14, "git add -A && git commit -m \"$(cat <<'EOF'\n{sentence}\n\n{prose}\nEOF\n)\""),
    (2, "git push -u origin {word}/{word}-{n} 2>&1 | tail -5"),
    (1, 'gh pr create --title "{sentence}" --body "$(cat <<\'EOF\'\n## Summary\n{prose}\n\n{prose}\nEOF\n)"'),
    (4, "gh pr view {n} --json title,state,reviews --jq '.reviews[] | select(.body | test(\"{word}\"))'"),
    (6, "go test ./{dir} -run Test{name} -count=1 -v 2>&1 | tail -{small}"),
    (2, "env GOCACHE=/tmp/go-build go test ./{dir}/... -run {name}"),
    (2, "gofmt -w {dir}/{file} && go vet ./{dir}"),
    (3, "cd {root}/packages/{word} && bun test src/{name}.test.ts 2>&1 | tail -{small}"),
    (2, "cargo test -p {word} {word}_{word} -- --nocapture 2>&1 | grep -E 'test result|panicked'"),
    (3, "npm run test -- {dir}/{name}.test.ts"),
    (1, "npx prettier --write {dir}/{file}"),
    (1, "uv run pytest tests/test_{word}.py::test_{word}_{word} -x -q"),
    (1, "python3 -c \"import json; print(json.load(open('{dir}/{word}.json'))['{word}'])\""),
    (1, "curl -s https://api.{word}.example/v1/{word}/{n} | jq '.{word}'"),
    (1, 'for f in {dir}/{file} {dir}/{file}; do echo "== $f"; wc -l "$f"; done'),
    (2, "mkdir -p /tmp/{word}-{n} && cp {dir}/{file} /tmp/{word}-{n}/"),
    (1, "./scripts/{word}.sh --{word} {name}"),
    (55, "{command} && {command}"),
    (52, "cd {root} && {command}; echo '--- {word} ---'; {command}"),
    (21, "{script}"),
    (10, "python3 - <<'PY'\nimport json, re, subprocess\nfrom pathlib import Path\n{python}\nPY"),
    (2, "node -e \"\nconst fs = require('fs');\n{javascript}\n\""),
    (6, "cat > /tmp/{word}-{n}.md <<'EOF'\n# {sentence}\n\n{prose}\n\n{prose}\nEOF\n{command}"),
    (1, "cat > /tmp/{word}-{n}.sh <<'EOF'\nset -euo pipefail\n{script}\nEOF\nbash /tmp/{word}-{n}.sh"),
]
ONE_LINERS = [(weight, text) for weight, text in TEMPLATES if "\n" not in text and "{script}" not in text][:-2]

# What a blank of several lines is made of.
LINES = {
    "prose": ["- {sentence}"],
    "script": [
        "{command}",
        "{command}",
        "{command}",
        "# {sentence}",
        'echo "=== {name} ==="',
        'OUT=$(git rev-parse --short HEAD); echo "{word} $OUT" >> /tmp/{word}.log',
        'if [ -f {dir}/{file} ]; then\n  {command}\nelse\n  echo "missing {word}" >&2\nfi',
        'for name in {word} {word} {word}; do\n  grep -c "$name" {dir}/{file} || true\ndone',
    ],
    "python": [
        "{word} = Path('{dir}/{file}')",
        "text = Path('{dir}/{file}').read_text()",
        "text = text.replace('{sentence}', '{sentence}')",
        "Path('{dir}/{file}').write_text(text)",
        "for row in json.load(open('{dir}/{word}.json')):\n    print(row['{word}'], len(row.get('{word}', [])))",
        "def {word}_{word}(rows):\n    return [row for row in rows if re.search(r'{name}\\d+', row)]",
        "print(subprocess.run(['git', 'show', '{hash}'], capture_output=True, text=True).stdout[:{n}])",
    ],
    "javascript": [
        "const {name} = JSON.parse(fs.readFileSync('{dir}/{word}.json', 'utf8'));",
        "console.log(Object.keys({name}).filter((key) => key.startsWith('{word}')).length);",
        "fs.writeFileSync('/tmp/{word}.json', JSON.stringify({name}, null, 2));",
    ],
}


class Blanks(dict[str, str]):
    """Gives a fresh value each time a template asks for one."""

    def __init__(self, rng: random.Random, root: str) -> None:
        super().__init__(root=root)
        self.rng = rng

    def fill(self, templates: list[tuple[int, str]]) -> str:
        (template,) = self.rng.choices([text for _, text in templates], [weight for weight, _ in templates])
        return template.format_map(self)

    def __missing__(self, key: str) -> str:
        rng = self.rng
        if key in LINES:
            count = min(int(rng.lognormvariate(2.05, 0.95)) + 1, 280)
            return "\n".join(rng.choice(LINES[key]).format_map(self) for _ in range(count))
        if key == "command":
            return self.fill(ONE_LINERS)
        if key == "sentence":
            return " ".join(rng.choices(WORDS, k=rng.randint(5, 11))).capitalize()
        first, second = rng.choices(WORDS, k=2)
        return {
            "word": first,
            "name": first.title() + second.title(),
            "dir": f"internal/{first}/{second}",
            "file": f"{first}_{second}.go",
            "hash": f"{rng.getrandbits(28):07x}",
            "n": str(rng.randint(1, 400)),
            "m": str(rng.randint(401, 900)),
            "small": str(rng.choice([5, 10, 20, 30, 50])),
        }[key]


def command(rng: random.Random, root: str) -> str:
    """The next command of a history in which about three in four are distinct."""
    return rng.choice(COMMON) if rng.random() < 0.26 else Blanks(rng, root).fill(TEMPLATES)
