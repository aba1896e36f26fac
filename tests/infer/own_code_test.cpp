// What a project's own Python and JavaScript prove: imports, functions, options, and reads that need nothing.
#include <algorithm>

#include "infer/world.hpp"

namespace sandcast::test {
namespace {

void check_with(const Environment& files, std::initializer_list<std::string_view> examples,
                Platform platform = Platform::linux_os) {
  const World world(files, platform);
  for (const auto example : examples) world.check(example);
}

}  // namespace

TEST_CASE("a local import runs its top level, and only those of its functions that are called") {
  check_with(
      {{"lib/__init__.py", ""},
       {"lib/store.py",
        "import os\nfrom pathlib import Path\nHOME = Path.home() / '.app'\nos.makedirs(HOME)\n"
        "def save(name):\n    (HOME / name).write_text('x')\n"
        "def wipe():\n    os.remove('/srv/data')\n"
        "if __name__ == '__main__':\n    open('/srv/main', 'w')\n"},
       {"a.py", "from lib.store import save\nsave('state')\n"},
       {"b.py", "import c\n"},
       {"c.py", "import b\nopen('/srv/c', 'w')\n"},
       {"log.js", "exports.note = (file) => require('fs').appendFileSync(file, 'x');\n"},
       {"main.js", "const { note } = require('./log');\nnote('/srv/notes');\n"}},
      {"python3 a.py => write ~/.app, write ~/.app/state, no write /srv/data, no write /srv/main",
       "python3 lib/store.py => write /srv/main", "python3 b.py => write /srv/c", "node main.js => write /srv/notes"});
}

TEST_CASE("a script's options take the value that it was given, or their default") {
  check_with({{"a.py",
               "import argparse\np = argparse.ArgumentParser()\np.add_argument('--out', default='/srv/usual')\n"
               "a = p.parse_args()\nopen(a.out, 'w')\n"}},
             {"python3 a.py => write /srv/usual", "python3 a.py --out /srv/x => write /srv/x, no write /srv/usual"});
}

TEST_CASE("code that only reads is not unknown") {
  for (const char* command : {"python3 -c \"import glob\nfor f in glob.glob('src/*.py'): print(open(f).read())\"",
                              "for f in $(find src -name '*.c'); do wc -l \"$f\"; done",
                              "git ls-files | while read f; do head -1 \"$f\"; done"}) {
    CHECK_MESSAGE(World(Environment{{"src/a.c", ""}}).infer(command).unknowns.empty(), command);
  }
}

TEST_CASE("a placeholder is no host") {
  check_with({}, {"curl https://YOUR_HOST/api => no host, unknown", "curl https://<server>/api => no host, unknown"});
}

TEST_CASE("imports ask for the kernel's facilities") {
  check_with(
      {},
      {"python3 -c 'import sysv_ipc' => system system-v-ipc",
       "python3 -c 'from multiprocessing import shared_memory as s; s.SharedMemory().unlink()' => system shared-memory",
       "python3 -c 'import os; os.kill(48211, 9)' => system other-processes"},
      Platform::macos);
  check_with({}, {"python3 -c 'import os; os.setuid(5)' => system user-ids",
                  "python3 -c 'import socket; a, b = socket.socketpair(); a.send(b\"x\")' => system socket-pair"});
}

TEST_CASE("from Python 3.14 worker processes need the socket of a fork server") {
  const std::string pool = "python3 -c 'from multiprocessing import Pool; Pool(2)' => ";
  const std::string socket = "socket /tmp/TMPDIR/pymp-*/listener-*";
  const Environment recent{{".venv/pyvenv.cfg", "version_info = 3.14.1\n"}};
  check_with(recent, {pool + socket, "black src => " + socket, "black a.py => no socket",
                      "python3 -c 'import concurrent.futures as f; f.ProcessPoolExecutor()' => " + socket,
                      "python3 -c 'import multiprocessing as m; m.get_context(\"fork\").Pool()' => no socket",
                      "python3 -c 'import multiprocessing as m; m.cpu_count()' => no socket"});
  check_with({{".python-version", "3.14\n"}}, {pool + socket});
  check_with({{".python-version", "3.14\n"}, {".venv/pyvenv.cfg", "version = 3.13.2\n"}}, {pool + "no socket"});
  check_with(recent, {pool + "no socket"}, Platform::macos);
}

TEST_CASE("a database client that is given its server by name goes past the proxy") {
  for (const char* command : {"python3 -c 'import psycopg2; psycopg2.connect(host=\"db.example\", port=6543)'",
                              "python3 -c 'import redis; redis.Redis(host=\"db.example\", port=6543)'",
                              "node -e 'new pg.Pool({host: \"db.example\", port: 6543})'",
                              "node -e 'new Client({host: \"db.example\", port: 6543, database: \"app\"})'"}) {
    CAPTURE(command);
    const Need need = World().need(command, NeedKind::host, "db.example");
    CHECK(need.direct);
    CHECK(need.port == 6543);
  }
  check_with({}, {"python3 -c 'import pymysql; pymysql.connect(host=\"localhost\", port=3306)' => connect 3306",
                  "python3 -c 'import psycopg; psycopg.connect(host=\"/run/postgresql\")' => no host, unknown",
                  "node -e 'new Client({host: \"api.example\"})' => no host"});
}

TEST_CASE("some of Python's clients go past the proxy") {
  const std::string session = "import aiohttp\ns = aiohttp.ClientSession";
  const std::vector<std::pair<std::string, bool>> cases{
      {"import http.client; http.client.HTTPSConnection('a.example')", true},
      {"import urllib3; urllib3.PoolManager().request('GET', 'https://a.example')", true},
      {"import urllib3; urllib3.request('GET', 'https://a.example')", true},
      {session + "(); s.get('https://a.example')", true},
      {session + "(trust_env=True); s.get('https://a.example')", false},
      {session + "(); import requests; requests.get('https://a.example')", false},
      {"import urllib3, requests; urllib3.disable_warnings(); requests.Session().get('https://a.example')", false},
      {"import urllib.request; urllib.request.urlopen('https://a.example')", false},
  };
  for (const auto& row : cases) {
    const auto needs = World().infer("python3 -c \"" + row.first + "\"").needs;
    const auto is_direct = [](const Need& need) { return need.direct && need.target == "a.example"; };
    CHECK_MESSAGE(std::any_of(needs.begin(), needs.end(), is_direct) == row.second, row.first);
  }
}

TEST_CASE("some clients ask the proxy even for loopback") {
  const std::string url = "http://localhost:8000/";
  const std::vector<std::pair<std::string, bool>> cases{
      {"curl " + url, true},
      {"wget -O- " + url, true},
      {"python3 -c 'import requests; requests.get(\"" + url + "\")'", true},
      {"node -e 'fetch(\"" + url + "\")'", true},
      {"curl --noproxy '*' " + url, false},
      {"wget --no-proxy -O- " + url, false},
      {"export NO_PROXY=localhost; curl " + url, false},
      {"python3 -c 'import http.client as h; h.HTTPConnection(\"localhost:8000\")'", false},
      {"node -e 'page.goto(\"" + url + "\")'", false},
      {"psql -h localhost -p 8000", false},
  };
  for (const auto& row : cases)
    CHECK_MESSAGE(World().need(row.first, NeedKind::connect, "8000").proxied == row.second, row.first);
}

TEST_CASE("frameworks start servers, and libraries need the kernel") {
  const auto python = [](const std::string& code) { return "python3 -c '" + code + "' => "; };
  check_with({}, {python("import uvicorn; uvicorn.run(app)") + "listen 8000",
                  python("from flask import Flask; app = Flask(\"a\"); app.run(port=5055)") + "listen 5055",
                  python("from aiohttp import web; web.TCPSite(runner, \"localhost\", 8898)") + "listen 8898",
                  python("import grpc; server.add_insecure_port(\"[::]:50051\")") + "listen 50051",
                  python("import debugpy; debugpy.listen(5678)") + "listen 5678",
                  python("import typer; app = typer.Typer(); app.run()") + "no listen",
                  "node -e 'new WebSocketServer({port: 3114})' => listen 3114",
                  "node -e 'new WebSocketServer({noServer: true})' => no listen",
                  python("import zmq; s.bind(\"tcp://127.0.0.1:5599\")") + "system network-interfaces",
                  python("import trio; trio.run(main)") + "system socket-pair",
                  python("import torch; DataLoader(data, num_workers=2)") + "socket /tmp/TMPDIR/pymp-*/listener-*",
                  python("import torch; DataLoader(data, num_workers=0)") + "no socket"});
}

TEST_CASE("Java's temporary files go to /tmp, whatever TMPDIR says") {
  check_with(
      {{"A.java", "Files.createTempFile(a, b);"}, {"pom.xml", "<project/>"}, {"src/ATest.java", "@TempDir Path p;"}},
      {"java A.java => write /tmp", "mvn test => write /tmp", "mvn compile => no write /tmp",
       "java -Djava.io.tmpdir=out A.java => no write /tmp"});
}

TEST_CASE("httpx cannot start beside a SOCKS proxy without socksio") {
  const std::string get = "python3 -c 'import httpx; httpx.get(\"http://localhost:8000\")' => ";
  check_with({}, {get + "system no-socks-proxy", "python3 -c 'import httpx; print(httpx.URL(\"/a\"))' => no system",
                  "python3 -c 'import httpx; httpx.Client(trust_env=False)' => no system"});
  check_with({{"uv.lock", "name = \"socksio\"\n"}}, {get + "no system"});
}

TEST_CASE("Maven and Gradle need to be told of the proxy, unless their downloads are cached") {
  Environment files{{"pom.xml", "<project/>"}, {"build.gradle", "repositories { mavenCentral() }"}};
  check_with(files, {"mvn compile => system maven-proxy", "gradle help => system java-proxy",
                     "mvn -o compile => no system", "gradle --offline help => no system", "gradle -v => no system",
                     "mvn -Dhttps.proxyHost=localhost compile => maybe system maven-proxy"});
  files["~/.m2/repository/org/apache/maven/plugins/a"] = files["~/.gradle/caches/modules-2/a"] = "";
  check_with(files, {"mvn compile => soft system maven-proxy", "./gradlew help => soft system java-proxy"});
  files["gradle/wrapper/gradle-wrapper.properties"] = "distributionUrl=https\\://a.example/gradle-9.1-bin.zip\n";
  check_with(files, {"./gradlew --version => system java-proxy"});
}

TEST_CASE("Node's own client goes past the proxy, unless it is told to use it") {
  const auto goes_direct = [](const std::string& start) {
    const auto needs = World().infer(start + " -e \"fetch('https://a.example')\"").needs;
    return std::any_of(needs.begin(), needs.end(), [](const Need& need) { return need.direct; });
  };
  CHECK(goes_direct("node"));
  CHECK_FALSE(goes_direct("NODE_USE_ENV_PROXY=1 node"));
  CHECK_FALSE(goes_direct("bun"));
}

TEST_CASE("an older Node goes past the proxy whatever it is told") {
  const auto is_too_old = [](const Environment& files) {
    World world(files);
    world.site.environment["PATH"] = world.site.absolute("~/node/bin");
    const auto needs = world.infer("NODE_USE_ENV_PROXY=1 node -e \"fetch('https://a.example')\"").needs;
    return std::any_of(needs.begin(), needs.end(), [](const Need& need) { return need.direct && !need.details; });
  };
  const auto installed = [](const std::string& major, const std::string& minor) {
    return Environment{{"~/node/bin/node", ""},
                       {"~/node/include/node/node_version.h",
                        "#define NODE_MAJOR_VERSION " + major + "\n#define NODE_MINOR_VERSION " + minor + "\n"},
                       {".nvmrc", "18\n"}};
  };
  CHECK(is_too_old(installed("20", "20")));
  CHECK(is_too_old(installed("22", "20")));
  CHECK(is_too_old(installed("23", "11")));
  CHECK_FALSE(is_too_old(installed("22", "21")));
  CHECK_FALSE(is_too_old(installed("24", "0")));

  CHECK(is_too_old({{".nvmrc", "\xEF\xBB\xBFv20.11.1\r\n"}}));
  CHECK(is_too_old({{".node-version", "22.11.0\n"}}));
  CHECK(is_too_old({{".tool-versions", "ruby 3.3.0\nnodejs 20.11.1\n"}}));
  CHECK(is_too_old({{"mise.toml", "[tools]\nnode = \"20\"\n"}}));
  CHECK(is_too_old({{"package.json", R"({"volta": {"node": "20.11.1"}})"}}));
  CHECK_FALSE(is_too_old({{".nvmrc", "22\n"}}));
  CHECK_FALSE(is_too_old({{".nvmrc", "lts/*\n"}}));
  CHECK_FALSE(is_too_old({}));
}

}  // namespace sandcast::test
