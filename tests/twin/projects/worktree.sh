#!/bin/bash
# A linked worktree of a Node project with no dependencies, so its history never shows npm's registry.
set -eu
mkdir src .vscode
echo '{ "name": "tool", "version": "1.0.0", "scripts": { "test": "node src/check.js" } }' >package.json
echo 'exports.double = (n) => 2 * n;' >src/index.js
echo 'require("node:assert").equal(require("./index.js").double(2), 4); setTimeout(console.log, 500, "passed");' >src/check.js
echo '{ "editor.tabSize": 2 }' >.vscode/settings.json
printf '.env\n*.log\n' >.gitignore
git add -A
git commit -qm Start
git worktree add -q -b work ~/feature
echo 'TOKEN=dummy' | tee .env >~/feature/.env
