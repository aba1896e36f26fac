#!/bin/bash
# npm workspaces: a library, an API with its own .env, and a web app.
set -eu
mkdir -p packages/{core,api,web}
cat >package.json <<'END'
{
  "name": "platform",
  "private": true,
  "workspaces": ["packages/*"],
  "scripts": { "build": "npm run build --workspaces", "test": "npm test --workspaces", "lint": "prettier --check ." }
}
END
for name in core api web; do
  cat >"packages/$name/package.json" <<END
{
  "name": "@platform/$name",
  "version": "1.0.0",
  "scripts": { "build": "mkdir -p dist && cp index.js dist/", "test": "node check.js" }
}
END
  echo "exports.name = '$name';" >"packages/$name/index.js"
  echo "require('node:assert').equal(require('@platform/$name').name, '$name');" >"packages/$name/check.js"
done
echo 'PORT=4200' >packages/api/.env
printf 'node_modules\ndist\n.env\n*.tgz\n' >.gitignore
npm install --save-dev --no-audit prettier
node_modules/.bin/prettier --write .
git add -A
git commit -qm Start
