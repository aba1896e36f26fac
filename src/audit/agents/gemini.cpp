#include <fmt/format.h>

#include "audit/agents/agents.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::audit {
namespace {

constexpr const char* general_fix =
    "Gemini CLI can enforce little: see `sandcast export --target gemini`, or wrap it with `--target docker`.";

class GeminiReader {
 public:
  GeminiReader(const Site& site, const Disk& disk) : site_(site), disk_(disk) {
    folder_ = site.home_of(Agent::gemini);
    const std::string system =
        site.platform == Platform::macos ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
    for (const auto& place : {system + "/settings.json", site.absolute("./.gemini/settings.json"),
                              folder_ + "/settings.json", system + "/system-defaults.json"}) {
      if (auto file = load(place)) files_.push_back(std::move(*file));
    }
  }

  Setup read() {
    boundary();
    for (const auto& file : files_) {
      note_servers(findings_, file, file.root["mcpServers"], file.root.at("mcp.excluded").strings());
      note_hooks(findings_, file, file.root["hooks"], site_);
      for (const auto* key : {"tools.discoveryCommand", "mcp.serverCommand"}) {
        note_helper(findings_, file, file.root.at(key), key);
      }
      for (const auto& tool : file.root.at("tools.allowed").items) {
        if (tool.text == "run_shell_command")
          approves_every_command(file.about(tool, "tools.allowed has the whole shell"));
      }
    }
    for (const auto& name : disk_.list(folder_ + "/extensions")) {
      const std::string manifest = fmt::format("{}/extensions/{}/gemini-extension.json", folder_, name);
      if (disk_.exists(manifest)) findings_.add(Code::plugin, {name, manifest});
    }
    policies();
    // A container or a Seatbelt profile holds what the agent starts, too.
    if (setup_.boundary == Boundary::agent) findings_.drop(Topic::extensions);
    return std::move(setup_);
  }

 private:
  std::optional<Document> load(const std::string& place) {
    if (disk_.exists(place)) text::add_once(setup_.files, place);
    return load_document(disk_, place, findings_);
  }

  // The value in force, and where it is set.
  std::pair<Node, Evidence> setting(const std::string& key) const {
    for (const auto& file : files_) {
      if (const Node& value = file.root.at(key); value.present()) return {value, file.about(value, key)};
    }
    return {};
  }

  // What encloses the whole process: a provider's name, "true" for whichever is found, or nothing.
  std::string provider() const {
    const Node chosen = setting("tools.sandbox").first;
    std::string name = text::lower(value_of(site_.environment, "GEMINI_SANDBOX"));
    if (name.empty() && !chosen["enabled"].is_false()) {
      name = chosen.kind != Node::Kind::table ? chosen.text
             : chosen["command"].present()    ? chosen["command"].text
                                              : chosen["enabled"].text;
    }
    if (name == "1" || name == "true") return site_.platform == Platform::macos ? "sandbox-exec" : "docker";
    return name == "0" || name == "false" ? "" : name;
  }

  void boundary() {
    setup_.escapes = "You do, for one call or for the session, unless an allow rule matches.";
    if (const std::string name = provider(); !name.empty()) return whole_process(name);
    for (const auto* key : {"tools.sandboxAllowedPaths", "tools.sandboxNetworkAccess"}) {
      if (auto [value, evidence] = setting(key); value.present()) {
        evidence.text += " is read only when tools.sandbox is set";
        findings_.add(Code::inert_rule, std::move(evidence));
      }
    }
    const Enforced per_call = setup_.target->read(site_, disk_);
    if (setting("security.toolSandboxing").first.is_true()) {
      setup_.boundary = Boundary::commands;
      setup_.enforced = per_call;
      setup_.isolation = "Each tool call. The agent, MCP servers and hooks are outside.";
      return;
    }
    setup_.enforced = unconfined(site_);
    setup_.enforced.unset_env = per_call.unset_env;
    setup_.isolation = "Neither: the sandbox is off.";
    setup_.escapes = "There is nothing to escape. You approve each command, once or for the session.";
    findings_.add(Code::sandbox_off, {"neither tools.sandbox nor security.toolSandboxing is set"});
  }

  void whole_process(const std::string& name) {
    const bool is_container = name != "sandbox-exec";
    setup_.boundary = Boundary::agent;
    setup_.disposable = is_container && name != "lxc";
    setup_.own_kernel = name == "runsc";
    setup_.isolation = "The whole agent, through " + name + ".";
    setup_.escapes = "Nobody: nothing inside can ask to leave.";
    Enforced& enforced = setup_.enforced;
    enforced.files.writable = {{site_.workspace, built_in}, {folder_, built_in}, {"/tmp", built_in}};
    for (const auto& granted : setting("tools.sandboxAllowedPaths").first.strings()) {
      enforced.files.readable.push_back({site_.absolute(granted), setting("tools.sandboxAllowedPaths").second.file});
    }
    if (is_container) {
      // Only mounts are there, and only the model's keys are passed in.
      enforced.files.deepest_wins = true;
      enforced.files.hidden = {{site_.home, built_in}};
      for (const auto& variable : site_.environment) {
        if (!text::is_one_of(variable.first, {"GEMINI_API_KEY", "GOOGLE_API_KEY"})) {
          enforced.unset_env.push_back({variable.first, built_in});
        }
      }
    }
    const bool is_proxied = !value_of(site_.environment, "GEMINI_SANDBOX_PROXY_COMMAND").empty();
    if (is_proxied)
      findings_.add(Code::sandbox_weakened, {"traffic goes to your own proxy, whose rules are unknown here"},
                    {"Review that proxy's rules.", Severity::low});
    if (!is_proxied && !setting("tools.sandboxNetworkAccess").first.is_false())
      enforced.network.mode = NetworkRules::Mode::open;
    for (const auto* variable : {"SANDBOX_MOUNTS", "SANDBOX_FLAGS"}) {
      const std::string value = value_of(site_.environment, variable);
      if (!is_container || value.empty()) continue;
      findings_.add(text::contains(value, "docker.sock") ? Code::engine_socket : Code::sandbox_weakened,
                    {std::string(variable) + " changes what the container gets"});
    }
  }

  void approves_every_command(Evidence evidence) {
    findings_.add(Code::bypass_mode, std::move(evidence),
                  {.severity = setup_.boundary == Boundary::none ? Severity::high : Severity::low});
  }

  void policies() {
    for (const auto& name : disk_.list(folder_ + "/policies")) {
      const auto file = name.ends_with(".toml") ? load(folder_ + "/policies/" + name) : std::nullopt;
      if (!file) continue;
      for (const auto& rule : file->root["rule"].items) {
        const bool is_narrowed =
            rule["commandPrefix"].present() || rule["commandRegex"].present() || rule["argsPattern"].present();
        if (rule["decision"].text == "allow" && !is_narrowed &&
            text::is_one_of(rule["toolName"].text, {"run_shell_command", "*"})) {
          approves_every_command(file->about(rule["decision"], "a rule allows every shell command"));
        }
      }
      if (const Node& commands = file->root["commands"]; commands.present() && site_.platform == Platform::linux_os) {
        findings_.add(Code::inert_rule, file->about(commands, "on Linux [commands.*] grants have no effect"));
      }
    }
    const std::string unread = site_.absolute("./.gemini/policies");
    if (!disk_.list(unread).empty()) {
      findings_.add(Code::inert_rule, {"a project's policies are not read; move them to ~/.gemini/policies", unread});
    }
  }

  const Site& site_;
  const Disk& disk_;
  Setup setup_{.target = &targets::gemini_target(),
               .findings = Findings(std::string(targets::gemini_target().title()), general_fix)};
  Findings& findings_ = setup_.findings;
  std::string folder_;
  std::vector<Document> files_;  // strongest first
};

}  // namespace

Setup read_gemini(const Site& site, const Disk& disk) {
  return GeminiReader(site, disk).read();
}

}  // namespace sandcast::audit
