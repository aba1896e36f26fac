"""A small GitHub for the broker's tests: REST, GraphQL, git and Git LFS over TLS, and git over SSH.

It takes one dummy token, which may do anything to any repository, as a user's own login would.
"""

import base64
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote

TOKEN = "gho_" + "dummy0" * 6
CLONE_TOKEN = "CLONE" + "TOKEN0" * 4
ENTERPRISE = "git.corp.example"
STORAGE = "storage.example"
OLD_FORGE = "old-forge.example"  # speaks only git's first protocol
HOSTS = ("github.com", "api.github.com", "uploads.github.com", ENTERPRISE, STORAGE, OLD_FORGE, "tls.example")
PRIVATE = {"acme/app": True, "acme/secret": True, "open/lib": False}
SSH_PORT = 2222
PROXY_PORT = 3128
SSHD = shutil.which("sshd", path="/usr/sbin:/usr/bin")
USER = {"__typename": "User", "id": "U_1", "login": "dev", "name": "Dev"}
WHEN = "2026-01-01T00:00:00Z"


def quietly(*argv, **options):
    return subprocess.run([str(word) for word in argv], check=True, capture_output=True, **options)


def prepare(folder):
    """Makes the certificates, keys and bare repositories."""
    folder.mkdir()
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "30"]
    quietly(*new, "-subj", "/CN=Mock CA", "-keyout", "ca.key", "-out", "ca.pem", cwd=folder)
    names = "subjectAltName=" + ",".join("DNS:" + host for host in HOSTS)
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", names, "-addext", "basicConstraints=CA:FALSE"]
    quietly(*new, *signed, "-subj", "/CN=github.com", "-keyout", "site.key", "-out", "site.pem", cwd=folder)
    for name in PRIVATE:
        git = ["git", "-C", folder / f"{name}.git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
        options = {"env": {"PATH": os.environ["PATH"], "HOME": str(folder)}, "text": True}
        quietly("git", "init", "--bare", "-b", "main", folder / f"{name}.git", **options)
        quietly(*git, "config", "receive.advertisePushOptions", "true", **options)
        tree = quietly(*git, "mktree", input="", **options).stdout.strip()
        commit = quietly(*git, "commit-tree", "-m", "first of " + name, tree, **options).stdout.strip()
        quietly(*git, "update-ref", "refs/heads/main", commit, **options)


def start_sshd(folder):
    """Lets in the key that `folder`/id.pub names, and runs git in `folder`."""
    settings = {
        "ListenAddress": f"[::]:{SSH_PORT}",
        "HostKey": folder / "host_key",
        "AuthorizedKeysFile": folder / "id.pub",
        "ForceCommand": f"cd {folder} && HOME={folder} exec sh {folder}/serve.sh",
        "AcceptEnv": "GIT_PROTOCOL",
        "StrictModes": "no",
        "PidFile": "none",
    }
    action = json.dumps({"href": "https://github.com/acme/app.git/info/lfs", "header": {"Authorization": login()}})
    (folder / "serve.sh").write_text(
        f"case $SSH_ORIGINAL_COMMAND in git-lfs-authenticate*) echo '{action}' ;;\n"
        '*) exec git-shell -c "$(echo "$SSH_ORIGINAL_COMMAND" | sed "s#\'/#\'#")" ;; esac\n'
    )
    quietly("mount", "-t", "tmpfs", "tmpfs", "/run")
    os.mkdir("/run/sshd")
    options = [word for name, value in settings.items() for word in ("-o", f"{name}={value}")]
    server = subprocess.Popen([SSHD, "-D", "-e", "-f", "/dev/null", *options], stderr=subprocess.PIPE, text=True)
    assert "listening" in (said := server.stderr.readline()), said
    threading.Thread(target=server.stderr.read, daemon=True).start()
    return server


def login():
    return "Basic " + base64.b64encode(b"x-access-token:" + TOKEN.encode()).decode()


class Query:
    """A GraphQL document. A selection is a list of (alias, field, arguments, selection)."""

    def __init__(self, text, variables):
        self.words = re.findall(r'"(?:\\.|[^"\\])*"|\.\.\.|[$@]?[\w-]+|[{}()\[\]:=]', text)
        self.variables, self.fragments = dict(variables or {}), {}
        while self.words:
            head = []
            while self.words[0] != "{":
                head.append(self.words.pop(0))
                if head[-1] == "=":
                    name = next(word for word in reversed(head) if word[0] == "$")
                    self.variables.setdefault(name[1:], self.value())
            if head[:1] == ["fragment"]:
                self.fragments[head[1]] = self.selection()
            else:
                self.kind, self.top = (head or ["query"])[0], self.selection()

    def value(self):
        word = self.words.pop(0)
        if word == "{":
            return self.members("}")
        if word == "[":
            items = []
            while self.words[0] != "]":
                items.append(self.value())
            self.words.pop(0)
            return items
        return self.variables.get(word[1:]) if word[0] == "$" else json.loads(word) if word[0] == '"' else word

    def members(self, end):
        found = {}
        while (name := self.words.pop(0)) != end:
            self.words.pop(0)
            found[name] = self.value()
        return found

    def arguments(self):
        return self.members(")") if self.words[0] == "(" and self.words.pop(0) else {}

    def selection(self):
        if not self.words or self.words[0] != "{":
            return None
        self.words.pop(0)
        fields = []
        while (alias := self.words.pop(0)) != "}":
            field = alias
            if alias == "...":
                field = self.words.pop(0)
                field = self.words.pop(0) if field == "on" else field
            elif self.words[0] == ":":
                _, field = self.words.pop(0), self.words.pop(0)
            given = self.arguments()
            while self.words[0].startswith("@") and self.words.pop(0):
                self.arguments()
            fields.append((alias, field, given, self.selection()))
        return fields

    def select(self, value, fields):
        """What the mock does not model is null."""
        if value is None or fields is None:
            return value
        if isinstance(value, list):
            return [self.select(item, fields) for item in value]
        out = {}
        for alias, field, given, below in fields:
            if alias != "...":
                found = value.get(field)
                out[alias] = self.select(found(given) if callable(found) else found, below)
            elif below is None or value.get("__typename") == field:
                out.update(self.select(value, below or self.fragments[field]))
        return out


def connection(nodes):
    return {"nodes": nodes, "totalCount": len(nodes), "pageInfo": {"hasNextPage": False, "endCursor": ""}}


class Forge(ThreadingHTTPServer):
    """Appends each request to `folder`/requests.jsonl."""

    address_family = socket.AF_INET6

    def __init__(self, folder):
        self.folder = Path(folder)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.folder / "site.pem", self.folder / "site.key")
        self.nodes = {}
        for name in PRIVATE:
            self.add_repository(name)
        super().__init__(("::", 443), Handler)

    def finish_request(self, request, client):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            with self.tls.wrap_socket(request, server_side=True) as secured:
                Handler(secured, client, self)
        except OSError:
            pass  # the client does not trust ca.pem, or went away

    def add(self, kind, name, **fields):
        node = {"__typename": kind, "id": f"{kind}_{name}_{fields.get('number', 0)}", **fields}
        self.nodes[node["id"]] = node
        return node

    def within(self, name, *kinds):
        return [n for n in self.nodes.values() if n["__typename"] in kinds and n["repository"]["nameWithOwner"] == name]

    def add_repository(self, name):
        def numbered(given):
            return next(
                (n for n in self.within(name, "PullRequest", "Issue") if n["number"] == int(given["number"])), None
            )

        def pulls(given):
            found = self.within(name, "PullRequest")
            return connection([pull for pull in found if given.get("headRefName") in (None, pull["headRefName"])])

        owner = {"__typename": "Organization", "id": "O_1", "login": name.split("/")[0]}
        repository = self.add("Repository", name, nameWithOwner=name, owner=owner, description=f"About {name}")
        repository.update(
            name=name.split("/")[1], url=f"https://github.com/{name}", viewerPermission="WRITE", hasIssuesEnabled=True,
            defaultBranchRef={"name": "main"}, pullRequest=numbered, issue=numbered, issueOrPullRequest=numbered,
            pullRequests=pulls, issues=lambda _: connection(self.within(name, "Issue")), tempCloneToken=CLONE_TOKEN,
            labels=connection([{"id": "Label_bug", "name": "bug"}]), releases=connection([]),
        )  # fmt: skip
        owner["repository"] = lambda given: self.nodes.get(f"Repository_{owner['login']}/{given['name']}_0")
        pull = self.add_item("PullRequest", {"repositoryId": repository["id"], "title": f"First pull of {name}"})
        pull["reviewThreads"] = connection([self.add("PullRequestReviewThread", name, repository=repository)])
        self.add_item("Issue", {"repositoryId": repository["id"], "title": f"First issue of {name}"})

    def add_item(self, kind, given):
        repository = self.nodes[given["repositoryId"]]
        name = repository["nameWithOwner"]
        number = len(self.within(name, "PullRequest", "Issue")) + 1
        check = {"__typename": "CheckRun", "name": "build", "status": "COMPLETED", "conclusion": "SUCCESS"}
        commit = {"commit": {"oid": "0" * 40, "statusCheckRollup": {"contexts": connection([check])}}}
        url = f"https://github.com/{name}/{'pull' if kind == 'PullRequest' else 'issues'}/{number}"
        item = self.add(kind, name, number=number, url=url, state="OPEN", author=USER, repository=repository)
        item.update(baseRefName="main", headRefName="first", headRepositoryOwner=repository["owner"], createdAt=WHEN)
        item.update(
            headRepository=repository,
            mergeStateStatus="CLEAN",
            commits=connection([commit]),
            comments=connection([]),
            **given,
        )
        return item

    def graphql(self, request):
        query = Query(request["query"], request.get("variables"))
        root = {
            "viewer": USER,
            "repository": lambda given: self.nodes.get(f"Repository_{given['owner']}/{given['name']}_0"),
            "node": lambda given: self.nodes.get(given["id"]),
            "search": lambda given: {**connection([]), "issueCount": 0, "edges": []},
            "__type": {"fields": []},
        }
        if query.kind == "mutation":
            root = {
                field: {"commentEdge": {"node": {"url": "https://github.com/comment"}}} for _, field, *_ in query.top
            }
            root["createPullRequest"] = lambda given: {"pullRequest": self.add_item("PullRequest", given["input"])}
            root["createIssue"] = lambda given: {"issue": self.add_item("Issue", given["input"])}
        return {"data": query.select(root, query.top)}, [
            field for _, field, *_ in query.top if query.kind == "mutation"
        ]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def read_body(self):
        if "chunked" in self.headers.get("Transfer-Encoding", ""):
            body = bytearray()
            while size := int(self.rfile.readline().split(b";")[0], 16):
                body += self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else bytes(body)

    def answer(self, status, body, headers=()):
        if not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), [("Content-Type", "application/json"), *headers]
        with open(self.server.folder / "requests.jsonl", "a") as log:
            print(json.dumps({**self.entry, "status": status}), file=log)
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def handle_any(self):
        body, host = self.read_body(), self.headers["Host"].split(":")[0]
        path, _, query = self.path.partition("?")
        shown = self.headers.get("Authorization", "")
        self.entry = {"method": self.command, "host": host, "path": self.path, "login": bool(shown)}
        self.entry.update(token_in_body=TOKEN.encode() in body, body=body[:4000].decode(errors="replace"))
        if host == "tls.example":
            return self.answer(200, b"over TLS: " + body)
        if host == STORAGE:
            return self.storage(path, body)
        api = re.fullmatch(r"/api(?:/v3|/uploads)?(/.*)", path) if host == ENTERPRISE else None
        is_api = api or host.endswith(".github.com")
        is_open = not is_api and path.startswith("/open/") and "receive-pack" not in self.path
        if shown != ("token " + TOKEN if is_api else login()) and not (is_open and not shown):
            return self.answer(401, {"message": "Bad credentials"}, [("WWW-Authenticate", 'Basic realm="GitHub"')])
        if not is_api:
            return self.large_files(json.loads(body)) if "/info/lfs/" in path else self.git(host, path, query, body)
        path = api[1] if api else path
        if path == "/graphql":
            data, self.entry["mutations"] = self.server.graphql(json.loads(body))
            return self.answer(200, data)
        self.rest(unquote(path), parse_qs(query))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    def rest(self, path, query):
        if path in ("/", "/user"):
            return self.answer(200, USER, [("X-Oauth-Scopes", "repo, read:org")])
        if path.startswith("/search/"):
            return self.answer(200, {"total_count": 0, "items": []})
        path = path.replace("/repositories/7/", "/repos/acme/app/").replace("/repositories/8/", "/repos/acme/secret/")
        path = {"/repositories/7": "/repos/acme/app", "/repositories/8": "/repos/acme/secret"}.get(path, path)
        match = re.fullmatch(r"/repos/([^/]+/[^/]+)(.*)", path)
        if not match or match[1] not in PRIVATE:
            return self.answer(404, {"message": "Not Found"})
        name, rest = match.groups()
        api = f"https://api.github.com/repos/{name}"
        if rest == "/pulls/1/comments":
            page = int(query.get("page", ["1"])[0])
            link = f'<https://api.github.com/repositories/7{rest}?page={page + 1}>; rel="next"'
            return self.answer(200, [{"body": f"remark {page}"}], [("Link", link)] * (page < 3))
        if rest.endswith("/logs"):
            return self.answer(302, b"", [("Location", f"https://{STORAGE}{rest}?signature=1")])
        if rest == "/tarball":
            return self.answer(302, b"", [("Location", "https://10.1.2.3/private")])
        if rest == "/pulls/1" and "diff" in self.headers.get("Accept", ""):
            return self.answer(200, b"diff --git a/one b/one\n")
        done = {"status": "completed", "conclusion": "failure", "started_at": WHEN, "completed_at": WHEN}
        run = {"id": 5, "workflow_id": 3, "jobs_url": f"{api}/actions/runs/5/jobs", "created_at": WHEN, **done}
        run["url"] = f"{api}/actions/runs/5"
        job = {"id": 6, "run_id": 5, "name": "build", "steps": [{"name": "Test", "number": 1, **done}], **done}
        workflow = {"id": 3, "name": "CI", "state": "active", "path": ".github/workflows/ci.yml"}
        release = {"id": 9, "tag_name": "v1", "url": f"{api}/releases/9", "html_url": "https://github.com/release"}
        release.update(upload_url=api.replace("api.", "uploads.") + "/releases/9/assets{?name,label}", assets=[])
        release.update(published_at=WHEN)
        answers = {
            "": {
                "full_name": name,
                "default_branch": "main",
                "private": PRIVATE[name],
                "temp_clone_token": CLONE_TOKEN,
            },
            "/issues/1": {"number": 1, "pull_request": {}},
            "/issues/2": {"number": 2},
            "/actions/runs": {"total_count": 1, "workflow_runs": [run]},
            "/actions/runs/5": run,
            "/actions/runs/5/jobs": {"total_count": 1, "jobs": [job]},
            "/actions/workflows": {"total_count": 1, "workflows": [workflow]},
            "/actions/workflows/3": workflow,
            "/check-runs/6/annotations": [],
            "/actions/runs/5/artifacts": {"artifacts": []},
            **dict.fromkeys(["/releases", "/releases/9", "/releases/tags/v1"], release),
        }
        if rest in answers or self.command not in ("GET", "HEAD"):
            return self.answer(200, answers.get(rest, {}))
        self.answer(404, {"message": "Not Found"})

    def storage(self, path, body):
        if path.endswith("/logs"):
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as logs:
                logs.writestr("build/1_Test.txt", "the test failed\n")
            return self.answer(200, packed.getvalue())
        file = self.server.folder / path[1:]
        if self.headers.get("X-Signature") != CLONE_TOKEN:
            return self.answer(403, b"")
        if self.command == "PUT" and hashlib.sha256(body).hexdigest() == file.name:
            file.write_bytes(body)
        self.answer(200, file.read_bytes() if self.command == "GET" else b"")

    def large_files(self, batch):
        for one in batch["objects"]:
            link = {"href": f"https://{STORAGE}/{one['oid']}", "header": {"X-Signature": CLONE_TOKEN}}
            one["actions"] = {batch["operation"]: link}
        self.answer(200, {"objects": batch["objects"]})

    def git(self, host, path, query, body):
        variables = {
            "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(self.server.folder), "HOME": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "dev", "REQUEST_METHOD": self.command, "QUERY_STRING": query,
            "PATH_INFO": re.sub(r"^(/[^/]+/[^/]+?)(\.git)?/", r"\1.git/", path), "CONTENT_LENGTH": str(len(body)),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "GIT_PROTOCOL": "" if host == OLD_FORGE else self.headers.get("Git-Protocol", ""),
        }  # fmt: skip
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        self.answer(int(headers.pop("Status", "200")[:3]), content, headers.items())


class CompanyProxy(BaseHTTPRequestHandler):
    """Leads every tunnel to the forge, and appends what was asked for to `folder`/tunnels."""

    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        with open(self.server.folder / "tunnels", "a") as log:
            print(self.path, file=log)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.server.forge.finish_request(self.connection, self.client_address)


class ProxyServer(ThreadingHTTPServer):
    address_family = socket.AF_INET6


def start(folder):
    """Serves on every address of this network. Returns the sshd, if `folder` has a key for it."""
    proxy = ProxyServer(("::", PROXY_PORT), CompanyProxy)
    proxy.folder, proxy.forge = Path(folder), Forge(folder)
    for server in (proxy, proxy.forge):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    return start_sshd(Path(folder)) if (Path(folder) / "id.pub").exists() else None
