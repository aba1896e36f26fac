// Scripts, task files, git's set-up and inline code.
#include <random>

#include "infer/world.hpp"

namespace sandcast::test {
namespace {

void check_all(const Environment& files, std::initializer_list<std::string_view> examples) {
  const World world(files);
  for (const auto example : examples) world.check(example);
  // The same files as some editors save them.
  Environment saved;
  for (const auto& [name, content] : files) saved[name] = "\xEF\xBB\xBF" + text::replace_all(content, "\n", "\r\n");
  const World from_windows(saved);
  for (const auto example : examples) from_windows.check(example);
}

void check_code(std::string_view interpreter,
                std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  const World world;
  for (const auto& [code, expected] : cases) {
    world.check(std::string(interpreter).append(" <<'END'\n").append(code).append("\nEND\n => ").append(expected));
  }
}

}  // namespace

TEST_CASE("wrappers unwrap to any nesting") {
  check_all({},
            {"sudo env A=1 timeout 5 nice nohup bash -c 'command touch ~/a' => write ~/a, system root",
             "find . -name a -exec sh -c 'cp \"$1\" /srv/' _ {} \\; => write /srv/a",
             "echo 'touch ~/a' | sh => write ~/a", "/usr/bin/env python3 -m venv /srv/v => write /srv/v",
             "timeout 5 curl --help => nothing", "env -i /bin/rm ~/a => write ~/a", "env - touch ~/a => write ~/a"});
}

TEST_CASE("what goes through a folder meets the files in it") {
  check_all({{".env", "A=1"}},
            {"find . -type f | xargs grep -l A => read .env", "find . -name '*.c' -exec cat {} + => no read .env",
             "cat $(go env GOMODCACHE)/a => read ~/go/pkg/mod/a",
             "GOPATH=/g; export GOPATH; cat $(go env GOPATH)/a => read /g/a"});
}

TEST_CASE("xargs and find pass on what they are given") {
  check_all(
      {{"urls", "https://a.example/x\nhttps://b.example/y\n"}, {".env", "/srv/secret\n"}, {"~/lib/a", ""}},
      {"xargs -n1 curl < urls => host a.example, host b.example", "xargs touch < .env => unknown, read .env, no write",
       "grep -rl x ~/lib | xargs sed -i s/x/y/ => write ~/lib/*", "grep -rl x ~/lib ~/.bashrc | xargs rm => unknown",
       "find ~/lib -name a -execdir cp {} b ';' => read ~/lib/a, write ~/lib/b, no write b"});
}

TEST_CASE("scripts are followed with their arguments") {
  check_all(
      {{"bin/test", "#!/bin/sh\ncase $1 in\n up) curl -T a https://up.example ;;\n *) touch ~/t ;;\nesac\n"},
       {"tool", "#!/usr/bin/env python3\nimport sys\nopen(sys.argv[1], 'w')\n"},
       {"a.sh", "touch ~/old\n"}},
      {"bin/test => write ~/t, no host", "./bin/test up => host up.example, no write", "./tool /srv/a => write /srv/a",
       "sh < a.sh => write ~/old", "cat a.sh | bash => write ~/old",
       "echo 'touch ~/new' > a.sh; sh a.sh => write ~/new, no write ~/old",
       "echo 'touch ~/new' >> a.sh; sh a.sh => write ~/new, write ~/old",
       "tee b.py <<E\nopen('/srv/b', 'w')\nE\npython3 b.py => write /srv/b",
       "base64 -d x > a.sh; sh a.sh => unknown, no write ~/old", "cp x a.sh; sh a.sh => unknown, no write ~/old"});
}

TEST_CASE("package scripts bring their hooks, workspaces and dependencies") {
  check_all(
      {{"package.json", R"({"workspaces": {"packages": ["p/*"]},
                "dependencies": {"a": "github:acme/a", "b": "https://files.example/b.tgz", "puppeteer": "1"},
                "scripts": {"prex": "touch /srv/pre", "x": "touch /srv/x", "postx": "touch /srv/post",
                            "postinstall": "touch /srv/installed", "here": "touch here", "y": "frobnicate"}})"},
       {"p/one/package.json", R"({"name": "one", "scripts": {"x": "touch out"}})"},
       {"src/a.js", ""}},
      {"npm run x => write /srv/pre, write /srv/x, write /srv/post", "npm run x --ignore-scripts => no write /srv/pre",
       "cd src && yarn here => write here", "npm run x -w one => write p/one/out, no write /srv/x",
       "npm run x --workspaces => write p/one/out", "npm --prefix p/one run x => write p/one/out",
       "npm run y => unknown", "npm run none --if-present => no write /srv/x",
       "npm install => host codeload.github.com, host files.example, write ~/.cache/puppeteer, write /srv/installed",
       "npm ci --ignore-scripts => no write /srv/installed, no write ~/.cache/puppeteer",
       "npm install --dry-run => host npm-registry.example, no write node_modules"});
}

TEST_CASE("a Makefile is read as make would") {
  check_all(
      {{"Makefile",
        "include paths.mk\n-include absent.mk\n.DEFAULT_GOAL := second\n.PHONY: first second\n"
        "ifeq ($(shell uname),Darwin)\nOUT = /mac\nelse\nOUT = /linux\nendif\nexport TO := $(BASE)/to\n"
        "SOURCES = a.in \\\n  b.in\n"
        "define stamp\ntouch $(1)\nendef\n"
        "first:\n\ttouch /first\nsecond: ## comment\n\t@-touch $(OUT)/$@ $$TO\n"
        "pattern: $(SOURCES:.in=.out)\n%.out: %.in\n\tcp $< /srv/$@\n"
        "called: ; $(call stamp,/srv/called)\n"
        "lines:\n\tcd /srv\n\ttouch here\nsub:\n\t$(MAKE) -C lib\n"
        "a.in:\n\tcurl https://data.example\nopaque:\n\ttouch $(foreach a,b,c)\n"},
       {"paths.mk", "BASE = /base\n"},
       {"lib/Makefile", "all:\n\ttouch built\n"},
       {"a.in", ""},
       {"b.in", ""}},
      {"make => write /linux/second, write /base/to, no write /first, no write /mac/second",
       "make second OUT=/given => write /given/second", "make pattern => write /srv/a.out, write /srv/b.out, no host",
       "make -B a.in => host data.example", "make called => write /srv/called", "make lines => write here",
       "make sub => write lib/built", "make opaque => unknown"});
}

TEST_CASE("just, Task and mise pass on variables and arguments") {
  check_all({{"justfile",
              "root := env_var_or_default('ROOT', '/srv')\nalias s := ship\n"
              "[macos]\nos:\n  touch /mac\n[linux]\nos:\n  touch /linux\n"
              "put name:\n  touch {{ root / name }}\nship *files: (put 'a')\n  rm {{files}}\n"
              "py:\n  #!/usr/bin/env python3\n  open('/srv/py', 'w')\n"},
             {"Taskfile.yml",
              "includes:\n  docs: ./docs\ntasks:\n  default:\n    dir: sub\n    cmds:\n      - task: put\n"
              "        vars: {NAME: b}\n      - touch here {{.CLI_ARGS}}\n  put:\n    cmd: touch /srv/{{.NAME}}\n"},
             {"docs/Taskfile.yml", "tasks:\n  build: touch /srv/docs\n"},
             {"mise.toml",
              "[env]\nTO = '/srv/m'\n[tasks.'t:a']\nrun = ['touch $TO', 'touch']\n[tasks.all]\ndepends = ['t:*']\n"},
             {"mise-tasks/f", "#!/bin/sh\n#MISE depends=['t:a']\ntouch $1\n"}},
            {"just os => write /linux, no write /mac", "just s /x /y => write /srv/a, write /x, write /y",
             "ROOT=/opt just put b os => write /opt/b, write /linux", "just py => write /srv/py",
             "just none => unknown", "task -- /x => write /srv/b, write sub/here, write /x",
             "task docs:build => write /srv/docs", "task none => unknown", "mise run all => write /srv/m",
             "mise run t:a -- /x => write /x", "mise run f /x => write /x, write /srv/m"});
}

TEST_CASE("a Taskfile's anchors are followed") {
  check_all({{"Taskfile.yml",
              "x-steps: &steps\n  - touch /srv/a\nx-base: &base\n  cmds: *steps\n"
              "tasks:\n  one:\n    cmds: *steps\n  two:\n    <<: *base\n"}},
            {"task one => write /srv/a", "task two => write /srv/a"});
}

TEST_CASE("the longest insteadOf counts, and a push prefers pushInsteadOf") {
  check_all({{".git/config",
              "[remote \"origin\"]\nurl = https://a.example/team/x\n"
              "[remote \"own\"]\nurl = https://a.example/x\npushurl = https://a.example/y\n"},
             {"~/.gitconfig",
              "[url \"https://short.example/\"]\ninsteadOf = https://a.example/\n"
              "[url \"https://long.example/\"]\ninsteadOf = https://a.example/team/\n"
              "[url \"git@push.example:\"]\npushInsteadOf = https://a.example/\n"}},
            {"git fetch => host long.example, no host short.example",
             "git push => host push.example, no host long.example", "git push https://a.example/z => host push.example",
             "git push own => host short.example, no host push.example"});
}

TEST_CASE("git's configuration decides hosts, hooks and signing") {
  check_all(
      {{".git/config",
        "[remote \"origin\"]\nurl = https://a.example/x\npushurl = git@push.example:x\n[remote \"short\"]\nurl = c:x\n"
        "[remote \"local\"]\nurl = /srv/x.git\n[core]\nhooksPath = .husky/_\n[commit]\ngpgsign = true\n[gpg]\nformat = "
        "ssh\n"},
       {"~/.gitconfig", "[url \"ssh://git@c.example:2222/\"]\ninsteadOf = c:\n"},
       {".husky/pre-commit", "touch ~/hooked\n"},
       {".husky/pre-push", "touch ~/pushed\n"}},
      {"git pull => host a.example, no credential", "git push => host push.example, ask git push, write ~/pushed",
       "git fetch short => host c.example, ask git fetch", "git fetch --all => host a.example, host c.example",
       "git push local => write /srv/x.git, no host", "git commit => write ~/hooked, read ~/.ssh/id_*, ask git commit",
       "HUSKY=0 git commit --no-gpg-sign => no write ~/hooked, no credential",
       "git -c core.hooksPath=/dev/null commit => no write ~/hooked",
       "git init a && cd a && git commit => write a/.git/objects, no write ~/hooked"});
}

TEST_CASE("Python's literal files, URLs and commands are found") {
  check_code(
      "python3",
      {
          {"from pathlib import Path\n(Path.home() / '.config' / 'a').write_text('x')", "write ~/.config/a"},
          {"import os\np = os.path.join(os.environ['HOME'], 'a')\nwith open(p, mode='a') as f: f.write('/srv/b')",
           "write ~/a, no write /srv/b"},
          {"d = '/srv'\nopen(f'{d}/a.txt', 'wb')", "write /srv/a.txt"},
          {"print(open(os.path.expanduser('~/.aws/credentials')).read())", "read ~/.aws/credentials, no write"},
          {"for p in ['/srv/a', 'b']:\n  open(p, 'w')", "write /srv/a, write b"},
          {"import shutil; shutil.copy('a', '/srv/b'); os.makedirs('/srv/c', exist_ok=True)",
           "read a, write /srv/b, write /srv/c"},
          {"r = urllib.request.Request('https://a.example/' + x)\nurllib.request.urlopen(r)", "host a.example"},
          {"socket.create_connection(('127.0.0.1', 5432))", "connect 5432"},
          {"HTTPServer(('', 8001), H).serve_forever()", "listen 8001"},
          {"subprocess.run(['git', 'fetch'], check=True)\nos.system('touch ~/a')", "host git.example, write ~/a"},
          {"# open('/srv/a', 'w')\ns = \"\"\"open('/srv/a', 'w') https://a.example\"\"\"\nprint(s.replace('/a', '/b'), "
           "d.get('k'))",
           "nothing"},
          {"import subprocess as sp\nsp.run(['touch', '/srv/a'])", "write /srv/a"},
          {"from subprocess import run\nfrom os import makedirs as mk, path\nrun('rm /srv/a'); mk(path.join('/srv', "
           "'b'))",
           "write /srv/a, write /srv/b"},
          {"open('{}/{name}.{1}'.format('/srv', 'txt', name='a'), 'w')", "write /srv/a.txt"},
          {"open(os.path.expandvars('${HOME}/a'), 'w'); open(os.path.expandvars('$HOME/b'))", "write ~/a, read ~/b"},
          {"tempfile.mkdtemp(dir='/srv')", "write /srv/tmp*"},
          {"logging.basicConfig(filename='/srv/a'); RotatingFileHandler('/srv/b')", "write /srv/a, write /srv/b"},
          {"logging.basicConfig(level=10); zipfile.ZipFile(io.BytesIO())", "nothing"},
          {"zipfile.ZipFile('/srv/a', 'w'); z.extractall('/srv/b'); shutil.make_archive('/srv/c', 'zip')",
           "write /srv/a, write /srv/b, write /srv/c.*"},
          {"Path('a').rename('/srv/a'); os.open('/srv/b', os.O_CREAT)", "write a, write /srv/a, write /srv/b"},
          {"socket.gethostbyname('a.example'); socket.gethostbyname('localhost')", "host a.example, no connect"},
          {"asyncio.open_connection('localhost', 81); asyncio.start_server(f, port=82)", "connect 81, listen 82"},
          {"concurrent.futures.ProcessPoolExecutor()", "write /dev/shm"},
          {"import multiprocessing as m\nm.Manager()", "socket /tmp/TMPDIR/pymp-*/listener-*"},
          {"os.open('/srv/a', os.O_RDONLY)", "read /srv/a, no write"},
          {"open(name(), 'w')", "unknown"},
          {"p = 'a'\np = choose()\nopen(p, 'w')", "unknown"},
          {"requests.get(url)", "unknown"},
          {"exec(code)", "unknown"},
          {"import boto3", "unknown"},
      });
}

TEST_CASE("JavaScript's literal files, URLs and commands are found") {
  check_code(
      "node",
      {
          {"require('fs').writeFileSync(require('path').join(require('os').homedir(), 'a'), 'x')", "write ~/a"},
          {"const p = `${process.env.HOME}/a`; await fs.promises.mkdir(p)", "write ~/a"},
          {"const r = await fetch('http://localhost:3000/a', { method: 'POST' })", "connect 3000"},
          {"x.replace(/'/g, ''); https.get('https://a.example', r => { fs.readFileSync('.env') })",
           "host a.example, read .env"},
          {"net.createServer().listen(0)", "listen 0"},
          {"cp.execSync('touch ~/a'); spawn('rm', ['/srv/a'])", "write ~/a, write /srv/a"},
          {"console.log(new URL('https://a.example').host, /a/.exec(s)) // fetch('https://b.example')", "nothing"},
          {"JSON.parse(fs.readFileSync(0, 'utf8'))", "nothing"},
          {"https.request({hostname: 'a.example', path: '/x', method: 'GET'})", "host a.example, no host get"},
          {"http.get({port: 81}); net.connect({port: 82}); s.listen({port: 83})", "connect 81, connect 82, listen 83"},
          {"http.get({socketPath: '/run/a.sock', path: '/x'})", "socket /run/a.sock, no connect"},
          {"http.get({...options, port: 81})", "unknown"},
          {"dns.lookup('a.example', f); process.loadEnvFile()", "host a.example, read .env"},
          {"fs.mkdtempSync('/srv/a-')", "write /srv/a-*"},
          {"fetch(url)", "unknown"},
      });
}

TEST_CASE("any text in a project file gives an answer with well-formed needs") {
  const Strings pieces = text::words(
      "( ) [ ] { } {{ }} $( ${ $ ' \" ` \\ : := = , . / % # @ - + a b x: open( f' ifeq else endif define endef include "
      "import "
      "for in as def tasks: deps: cmds: run alias export touch ~/a require( .parent await");
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    std::string content;
    for (int i = 0; i < 60; ++i)
      content += pieces[random() % pieces.size()] + Strings{"", " ", "\n", "\n\t"}[random() % 4];
    Environment files;
    for (const char* name :
         {"Makefile", "justfile", "Taskfile.yml", "mise.toml", "package.json", "a.py", "a.js", ".npmrc"})
      files[name] = content;
    INFO(content);
    for (const Need& need :
         World(files).infer("make; make x; just; just x; task; mise run x; npm i; python3 a.py; node a.js").needs) {
      const bool is_path = need.kind == NeedKind::read || need.kind == NeedKind::write;
      REQUIRE((!need.target.empty() && (!is_path || need.target[0] == '/') &&
               need.target.find(unresolved_mark) == std::string::npos));
    }
  }
}

TEST_CASE("lefthook's commands are followed") {
  check_all({{".git/hooks/pre-commit", "#!/bin/sh\ncall_lefthook run pre-commit\n"},
             {"lefthook.yml",
              "pre-commit:\n  commands:\n    one:\n      run: touch ~/a {staged_files}\n"
              "    two:\n      root: web/\n      run: mkdir out\n    off:\n      skip: true\n      run: touch ~/b\n"
              "pre-push:\n  jobs:\n    - group:\n        jobs:\n          - run: touch ~/c\n"
              "commit-msg:\n  scripts:\n    check.sh:\n      runner: sh\n"}},
            {"git commit -m a => write ~/a, write web/out, no write ~/b, no write ~/c",
             "LEFTHOOK=0 git commit -m a => no write ~/a", "lefthook run pre-push => write ~/c",
             "lefthook run commit-msg => unknown"});
  check_all({{"lefthook.yml", "extends:\n  - more.yml\n"}}, {"lefthook run pre-commit => unknown"});
}

TEST_CASE("pre-commit's local hooks are followed at their stage") {
  check_all({{".git/hooks/pre-push", "#!/bin/sh\n# File generated by pre-commit\n"},
             {"check.sh", "#!/bin/sh\ntouch ~/c\n"},
             {".pre-commit-config.yaml",
              "repos:\n- repo: local\n  hooks:\n"
              "  - {id: one, language: system, entry: touch, args: [/srv/a]}\n"
              "  - {id: two, language: system, entry: touch /srv/b, stages: [push]}\n"
              "  - {id: three, language: script, entry: check.sh}\n"
              "  - {id: four, language: pygrep, entry: touch /srv/d}\n"}},
            {"pre-commit run => write /srv/a, write ~/c, no write /srv/b, no write /srv/d",
             "prek run three => write ~/c, no write /srv/a", "SKIP=one,four pre-commit run => no write /srv/a",
             "git push => write /srv/b"});
}

TEST_CASE("runners of package scripts are followed") {
  check_all(
      {{"package.json",
        R"({"workspaces": ["apps/*"], "scripts": {"a:one": "mkdir one", "a:b:two": "mkdir two", "out": "mkdir"}})"},
       {"turbo.json", R"({"tasks": {"ship": {"dependsOn": ["pack", "^pack"]}, "pack": {"dependsOn": ["ship"]}}})"},
       {"apps/web/package.json", R"({"name": "web", "scripts": {"ship": "touch ~/a", "pack": "mkdir out"}})"},
       {"apps/lib/package.json", R"({"name": "lib", "scripts": {"pack": "mkdir out"}})"}},
      {"run-s 'a:*' => write one, no write two", "run-p 'a:**' => write one, write two",
       "npm-run-all 'out -- /srv/a' => write /srv/a", "run-s absent => unknown",
       "turbo run ship --filter web => write ~/a, write apps/web/out, soft write apps/lib/out",
       "turbo run ship --dry-run => no write ~/a", "lerna run pack --scope lib => write apps/lib/out"});
}

TEST_CASE("the tasks of Poe, PDM and Pixi are followed") {
  check_all(
      {{"pyproject.toml",
        "[tool.poe.tasks]\nout = 'mkdir'\nall = ['one', { cmd = 'touch /srv/b' }]\nloop = { ref = 'loop' }\n"
        "one = { shell = 'touch /srv/a', deps = ['out /srv/d'] }\ncall = { script = 'app:main' }\n"
        "[tool.pdm.scripts]\nout = { cmd = ['mkdir', 'a b'] }\nall = { composite = ['out', 'touch /srv/c'] }\n"},
       {"pixi.toml", "[tasks]\nout = 'mkdir /srv/e'\nall = { depends-on = ['out'] }\n"}},
      {"poe out /srv/x => write /srv/x", "poe all => write /srv/a, write /srv/b, write /srv/d",
       "poe call => code, nothing", "poe loop => unknown", "poe absent => unknown",
       "pdm run all => write 'a b', write /srv/c", "pdm run touch ~/a => write ~/a", "pixi run all => write /srv/e"});
}

TEST_CASE("only the repositories of a pom.xml are hosts") {
  check_all({{"pom.xml",
              "<project><url>https://home.example</url><repositories><repository>\n<url>https://libs.example/a</url>\n"
              "</repository></repositories><pluginRepositories><url>https://plugins.example</url></pluginRepositories>"
              "<scm><url>https://code.example</url></scm></project>"}},
            {"mvn compile => host libs.example, host plugins.example, no host home.example, no host code.example",
             "mvn -o compile => no host"});
}

TEST_CASE("a condition looks below the working folder, but not into dependencies") {
  const std::string server = "app.listen(0)";
  check_all({{"src/a/b/web.test.ts", server}, {"lib/a.ts", ""}},
            {"mocha => soft listen 0", "cd lib && mocha => no listen", "cd ~ && mocha => no listen"});
  check_all({{"node_modules/a/web.test.ts", server}, {".cache/web.test.ts", server}, {"src/web.ts", server}},
            {"mocha => no listen"});
}

TEST_CASE("what is only likely, or runs outside the sandbox later, goes to review") {
  const World world(
      Environment{{"package.json", R"({"packageManager": "pnpm@10.1.0", "dependencies": {"pg": "8", "redis": "5"}})"}});
  CHECK(world.need("mocha", NeedKind::connect, "5432").source == Source::command_text);
  CHECK(world.need("mocha", NeedKind::connect, "6379").source == Source::command_text);
  CHECK(world.need("pnpm install", NeedKind::write, "~/.cache/node/corepack").source == Source::command_text);
}

}  // namespace sandcast::test
