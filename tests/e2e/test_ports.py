"""Listed loopback ports, which the companion carries between calls and the host."""

import re

from harness import BUILD
from served_project import ServedProject, under_both_clients

VITE = BUILD / "twin-packages" / "node_modules"
# A server and a client that know no proxy.
SERVE = """import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with server.accept()[0] as client:
        client.sendall(sys.argv[2].encode())
"""
DIAL = """import socket, sys, time
for _ in range(int(sys.argv[2])):
    try:
        sys.exit(print(socket.create_connection(("localhost", int(sys.argv[1]))).recv(99).decode()))
    except ConnectionRefusedError:
        time.sleep(0.05)
sys.exit("refused")
"""


@under_both_clients
class Ports(ServedProject):
    def setUp(self):
        super().setUp()
        self.write("~/serve.py", SERVE)
        self.write("~/dial.py", DIAL)

    def both_listed_ports_are_reached_and_no_others(self, client):
        self.apply(client, allow=["listen:4100", "listen:4200", "connect:5432", "connect:5433"])
        beside = """for port in 5432 6379 4200; do python3 ~/serve.py $port "host's" & done
                    python3 ~/dial.py 4100 999 > ~/browser; python3 ~/dial.py 4300 10 >> ~/browser 2>&1
                    python3 ~/dial.py 5433 10 >> ~/browser 2>&1; touch ~/done; wait"""
        self.check(
            client,
            ["for port in 4300 5433; do python3 ~/serve.py $port other & done; python3 ~/serve.py 4100 app"],
            ("python3 ~/dial.py 4100 200", True, "app"),
            ("python3 ~/dial.py 5432 1", True, "host's"),
            ("python3 ~/dial.py 4300 5", False, "refused"),
            ("python3 ~/dial.py 6379 5", False, "refused"),
            ("python3 ~/dial.py 4200 5", False, "refused"),
            "until [ -e ~/done ]; do sleep 0.1; done",
            beside=beside,
        )
        self.assertEqual(self.path("~/browser").read_text().split(), ["app", "refused", "refused"])
        verdicts = [self.forecast(client, f"psql -h localhost -p {port}")["verdict"] for port in (5432, 4100, 6379)]
        self.assertEqual(verdicts, ["works", "works", "breaks"])

    def both_a_port_that_the_command_binds_stays_free(self, client):
        self.apply(client, allow=["listen:4100", "connect:4100"])
        own = "python3 -m http.server 4100 2>/dev/null & "
        own += "curl -sS --retry 9 --retry-connrefused --retry-delay 1 localhost:4100/a.txt; kill $!"
        self.check(
            client,
            ("python3 ~/dial.py 4100 200", True, "host's"),
            (own, True, "one"),
            beside="""python3 ~/serve.py 4100 "host's" """,
        )

    def both_a_workspaces_server_reads_its_opened_dotenv(self, client):
        opened = self.write("packages/api/.env", "PORT=4200\n")
        self.path("node_modules/@app").mkdir(parents=True)
        self.path("node_modules/@app/api").symlink_to("../../packages/api")
        self.apply(client, allow=["dotenv:./packages/api/.env"])
        command = "node --env-file=packages/api/.env -p process.env.PORT"
        self.check(client, (command, True, "4200"), ("echo x | tee -a packages/api/.en?", False, ""))
        self.assertEqual(opened.read_text(), "PORT=4200\n")
        self.sandcast("apply", "--yes", "--target", client, "--refuse", "dotenv:./packages/api/.env")
        self.check(client, (command, False, ""))

    def test_a_dev_servers_port_is_listed_beside_any_port(self):
        self.log_session("tuesday", ["npx vite", "python3 -m http.server 0"])
        self.apply("claude")
        self.assertEqual(self.forecast("claude", "curl localhost:5173")["verdict"], "works")

    def test_without_the_rule_nothing_is_carried(self):
        self.apply("claude", "--refuse", "companion:ports", allow=["connect:5432"])
        self.assertEqual(self.forecast("claude", "psql -h localhost")["verdict"], "breaks")
        self.check("claude", ("python3 ~/dial.py 5432 10", False, "refused"), beside="python3 ~/serve.py 5432 db")

    def test_vite_does_not_restart_for_a_hidden_dotenv(self):
        if not VITE.exists():
            self.skipTest("Vite is not installed; run ci/install-twin-packages")
        self.write("index.html", "<title>Shop</title>")
        self.apply("claude", allow=["listen:5173"])
        run = self.check(
            "claude",
            [f"{VITE}/.bin/vite > vite.log 2>&1"],
            ("curl -sS --retry 20 --retry-connrefused --retry-delay 1 localhost:5173", True, "Shop"),
            ("sleep 2; cat vite.log", True, "ready"),
            beside="while sleep 0.1; do echo > /dev/null; touch /dev/null; done",
        )
        self.assertEqual(re.findall("restart", run.results[-1]), [])
