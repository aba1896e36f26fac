#!/bin/bash
# A Vite app with husky, lint-staged, Prettier and a .env, a library beside it, and a user who hardens npm.
set -eu
mkdir -p src test scripts .vscode ~/lib
printf 'ignore-scripts=true\nsave-exact=true\n' >>~/.npmrc
cat >package.json <<'END'
{
  "name": "storefront",
  "version": "1.0.0",
  "type": "module",
  "scripts": {
    "build": "vite build",
    "test": "node --test test/",
    "test:integration": "node --test integration/",
    "lint": "prettier --check .",
    "format": "prettier --write .",
    "seed": "node --env-file=.env scripts/seed.js",
    "config": "node scripts/config.js"
  },
  "lint-staged": { "*.{js,md}": "prettier --write" }
}
END
printf 'node_modules\ndist\n.env\n*.tgz\n*.log\n' >.gitignore
printf 'VITE_TITLE=Storefront\nDATABASE_URL=postgres://app:dummy@db.example/app\n' >.env
echo 'VITE_TITLE=' >.env.example
echo '{ "editor.tabSize": 2 }' >.vscode/settings.json
echo '{ "mcpServers": {} }' >.mcp.json
echo '<!doctype html><script type="module" src="/src/main.js"></script>' >index.html
echo 'export const total = (prices) => prices.reduce((a, b) => a + b, 0);' >src/cart.js
echo 'import { total } from "./cart.js"; document.title = import.meta.env.VITE_TITLE + total([1]);' >src/main.js
cat >test/cart.test.js <<'END'
import assert from "node:assert";
import test from "node:test";
import { total } from "../src/cart.js";
test("adds prices", () => assert.equal(total([1, 2]), 3));
END
mkdir integration
cat >integration/socket.test.js <<'END'
import net from "node:net";
import test from "node:test";
test("listens on a socket", (_, done) => {
  const server = net.createServer().listen("test.sock", () => server.close(done));
});
END
echo 'console.log("seeding", new URL(process.env.DATABASE_URL).host);' >scripts/seed.js
cat >scripts/config.js <<'END'
import "dotenv/config";
import fs from "node:fs";
fs.writeFileSync("config.log", process.env.VITE_TITLE ?? "untitled");
END
cat >scripts/serve.js <<'END'
import http from "node:http";
const [where] = process.argv.slice(2);
const server = http.createServer((_, response) => response.end("ok"));
server.listen(where, () => {
  const address = isNaN(where) ? { socketPath: where } : { port: where };
  http.get({ ...address, agent: false }, (response) => response.resume().on("end", () => server.close()));
});
END
echo '{ "name": "lib", "version": "1.0.0", "scripts": { "build": "vite build" } }' >~/lib/package.json
echo '<!doctype html><title>Library</title>' >~/lib/index.html
ln -s ../project/node_modules ~/lib/node_modules
npm install --save-dev --no-audit husky lint-staged prettier vite dotenv
node_modules/.bin/husky
echo 'npx lint-staged' >.husky/pre-commit
node_modules/.bin/prettier --write .
git add -A
git commit -qm Start --no-verify
