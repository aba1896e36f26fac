#include "audit/document.hpp"
#include "audit/fixture.hpp"

using namespace sandcast;
using audit::Code;
using test::Machine;

namespace {

// The codes that containers raise, as one string.
std::string exposure_of(const Machine& machine) {
  Strings codes;
  for (const auto& finding : machine.audit().findings) {
    if (finding.subject != "Claude Code") codes.emplace_back(audit::kind_of(finding.code).name);
  }
  return text::join(codes, " ");
}

}  // namespace

TEST_CASE("Compose spells mounts, rights and variables in many ways") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"volumes: ['/var/run/docker.sock:/var/run/docker.sock:ro']", "engine-socket"},
      {"volumes: ['${XDG_RUNTIME_DIR}/podman/podman.sock:/s']", "engine-socket"},
      {"volumes: ['${SOCKET:-/var/run/docker.sock}:/s']", "engine-socket"},
      {"volumes: [{type: bind, source: /run/docker.sock, target: /s}]", "engine-socket"},
      {"volumes: ['/:/host']", "engine-socket host-folder identity-passed"},
      {"volumes: ['~/.aws:/root/.aws:ro']", "identity-passed"},
      {"volumes: ['$HOME:/home/me']", "host-folder identity-passed"},
      {"volumes: ['${SSH_AUTH_SOCK}:/agent']", "identity-passed"},
      {"volumes: ['../other:/other']", "host-folder"},
      {"volumes: ['${DATA}:/data']", "host-folder"},
      {"volumes: ['bound:/data']", "host-folder"},
      {"volumes: ['.:/app', './db:/db', 'named:/n', '/anonymous', '/etc/localtime:/etc/localtime:ro']", ""},
      {"secrets: [cloud]", "identity-passed"},
      {"use_api_socket: true", "engine-socket"},
      {"cap_add: [SYS_ADMIN]", "container-privileged"},
      {"cap_add: [NET_ADMIN, SYS_PTRACE]", ""},
      {"security_opt: ['seccomp:unconfined']", "container-privileged"},
      {"security_opt: ['no-new-privileges:true']", ""},
      {"pid: host", "host-namespace"},
      {"environment: [AWS_SECRET_ACCESS_KEY]", "identity-passed"},
      {"environment: {GITHUB_TOKEN: }", "identity-passed"},
      {"environment: {KEY: '${PROD_DB_PASSWORD}'}", "identity-passed production-identity"},
      {"environment: [AWS_PROFILE=production]", "production-identity"},
      {"environment: {T: ghp_0123456789abcdefABCDEF}", "secret-in-config"},
      {"environment: {POSTGRES_PASSWORD: postgres, NODE_ENV: production, URL: 'postgres://a:b@db/x'}", ""},
      {"env_file: [{path: .env.production}]", "production-identity"},
      {"<<: *rights", "container-privileged"},
      {"privileged: false\n    <<: [*rights]", ""},
      {"extends: {file: deploy/base.yml, service: base}", "host-namespace"},
  };
  for (const auto& row : rows) {
    INFO(row.first);
    Machine machine;
    machine.put("./deploy/base.yml", "services: {base: {network_mode: host}}");
    machine.put("./docker-compose.override.yml",
                "x-rights: &rights {privileged: yes}\n"
                "volumes: {named: , bound: {driver_opts: {o: bind, device: /srv/data}}}\n"
                "secrets: {cloud: {file: ~/.aws/credentials}}\n"
                "services:\n  app:\n    " +
                    row.first + "\n");
    CHECK(exposure_of(machine) == row.second);
  }
}

TEST_CASE("a dev container's file may have comments, trailing commas, CRLF and a byte-order mark") {
  Machine machine;
  machine.put("./.devcontainer/gpu/devcontainer.json",
              "\xEF\xBB\xBF// https://a.example\r\n{ /* one\r\ntwo */ \"name\": \"a // b\",\r\n\r\n"
              "  \"runArgs\": [\"--init\", \"-v\",\r\n \"${localEnv:HOME}${localEnv:USERPROFILE}/.ssh:/k:ro\", // "
              "keys\r\n],\r\n}");
  CHECK(machine.evidence(Code::identity_passed) ==
        "the dev container mounts ~/.ssh read-only @ ./.devcontainer/gpu/devcontainer.json:5;");
  CHECK(exposure_of(machine) == "identity-passed");
}

TEST_CASE("the dev container's own Compose service is told from the others") {
  Machine machine;
  machine.put("./.devcontainer/devcontainer.json", R"({"dockerComposeFile": ["../stack.yml"], "service": "dev"})");
  machine.put("./stack.yml",
              "include: [stack.yml]\nservices:\n  dev:\n    ipc: host\n  proxy:\n    privileged: true\n");
  CHECK(machine.finding(Code::host_namespace)->subject == "Dev container");
  CHECK(machine.finding(Code::container_privileged)->subject == "Compose");
  CHECK(machine.evidence(Code::container_privileged) == "service proxy is privileged @ ./stack.yml:6;");
}

TEST_CASE("hostile YAML is refused by name, and the audit goes on") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    const std::string below = "*a" + std::to_string(i - 1);
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [" + text::join(Strings(8, below), ", ") + "]\n";
  }
  for (const auto& content : {bomb, std::string(100'000, '['), std::string("a: &a [*a]"), std::string("a: \"\xFF\"")}) {
    Machine machine;
    machine.put("./compose.yaml", content).put("./compose.dev.yaml", "services: {a: {privileged: true}}");
    CHECK(text::contains(machine.evidence(Code::unreadable_file), "@ ./compose.yaml:"));
    CHECK(machine.finding(Code::container_privileged));
  }
}

TEST_CASE("a cut-off dev container file is reported, wherever it ends") {
  const std::string whole = R"({"a": "\"", /* b */ "mounts": [{"source": "/x"},], // c)"
                            "\n}";
  for (std::size_t length = 1; length < whole.size(); ++length) {
    MemoryDisk disk;
    disk.put_file("/d.json", whole.substr(0, length));
    audit::Findings findings;
    CHECK_FALSE(audit::load_document(disk, "/d.json", findings));
    CHECK(findings.find(Code::unreadable_file));
  }
}
