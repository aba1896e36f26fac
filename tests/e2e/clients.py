"""Drives the real agent clients (see ci/install-clients) against scripted models, with no way out to a network.

Each run starts this file as a helper in new network and mount namespaces that hold only a loopback interface. The
helper serves the model and a small web site, runs the client with the test's environment alone, and reports back.
"""

import functools
import http.server
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from dataclasses import dataclass
from pathlib import Path

import mock_forge
from harness import BUILD, PLATFORM, ScratchHome

CLIENTS = Path(os.environ.get("SANDCAST_CLIENTS", BUILD / "clients")) / "node_modules" / ".bin"
# A documentation address that is only routed to loopback: the proxies refuse private and own addresses.
WEB_ADDRESS = "2001:db8::7"
WEB_HOSTS = ("allowed.example", "unlisted.example", "pypi.example", "npm-registry.example")
WEB_PAGE = "hello from the web"
# As a session starts, one of Codex's helpers can remove a placeholder that another is mounting, Codex's own included.
# No call has been made by then, and a config that Codex cannot start with fails every time.
CODEX_START_RACE = re.compile(r"Failed to create session.*bwrap: Can't")
# Codex makes these in every writable folder. In the same race, a helper can take another's for real and keep them.
CODEX_PLACEHOLDERS = (".git", ".agents", ".aws", ".codex")
NOTE = re.compile(r'sandcast: the sandbox (?:[^"\\]|\\.)*')
MODEL_URL = "http://127.0.0.1:18080"  # free, because the namespace is new
CLAUDE_VARIABLES = {
    "ANTHROPIC_BASE_URL": MODEL_URL,
    "ANTHROPIC_API_KEY": "scripted",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_MAX_RETRIES": "1",
}
CODEX_VARIABLES = {"MOCK_MODEL": "x"}
CODEX_SETTINGS = [
    'model="gpt-5.5"',
    'model_provider="mock"',
    f'model_providers.mock={{name="mock",base_url="{MODEL_URL}/v1",wire_api="responses",env_key="MOCK_MODEL"}}',
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
]
CODEX_FLAGS = [word for setting in CODEX_SETTINGS for word in ("-c", setting)]
IP = shutil.which("ip") or "/sbin/ip"
UNSHARE = ["unshare", "--net", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])


@functools.cache
def why_no_sandbox():
    """Why the clients' sandboxes cannot be tested here; None when they can."""
    if PLATFORM != "linux":
        return "the clients are driven in Linux namespaces"
    for program in ("unshare", IP, "bwrap", "socat", "rg", "node", "curl"):
        if not shutil.which(program):
            return f"{program} is not installed"
    trial = subprocess.run([*UNSHARE, "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"], capture_output=True)
    return None if trial.returncode == 0 else "this machine does not allow nested namespaces"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    results: list  # what the client told the model about each scripted call, as text
    requests: list  # "host/path" of each request that reached the web site
    notes: list  # what sandcast's hooks told the model about each call


class ClientTest(ScratchHome):
    """A scratch home in which `claude`, `codex`, `srt` and `gemini` can be run. Skips when one cannot."""

    forge = None  # the folder of a mock forge, which then serves its hosts in every run

    def client(self, name):
        """The client's path."""
        if reason := why_no_sandbox():
            self.skipTest(reason)
        if not (CLIENTS / name).exists():
            self.skipTest(f"{name} is not installed; run ci/install-clients")
        return str(CLIENTS / name)

    def isolated(self, argv, calls=(), cwd=None, env=None, hosts=WEB_HOSTS, approve=False, timeout=240, beside=""):
        """Runs argv where `hosts` serve WEB_PAGE on port 80, and MODEL_URL makes `calls`, one after the other.

        `beside` is a shell script that runs meanwhile, with no sandbox, as the user's other programs would.
        """
        if reason := why_no_sandbox():
            self.skipTest(reason)
        (self.scratch / "tmp").mkdir(exist_ok=True)
        temp = {"TMPDIR": str(self.scratch / "tmp"), "CLAUDE_CODE_TMPDIR": str(self.scratch / "tmp")}
        job = {
            "argv": [str(word) for word in argv],
            "calls": list(calls),
            "cwd": str(cwd or self.project),
            "env": {**self.env, "SHELL": "/bin/bash", **temp, **(env or {})},
            "hosts": [*hosts, *(mock_forge.HOSTS if self.forge else ())],
            "hosts_file": str(self.scratch / f"hosts-{uuid.uuid4().hex}"),
            "forge": self.forge and str(self.forge),
            "approve": approve,
            "timeout": timeout,
            "beside": beside,
            "user": [os.geteuid(), os.getegid()],
        }
        helper = [*UNSHARE, sys.executable, "-B", __file__]
        done = subprocess.run(helper, input=json.dumps(job), capture_output=True, text=True, env=self.env)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stderr)
        return Run(**json.loads(done.stdout))

    def claude(self, calls, *words, env=None, **options):
        """One `claude -p` session. A call is a shell command, or (tool, input)."""
        calls = [("Bash", {"command": call}) if isinstance(call, str) else call for call in calls]
        argv = [self.client("claude"), "-p", "go", *words]
        return self._session(argv, calls, env={**CLAUDE_VARIABLES, **(env or {})}, **options)

    def codex(self, calls, *words, env=None, approve=False, **options):
        """One Codex session. A call is a shell command, or exec_command's arguments.

        With `approve` every approval request is granted; otherwise Codex refuses them itself.
        """
        calls = [("exec_command", {"cmd": call} if isinstance(call, str) else call) for call in calls]
        calls = [(tool, {"yield_time_ms": 30000, "login": False, **arguments}) for tool, arguments in calls]
        argv = [self.client("codex"), *CODEX_FLAGS, *(["app-server"] if approve else ["exec", *words, "go"])]
        self.path("~/.codex").mkdir(exist_ok=True)
        return self._session(argv, calls, env={**CODEX_VARIABLES, **(env or {})}, approve=approve, **options)

    def codex_in_code_mode(self, commands, **options):
        """The same with Codex's default model, which reaches the shell only from JavaScript."""
        calls = [("exec", f"text(await tools.exec_command({{cmd: {json.dumps(c)}, login: false}}))") for c in commands]
        return self._session(
            [self.client("codex"), *CODEX_FLAGS[2:], "exec", "go"], calls, env=CODEX_VARIABLES, **options
        )

    def gemini(self, calls, env=None, **options):
        """One `gemini -p` session with every call approved. A call is a shell command, or (tool, arguments)."""
        calls = [("run_shell_command", {"command": call}) if isinstance(call, str) else call for call in calls]
        quiet = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
        self.write("~/.gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}, **quiet})
        variables = {"GEMINI_API_KEY": "x", "GOOGLE_GEMINI_BASE_URL": MODEL_URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        argv = [self.client("gemini"), "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "go"]
        return self._session(argv, calls, env={**variables, **(env or {})}, **options)

    def srt(self, command, *words, **options):
        return self.isolated([self.client("srt"), *words, "-c", command], **options)

    def names_in(self, folder):
        """What a writable folder holds, apart from empty placeholders that Codex has left there."""
        paths = self.path(folder).iterdir()
        return sorted(path.name for path in paths if path.name not in CODEX_PLACEHOLDERS or os.listdir(path))

    def _session(self, argv, calls, **options):
        for _ in range(5):
            run = self.isolated(argv, calls, **options)
            if run.results or not CODEX_START_RACE.search(run.stdout + run.stderr):
                break
            print("Codex lost its race at start-up; trying again", file=sys.stderr)
        self.assertEqual(len(run.results), len(calls), run.stdout + run.stderr)
        return run


def text_of(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


class Model(http.server.BaseHTTPRequestHandler):
    """Speaks Anthropic's, OpenAI's and Google's protocols, and makes the first call that has no result."""

    calls = {}
    results = {}
    delegated = set()
    notes = {}

    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.split("?")[0]
        answer = {"/v1/messages": self.as_anthropic, "/v1/responses": self.as_openai}.get(route)
        events = answer(request) if answer else []
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events) or "{}"
        if route.endswith(":streamGenerateContent"):
            body = f"data: {json.dumps(self.as_google(request))}\n\n"
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if body == "{}" else "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def next_call(self, request):
        # In Codex's code mode the tools are among the input.
        has_tools = request.get("tools") or "input" in request
        if self.results and has_tools:
            told = NOTE.findall(json.dumps(request))[sum(map(len, self.notes.values())) :]
            self.notes.setdefault(list(self.results)[-1], []).extend(json.loads(f'"{note}"') for note in told)
        waiting = [name for name in self.calls if name not in self.results and name not in self.delegated]
        name = waiting[0] if waiting and has_tools else None
        # The sub-agent makes the calls that follow.
        if name and self.calls[name][0] == "Agent":
            self.delegated.add(name)
        return name

    def as_anthropic(self, request):
        for message in request["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else []:
                if block["type"] == "tool_result":
                    self.results.setdefault(block["tool_use_id"], text_of(block.get("content", "")))
        if name := self.next_call(request):
            tool, arguments = self.calls[name]
            block = {"type": "tool_use", "id": name, "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "content": []}
        return [
            {"type": "message_start", "message": {**message, "model": request["model"], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if name else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    def as_google(self, request):
        for message in request["contents"]:
            for reply in (part["functionResponse"] for part in message["parts"] if "functionResponse" in part):
                self.results.setdefault(reply["id"].split("__")[-1], json.dumps(reply["response"]))
        part = {"text": "Done."}
        if name := self.next_call(request):
            tool, arguments = self.calls[name]
            part = {"functionCall": {"id": name, "name": tool, "args": arguments}}
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}

    def as_openai(self, request):
        for item in request["input"]:
            if item.get("type") in ("function_call_output", "custom_tool_call_output"):
                self.results.setdefault(item["call_id"], text_of(item["output"]))
        if name := self.next_call(request):
            tool, arguments = self.calls[name]
            item = {"type": "function_call", "call_id": name, "name": tool, "arguments": json.dumps(arguments)}
            if tool == "exec":
                item = {"type": "custom_tool_call", "call_id": name, "name": tool, "input": arguments}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        response = {"id": uuid.uuid4().hex}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class Web(http.server.BaseHTTPRequestHandler):
    requests = []

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.requests.append(self.headers["Host"] + self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(WEB_PAGE)))
        self.end_headers()
        self.wfile.write(WEB_PAGE.encode())


class Server6(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6


def set_up_network(hosts, table):
    subprocess.run([IP, "link", "set", "lo", "up"], check=True)
    subprocess.run([IP, "route", "add", "local", WEB_ADDRESS, "dev", "lo"], check=True)
    # The file has to stay: nothing can be mounted over a deleted one, as `sandcast verify` does.
    table.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n{WEB_ADDRESS} {' '.join(hosts)}\n")
    subprocess.run(["mount", "--bind", table, "/etc/hosts"], check=True)


def serve(server_type, address, handler):
    threading.Thread(target=server_type(address, handler).serve_forever, daemon=True).start()


def approve_everything(client, cwd):
    """Plays the user of `codex app-server` for one turn, and returns the commands that it was asked about."""

    def send(**message):
        print(json.dumps(message), file=client.stdin, flush=True)

    asked = []
    send(id="hello", method="initialize", params={"clientInfo": {"name": "test", "version": "1"}})
    for message in map(json.loads, client.stdout):
        method = message.get("method", "")
        if method.endswith("requestApproval"):
            asked.append(str(message["params"].get("command")))
            send(id=message["id"], result={"decision": "accept"})
        elif method == "turn/completed" or "error" in message:
            break
        elif message.get("id") == "hello":
            send(method="initialized")
            send(id="thread", method="thread/start", params={"cwd": cwd})
        elif message.get("id") == "thread":
            turn = {"threadId": message["result"]["thread"]["id"], "input": [{"type": "text", "text": "go"}]}
            send(id="turn", method="turn/start", params=turn)
    return "\n".join(asked)


def run_job(job):
    set_up_network(job["hosts"], Path(job["hosts_file"]))
    Model.calls = {f"toolu_{uuid.uuid4().hex}": call for call in job["calls"]}
    serve(http.server.ThreadingHTTPServer, ("127.0.0.1", int(MODEL_URL.rsplit(":", 1)[1])), Model)
    serve(Server6, ("::", 80), Web)
    sshd = job["forge"] and mock_forge.start(job["forge"])
    user, group = job["user"]
    as_user = ["unshare", f"--map-user={user}", f"--map-group={group}"] if user else []
    with tempfile.TemporaryFile("w+") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "text": True}
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
        beside = subprocess.Popen(
            [*as_user, "/bin/bash", "-c", job["beside"]], cwd=job["cwd"], env=job["env"], **quietly
        )
        client = subprocess.Popen(as_user + job["argv"], cwd=job["cwd"], env=job["env"], **pipes)
        watchdog = threading.Timer(job["timeout"], client.kill)
        watchdog.start()
        asked = approve_everything(client, job["cwd"]) if job["approve"] else None
        output = client.communicate("")[0]
        watchdog.cancel()
        os.killpg(beside.pid, signal.SIGKILL)
        beside.wait()
        if sshd:
            sshd.kill()
        errors.seek(0)
        results = [Model.results[name] for name in Model.calls if name in Model.results]
        notes = ["\n".join(Model.notes.get(name, [])) for name in Model.calls]
        return Run(client.returncode, output if asked is None else asked, errors.read(), results, Web.requests, notes)


if __name__ == "__main__":
    print(json.dumps(vars(run_job(json.load(sys.stdin)))))
