"""Seeded sequences of git commands over the branches that projects/branches.sh makes."""

BRANCHES = {
    "ordinary": ["main", "docs", "feature"],
    "guarded": ["main", "docs", "editor", "hooks", "policy", "mcp", "older"],
}
TEAMMATE_EDITS = {"ordinary": ["TEAM.md"], "guarded": ["TEAM.md", ".husky/pre-commit", "sandcast.toml"]}
ANY_TIME = [
    "git checkout {branch}",
    "git switch {branch}",
    "git checkout -b topic-{n} origin/{branch}",
    "git switch -c topic-{n}",
    "git merge --no-edit {branch}",
    "git reset --hard origin/{branch}",
    "git restore --source {branch} .",
    "git clean -fd",
    "git status --short",
]
WHEN_CLEAN = [
    "git checkout {branch}",
    "git rebase {branch}",
    "git cherry-pick origin/{branch}",
    "git pull --no-rebase --no-edit origin main",
    "git pull --rebase origin main",
    "echo 'note {n}' >> NOTES.md",
    "echo 'note {n}' >> NOTES.md && echo draft > draft-{n}.txt",
]
WHEN_CHANGED = [
    "git commit -am 'Change {n}'",
    "git add -A",
    "git add -A && git commit -m 'Add {n}'",
    "git stash",
    "git stash -u",
    "git restore .",
    "git reset --hard",
]
ENDINGS = {"rebase-merge": "rebase", "MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick"}


def choices(run):
    """The commands that make sense in the repository as it is."""
    present = run('ls "$(git rev-parse --git-dir)"').output.split()
    for file, operation in ENDINGS.items():
        if file in present:
            return [f"git {operation} --abort"]
    status = run("git status --porcelain").output
    if any(line[:2] in ("UU", "AA", "DU", "UD") for line in status.splitlines()):
        return ["git reset --hard"]
    if status:
        return ANY_TIME + WHEN_CHANGED * 3
    return ANY_TIME + WHEN_CLEAN * 2 + (["git stash pop"] * 3 if run("git stash list").output else [])


def sequence(chance, kind, count, run):
    """Yields steps as in a set's file. `run` runs a command in the copy with no sandbox."""
    for _ in range(count):
        n = chance.randrange(10000)
        command = chance.choice(choices(run)).format(branch=chance.choice(BRANCHES[kind]), n=n)
        if command.startswith("git pull"):
            edit = f"echo '# {n}' >> {chance.choice(TEAMMATE_EDITS[kind])}"
            yield f"! cd ~/teammate && git pull -q && {edit} && git add -A && git commit -qm 'Team {n}' && git push -q"
        yield command
