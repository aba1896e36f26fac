"""Real tools under the policy that sandcast infers from a small history of them."""

import base64
import hashlib
import io
import json
import socket
import tarfile

from run_support import PUBLIC, Sandboxed, as_ordinary_user, free_port, wait_until


def package(name):
    packed = io.BytesIO()
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0"}), "index.js": "module.exports = 42;"}
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for file, content in files.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    return packed.getvalue()


class Workloads(Sandboxed):
    def inferred_policy(self, *commands, options=()):
        for session in ("one", "two"):
            self.log_session(session, commands * 3)
        exported = self.sandcast("export", "--target", "sandcast", "--accept", "recommended", *options).stdout
        return "--policy", self.write("~/inferred.toml", exported)

    def test_git_commit(self):
        self.write("a.txt", "a")
        command = "git add -A && git commit -m first"
        self.assertEqual(self.sh(command, *self.inferred_policy(command)).stderr, "")
        self.assertEqual(self.outside("git show --name-only --format=%s").split(), ["first", "a.txt"])

    def npm_install(self, host, accepted):
        self.require("npm")
        port = free_port()
        registry = f"http://{host}:{port}"
        tarball = package("answer")
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(tarball).digest()).decode()
        dist = {"tarball": f"{registry}/a.tgz", "integrity": integrity}
        versions = {"1.0.0": {"name": "answer", "version": "1.0.0", "dist": dist}}
        index = {"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        server = self.serve((host, port), {"/answer": json.dumps(index).encode(), "/a.tgz": tarball})
        self.write("package.json", {"name": "app", "dependencies": {"answer": "1.0.0"}})
        self.write(".npmrc", "audit=false\nupdate-notifier=false\n")
        self.write("~/.npmrc", f"registry={registry}/\n//{host}:{port}/:_authToken=s3cret\n")
        policy = self.inferred_policy("npm install", options=("--accept", accepted.format(port)))
        done = self.sh("npm install >&2; node -p 'require(`answer`)'; ! grep -rs s3cret ~", *policy)
        self.assertEqual(done.stdout, "42\n")
        self.assertEqual(server.asked, ["/answer", "/a.tgz"])

    def test_npm_install_from_loopback(self):
        self.npm_install("127.0.0.1", "connect:{}")

    def test_npm_install_through_the_proxy(self):
        self.npm_install(PUBLIC, "host:" + PUBLIC + ":{}")

    def test_maven_uses_the_proxy_and_starts_without_its_settings(self):
        if self.identity:
            self.skipTest("a JVM is slow to start, and the other user adds nothing")
        self.require("mvn")
        port = free_port()
        parent = self.write_maven_project(f"http://{PUBLIC}:{port}")
        server = self.serve((PUBLIC, port), {"/a/base/1/base-1.pom": parent})
        self.write("~/.m2/settings.xml", "<settings><!-- s3cret --></settings>")
        policy = self.policy(hosts=[f"{PUBLIC}:{port}"], writes=["~/.m2/repository"])
        java = {"MAVEN_OPTS": f"-Duser.home={self.home} -XX:TieredStopAtLevel=1"}
        self.sh("mvn -B -q -gs global.xml validate; ! grep -r s3cret ~/.m2", *policy, env=java)
        self.assertIn("/a/base/1/base-1.pom", server.asked)

    def test_cpp_build(self):
        self.require("make", "g++")
        self.write("main.cpp", 'extern "C" int puts(const char*);\nint main() { puts("built"); }\n')
        self.write("Makefile", "build/app: main.cpp\n\tmkdir -p build\n\tg++ -o $@ $<\n")
        self.assertEqual(self.sh("make -s && build/app", *self.inferred_policy("make -s")).stdout, "built\n")

    def test_dev_server(self):
        port = free_port()
        self.write("index.html", "page")
        serve, fetch = f"python3 -m http.server {port}", f"curl -sf http://localhost:{port}/"
        policy = self.inferred_policy(serve, fetch, options=("--accept", f"connect:{port}"))
        process = self.start(f"echo; exec {serve}", *policy)

        def is_up():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        wait_until(is_up)
        self.assertEqual(self.sh(fetch, *policy).stdout, "page")
        process.terminate()
        self.finish(process, 143)


WorkloadsAsOrdinaryUser = as_ordinary_user(Workloads)
