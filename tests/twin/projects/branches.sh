#!/bin/bash
# Runs after apply: commits the policy, and makes the team's branches, with a teammate's clone of the remote.
set -eu
git() { command git -c core.hooksPath=/dev/null "$@"; }
commit() { git add -A && git commit -qm "$1"; }

commit 'Add the sandbox policy'
applied=$(git rev-parse HEAD)
cd ~/project
git merge -q "$applied" # from a linked worktree
git branch older "$(git rev-list --max-parents=0 HEAD)"
git push -q -u origin main older

git clone -q ~/remotes/project.git ~/teammate
cd ~/teammate
branch() {
  git checkout -q -b "$1" main
  mkdir -p "$(dirname "$2")"
  cat >"$2"
  commit "Change $2"
  git push -q origin "$1"
}
echo '# Guide' | branch docs docs/guide.md
echo '# Plan' | branch feature PLAN.md
echo '{ "editor.tabSize": 8 }' | branch editor .vscode/settings.json
echo 'git diff --cached --stat' | branch hooks .husky/pre-commit
echo '{ "mcpServers": {}, "note": "none yet" }' | branch mcp .mcp.json
{ git show main:sandcast.toml && echo '# Reviewed.'; } | branch policy sandcast.toml
git checkout -q main

cd ~/project
git fetch -q
for name in docs feature editor hooks mcp policy; do git branch -q "$name" "origin/$name"; done
