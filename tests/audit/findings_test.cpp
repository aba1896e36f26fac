#include <functional>
#include <set>

#include "audit/fixture.hpp"
#include "audit/scenario.hpp"
#include "base/process.hpp"
#include "policy/dotenv.hpp"

using namespace sandcast;
using audit::Code;
using audit::Severity;
using test::Machine;

namespace {

using Change = std::function<void(Machine&)>;

Change file(const char* path, const std::string& content) {
  return [=](Machine& machine) { machine.put(path, content); };
}

// Claude Code's user settings, with the sandbox on.
Change claude(const std::string& sandbox, const std::string& rest = "") {
  return file("~/.claude/settings.json", R"({"sandbox": {"enabled": true)" + (sandbox.empty() ? "" : ", " + sandbox) +
                                             "}" + (rest.empty() ? "" : ",\n" + rest) + "}");
}

Change codex(const std::string& config) {
  return file("~/.codex/config.toml", config);
}
Change gemini(const std::string& settings) {
  return file("~/.gemini/settings.json", settings);
}
Change dev_container(const std::string& keys) {
  return file("./.devcontainer/devcontainer.json", "{" + keys + "}");
}
Change hardened(const char* target) {
  return [=](Machine& machine) { machine.harden(target); };
}
Change with_companion(const char* forge) {
  return [=](Machine& machine) {
    Policy policy;
    policy.add({RuleKind::forge, forge});
    const auto rendering =
        targets::target_named("claude").render(policy, machine.site, machine.disk, {.companion = true});
    for (const auto& written : rendering.files) machine.disk.put_file(written.path, written.content);
  };
}
Change variable(const char* name, const char* value) {
  return [=](Machine& machine) { machine.site.environment[name] = value; };
}
Change ran(const Need& need) {
  return [=](Machine& machine) { machine.ran({need}); };
}
Change link(const char* target) {
  return [=](Machine& machine) { machine.disk.put_symlink("/home/dev/project/src/link", target); };
}
void forget_past(Machine& machine) {
  machine.past = {};
}

Change both(const Change& first, const Change& second) {
  return [=](Machine& machine) {
    first(machine);
    second(machine);
  };
}

struct Row {
  Code code;
  Severity severity;
  const char* evidence;  // part of it
  Change raise;
  Change clear;  // made after `raise`
};

std::vector<Row> boundary_rows() {
  using enum Severity;
  const std::string open_network =
      "sandbox_mode = 'workspace-write'\n[sandbox_workspace_write]\nnetwork_access = true\n";
  return {
      {Code::sandbox_off, high, "no settings file sets", file("~/.claude/settings.json", "{}"), hardened("claude")},
      {Code::sandbox_off, high, "is false @ ./.claude/settings.json:2",
       both(claude(""), file("./.claude/settings.json", "{\"sandbox\":\n{\"enabled\": false}}")),
       file("./.claude/settings.json", "{}")},
      {Code::sandbox_off, high, "leaves this platform out", claude(R"("enabledPlatforms": ["macos"])"), claude("")},
      {Code::sandbox_off, high, "danger-full-access @ ~/.codex/config.toml:2",
       codex("\nsandbox_mode = 'danger-full-access'"), codex("")},
      {Code::sandbox_off, high, "neither tools.sandbox", gemini("{}"),
       gemini(R"({"security": {"toolSandboxing": true}} // on)")},
      {Code::config_rejected, high, "not valid JSON @ ~/.claude/settings.json:2", claude("", "// why"), claude("")},
      {Code::config_rejected, high, "~/.codex/config.toml:1", codex("a = "), codex("a = 1")},
      {Code::config_rejected, high, "lacks network.allowedDomains", file("~/.srt-settings.json", "{}"),
       hardened("srt")},
      {Code::fails_open, medium, "failIfUnavailable", claude(""), claude(R"("failIfUnavailable": true)")},
      {Code::sandbox_weakened, medium, "enableWeakerNestedSandbox", claude(R"("enableWeakerNestedSandbox": true)"),
       claude("")},
      {Code::sandbox_weakened, medium, "filesystem.disabled", claude(R"("filesystem": {"disabled": true})"),
       claude("")},
      {Code::commands_only, low, "file tools", claude(""), file("/.dockerenv", "")},
      {Code::not_disposable, low, "no container", gemini("{}"), gemini(R"({"tools": {"sandbox": "docker"}})")},

      {Code::guard_open, high, "./.husky", both(claude(""), file("./.husky/pre-commit", "")),
       [](Machine& machine) {
         for (const auto& guard : policy::fixed_guards(Platform::linux_os).of(RuleKind::deny_write)) {
           if (guard.target().starts_with("./"))
             machine.put(guard.target() + (guard.is_file ? "" : "/file"), guard.target().ends_with("json") ? "{}" : "");
         }
         machine.harden("claude");
       }},
      {Code::broad_write, high, "~ (", claude(R"("filesystem": {"allowWrite": ["~"]})"), claude("")},
      {Code::symlink_out, low, "./src/link -> /srv/data", link("/srv/data"), link("../README.md")},
      {Code::symlink_out, high, "./src/link -> ~/.ssh", link("../../.ssh"), link(".")},

      {Code::network_open, high, "has *", claude(R"("network": {"allowedDomains": ["*"]})"), claude("")},
      {Code::network_open, high, "bypassPermissions",
       claude("", R"("permissions": {"defaultMode": "bypassPermissions"})"), claude("")},
      {Code::network_open, high, "~/.codex/config.toml:3", codex(open_network),
       codex(open_network + "[features]\nnetwork_proxy = true")},
      {Code::risky_host, medium, "*.a.example", claude(R"("network": {"allowedDomains": ["*.a.example"]})"),
       claude(R"("network": {"allowedDomains": ["a.example"]})")},
      {Code::risky_host, high, "webhook.site", claude(R"("network": {"allowedDomains": ["webhook.site"]})"),
       claude("")},
      {Code::risky_host, high, "cloud credentials", claude(R"("network": {"allowedDomains": ["169.254.169.254"]})"),
       claude("")},
      {Code::upload_host, low, "github.com:443 takes pushes",
       claude(R"("network": {"allowedDomains": ["github.com:443"]})"),
       claude(R"("network": {"allowedDomains": ["codeload.github.com"]})")},
  };
}

std::vector<Row> extension_and_secret_rows() {
  using enum Severity;
  const std::string hooks = R"("hooks": {"Stop": [{"hooks": [{"type": "command", "command": "A=1 ./done.sh now"}]}]})";
  const Change server =
      file("./.mcp.json", R"({"mcpServers": {"web": {"command": "npx", "args": ["@playwright/mcp"]}}})");
  const Change key = file("~/.netrc", "machine a.example password x");
  return {
      {Code::mcp_server, medium, "web runs npx @ ./.mcp.json:1", server,
       claude("", R"("disabledMcpjsonServers": ["web"])")},
      {Code::mcp_server, low, "docs is at mcp.example",
       file("~/.claude.json",
            R"({"projects": {"/home/dev/project": {"mcpServers": {"docs": {"url": "https://mcp.example/x"}}}}})"),
       file("~/.claude.json", R"({"projects": {"/home/dev/other": {"mcpServers": {"docs": {}}}}})")},
      {Code::mcp_server, medium, "db runs psql-mcp", codex("[mcp_servers.db]\ncommand = 'psql-mcp'"),
       codex("[mcp_servers.db]\ncommand = 'psql-mcp'\nenabled = false")},
      {Code::mcp_server, medium, "db runs x", gemini(R"({"mcpServers": {"db": {"command": "x"}}})"),
       variable("GEMINI_SANDBOX", "podman")},
      {Code::hook, medium, "Stop runs ./done.sh @ ~/.claude/settings.json:2", claude("", hooks),
       claude("", hooks + R"(, "disableAllHooks": true)")},
      {Code::hook, medium, "notify runs say", codex("notify = ['say', 'done']"), codex("")},
      {Code::hook, medium, "initializeCommand", dev_container(R"("initializeCommand": "make")"), dev_container("")},
      {Code::browser, medium, "the MCP server web", server,
       file("./.mcp.json", R"({"mcpServers": {"db": {"command": "x"}}})")},
      {Code::browser, medium, "WebFetch", claude("", R"("permissions": {"allow": ["WebFetch"]})"),
       claude("", R"x("permissions": {"allow": ["WebFetch(domain:a.example)"]})x")},
      {Code::plugin, medium, "lint@shop", claude("", R"("enabledPlugins": {"lint@shop": true})"),
       file("./.claude/settings.json", R"({"enabledPlugins": {"lint@shop": false}})")},
      {Code::plugin, medium, "maps", file("~/.gemini/extensions/maps/gemini-extension.json", "{}"),
       variable("GEMINI_SANDBOX", "true")},

      {Code::secret_file, high, "~/.netrc", both(claude(""), key), hardened("claude")},
      {Code::secret_file, high, "./api/.env (API_KEY)",
       both(codex(""), file("./api/.env", "PORT=1\r\nexport API_KEY=x\r\n")), hardened("codex")},
      {Code::secret_file, high, "~/.npmrc", file("~/.npmrc", "//r.example/:_authToken=x"),
       file("~/.npmrc", "registry=https://r.example/")},
      {Code::secret_file, high, "~/.ssh/id_rsa", claude(R"("filesystem": {"allowRead": ["~/.ssh/id_rsa"]})"),
       claude("")},
      {Code::secret_variable, high, "SHOP_API_KEY", both(claude(""), variable("SHOP_API_KEY", "x")),
       hardened("claude")},
      {Code::secret_variable, high, "SSH_AUTH_SOCK", variable("SSH_AUTH_SOCK", "/run/agent"), hardened("claude")},
      {Code::file_tools_open, medium, "~/.netrc", both(claude(R"("filesystem": {"denyRead": ["~/.netrc"]})"), key),
       hardened("claude")},
      {Code::dotenv_new_key, high, "NEW_TOKEN (dotenv:./.env) @ ./.env",
       [](Machine& machine) {
         machine.put("./.env", "OLD_TOKEN=a1\nNEW_TOKEN=b2\n").opened = {{RuleKind::dotenv, "./.env"}};
         machine.put(policy::shown_keys_path(machine.opened[0], machine.site, machine.disk),
                     policy::shown_keys_record({"OLD_TOKEN"}));
       },
       file("./.env", "OLD_TOKEN=c3\nPORT=80\n")},
      {Code::forge_changes, low, "github.com/a/b:push", with_companion("github.com/a/b:push"),
       with_companion("github.com/a/b:read")},
      {Code::secret_in_config, medium, "DB_PASSWORD in env", claude("", R"("env": {"DB_PASSWORD": "x"})"),
       claude("", R"("env": {"DB_PASSWORD": "${OTHER}"})")},
  };
}

std::vector<Row> escape_rows() {
  using enum Severity;
  const std::string python = R"x("permissions": {"allow": ["Bash(python3:*)"]})x";
  const char* rules = "~/.codex/rules/default.rules";
  return {
      {Code::bypass_mode, high, "bypassPermissions @ ~/.claude/settings.json:2",
       claude("", R"("permissions": {"defaultMode": "bypassPermissions"})"),
       file("./.claude/settings.local.json", R"({"permissions": {"defaultMode": "default"}})")},
      {Code::bypass_mode, high, "as a whole",
       file("~/.claude/settings.json", R"({"permissions": {"allow": ["Bash"]}})"), hardened("claude")},
      {Code::bypass_mode, high, "never", codex("sandbox_mode = 'danger-full-access'\napproval_policy = 'never'"),
       codex("approval_policy = 'never'")},
      {Code::bypass_mode, high, "whole shell", gemini(R"({"tools": {"allowed": ["run_shell_command"]}})"),
       gemini(R"x({"tools": {"allowed": ["run_shell_command(ls)"]}})x")},
      {Code::silent_escape, high, "Bash(python3 *) @ ~/.claude/settings.json:2", claude("", python),
       claude(R"("allowUnsandboxedCommands": false)", python)},
      {Code::silent_escape, medium, "Bash(npm test *)",
       claude("", R"x("permissions": {"allow": ["Bash(npm test *)"]})x"),
       claude("", R"("permissions": {"allow": ["Bash"]})")},
      {Code::broad_exclusion, high, "docker *", claude(R"("excludedCommands": ["docker:*"])"),
       claude(R"("excludedCommands": ["docker ps *", "head -5"])")},
      {Code::broad_exclusion, high, "default.rules:2",
       file(rules, "\nprefix_rule(pattern=[\"npm\", \"run\"], decision=\"allow\")"), file(rules, "")},
      {Code::unprompted_exclusion, low, "gh pr view *",
       file(rules, R"(prefix_rule(pattern=["gh", "pr", "view"], decision="allow"))"),
       file(rules, R"(prefix_rule(pattern=["gh", "pr", "view"], decision="prompt"))")},
      {Code::model_approves, medium, "auto", claude("", R"("permissions": {"defaultMode": "auto"})"), claude("")},
      {Code::model_approves, medium, "auto_review", codex("approvals_reviewer = 'auto_review'"),
       codex("approvals_reviewer = 'user'")},
      {Code::past_bypass, medium, "1 call", [](Machine& machine) { machine.ran({}).prompts_off = true; },
       both(forget_past, ran({}))},
  };
}

std::vector<Row> exposure_and_upkeep_rows() {
  using enum Severity;
  const Need netrc{.kind = NeedKind::read, .target = "/home/dev/.netrc", .named = true};
  const Need own_login{.kind = NeedKind::read, .target = "/home/dev/.netrc", .credential = true};
  const Change plain = dev_container(R"("image": "debian")");
  return {
      {Code::engine_socket, high, "/var/run/docker.sock exists", file("/var/run/docker.sock", ""), hardened("claude")},
      {Code::engine_socket, high, "every Unix socket", claude(R"("network": {"allowAllUnixSockets": true})"),
       claude("")},
      {Code::engine_socket, high, "docker-outside-of-docker",
       dev_container(R"("features": {"r.example/docker-outside-of-docker:1": {}})"), plain},
      {Code::container_privileged, high, "is privileged", dev_container(R"("privileged": true)"),
       dev_container(R"("privileged": false)")},
      {Code::host_namespace, medium, "network", dev_container(R"("runArgs": ["--network", "host"])"),
       dev_container(R"("runArgs": ["--network", "none"])")},
      {Code::host_folder, medium, "mounts ~/data",
       dev_container(R"("mounts": ["source=${localEnv:HOME}/data,target=/d,type=bind"])"),
       dev_container(R"("mounts": ["source=data,target=/d,type=volume"])")},
      {Code::identity_passed, high, "GH_TOKEN", dev_container(R"("remoteEnv": {"T": "${localEnv:GH_TOKEN}"})"),
       dev_container(R"("remoteEnv": {"T": "${localEnv:TZ}"})")},
      {Code::production_identity, high, "AWS profile shop-prod @ ~/.aws/config:2",
       file("~/.aws/config", "[default]\n[profile shop-prod]\n"),
       file("~/.aws/config", "[profile non-prod]\n[profile products]\n")},
      {Code::production_identity, high, "Kubernetes context eu_prod",
       both(claude(""), file("~/.kube/config", "contexts:\n- name: eu_prod\n")), hardened("claude")},

      {Code::inert_rule, medium, "while the sandbox is off",
       file("~/.claude/settings.json", R"({"sandbox": {"filesystem": {}}})"), claude("")},
      {Code::inert_rule, medium, "allowedDomain is not a known setting", claude(R"("network": {"allowedDomain": []})"),
       claude(R"("network": {"allowedDomains": []})")},
      {Code::inert_rule, medium, "wildcard does nothing", claude(R"("filesystem": {"denyWrite": ["~/project/*.sh"]})"),
       claude("")},
      {Code::inert_rule, medium, "path is missing: ~/.cache/pip. @ ~/.claude/settings.json:1",
       claude(R"("filesystem": {"allowWrite": ["~/.cache/pip"]})"), file("~/.cache/pip/x", "")},
      {Code::inert_rule, medium, "$HOME/.aws is not expanded", claude(R"("filesystem": {"denyRead": ["$HOME/.aws"]})"),
       claude(R"("filesystem": {"denyRead": ["~/.aws"]})")},
      {Code::inert_rule, medium, "only `docker` with no arguments", claude(R"("excludedCommands": ["docker"])"),
       claude("")},
      {Code::inert_rule, medium, "two slashes", claude("", R"x("permissions": {"deny": ["Read(/home/dev/x)"]})x"),
       claude("", R"x("permissions": {"deny": ["Read(//home/dev/x)"]})x")},
      {Code::inert_rule, medium, "until the project is trusted", file("./.codex/config.toml", ""),
       codex("[projects.'/home/dev/project']\ntrust_level = 'trusted'")},
      {Code::inert_rule, medium, "sandboxNetworkAccess", gemini(R"({"tools": {"sandboxNetworkAccess": false}})"),
       variable("GEMINI_SANDBOX", "docker")},
      {Code::unused_grant, low, "host a.example, in 1 call",
       both(claude(R"("network": {"allowedDomains": ["a.example"]})"), ran({})),
       ran({.kind = NeedKind::host, .target = "a.example"})},
      {Code::past_secret_read, high, "~/.netrc by 1 call, last on 1970-01-01 (call_0)", ran(netrc),
       both(forget_past, ran(own_login))},
      {Code::past_secret_read, high, "./.env by a file tool, 2 times",
       [](Machine& machine) { machine.past.file_tool_uses = {{.path = "/home/dev/project/.env", .count = 2}}; },
       forget_past},
      {Code::past_guard_write, medium, "./.git/hooks/pre-push by 1 call",
       ran({.target = "/home/dev/project/.git/hooks/pre-push", .named = true}),
       both(forget_past, ran({.target = "/home/dev/project/a", .named = true}))},
      {Code::unreadable_file, medium, "not valid YAML", file("./compose.yaml", "services: [\n"),
       file("./compose.yaml", "services: {}\n")},
  };
}

Strings unmet(const Machine& machine, std::string_view scenario) {
  Strings names;
  for (const auto& requirement : audit::assess(machine.audit(), scenario).requirements) {
    if (!requirement.unmet_by.empty()) names.emplace_back(requirement.name);
  }
  return names;
}

}  // namespace

TEST_CASE("every finding is raised with evidence, and cleared by its fix") {
  std::set<Code> covered;
  for (const auto& rows : {boundary_rows(), extension_and_secret_rows(), escape_rows(), exposure_and_upkeep_rows()}) {
    for (const auto& row : rows) {
      INFO(audit::kind_of(row.code).name, ": ", std::string(row.evidence));
      Machine machine;
      row.raise(machine);
      const std::string evidence = machine.evidence(row.code);
      CHECK_MESSAGE(text::contains(evidence, row.evidence), evidence);
      CHECK(machine.finding(row.code).value_or(audit::Finding()).severity == row.severity);
      row.clear(machine);
      CHECK(machine.evidence(row.code) == "");
      covered.insert(row.code);
    }
  }
  CHECK(covered.size() == audit::code_count);
}

TEST_CASE("the manual lists every code with its severity") {
  const std::string manual = real_disk().read(current_directory() + "/docs/audit.md").value_or("");
  for (std::size_t i = 0; i < audit::code_count; ++i) {
    const auto& kind = audit::kind_of(static_cast<Code>(i));
    CHECK_MESSAGE(text::contains(manual, "| `" + std::string(kind.name) + "` | " + std::string(name_of(kind.severity))),
                  kind.name);
  }
}

TEST_CASE("an applied policy leaves nothing above low, and is enough for daily work") {
  for (const auto platform : {Platform::linux_os, Platform::macos}) {
    for (const auto* target : {"claude", "codex", "srt"}) {
      INFO(std::string(target), " on ", name_of(platform));
      Machine machine(platform);
      machine.put("~/.ssh/id_rsa", "key")
          .put("./.env", "A_TOKEN=1")
          .put("./.vscode/tasks.json", "{}")
          .put("~/.bashrc", "");
      machine.site.environment["GH_TOKEN"] = "x";
      CHECK(unmet(machine, "daily") == Strings{"sandboxed", "guarded", "network-closed", "secrets-hidden"});
      machine.harden(target);
      for (const auto& finding : machine.audit().findings) {
        CHECK_MESSAGE(finding.severity == Severity::low, machine.evidence(finding.code));
      }
      CHECK(unmet(machine, "daily").empty());
    }
  }
}

TEST_CASE("each further scenario asks for more") {
  Machine machine;
  machine.harden("claude");
  CHECK(unmet(machine, "unattended") == Strings{"whole-agent", "disposable"});
  machine.put("/run/.containerenv", "");
  CHECK(unmet(machine, "unattended").empty());
  CHECK(unmet(machine, "production").empty());
  CHECK(unmet(machine, "untrusted") == Strings{"own-kernel"});

  dev_container(R"("runArgs": ["--runtime=runsc"])")(machine);
  machine.harden("claude");
  CHECK(unmet(machine, "untrusted") == Strings{"own-kernel"});
  machine.site.environment["REMOTE_CONTAINERS"] = "true";
  CHECK(unmet(machine, "untrusted").empty());

  claude(R"("network": {"allowedDomains": ["github.com"]})", R"("env": {"DEPLOY_TOKEN": "x"})")(machine);
  CHECK(unmet(machine, "unattended").empty());
  CHECK(unmet(machine, "production") == Strings{"no-uploads", "short-lived-credentials"});
}

TEST_CASE("a container counts against a scenario only where the agent may run in it") {
  Machine machine;
  dev_container(R"("privileged": true)")(machine);
  machine.harden("claude").put("./compose.yml", "services:\n  proxy:\n    privileged: true\n");
  CHECK(unmet(machine, "daily").empty());
  CHECK(text::is_one_of("no-engine", unmet(machine, "unattended")));
  dev_container("")(machine);
  CHECK_FALSE(text::is_one_of("no-engine", unmet(machine, "unattended")));
}

TEST_CASE("another user's home says nothing about this machine") {
  Machine machine;
  machine.put("/.dockerenv", "").put("/var/run/docker.sock", "").site.environment.clear();
  CHECK(machine.finding(Code::not_disposable));
  CHECK_FALSE(machine.finding(Code::engine_socket));
}
