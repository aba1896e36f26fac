#!/bin/bash
# A repository that tracks guarded files, with a hook that costs no time: for long sequences of git commands.
set -eu
mkdir .husky .vscode
echo '{ "editor.tabSize": 2 }' >.vscode/settings.json
echo '{ "mcpServers": {} }' >.mcp.json
printf '#!/bin/sh\ngit diff --cached --name-only\n' >.husky/pre-commit
chmod +x .husky/pre-commit
git config core.hooksPath .husky
git add -A
git commit -qm Start
