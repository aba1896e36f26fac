#include <fmt/format.h>

#include <algorithm>

#include "audit/agents/agents.hpp"
#include "audit/reach.hpp"
#include "base/path.hpp"
#include "targets/claude/settings.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::audit {
namespace {

// Claude Code passes over any other key without a word.
bool is_known_key(std::string_view table, std::string_view key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> known{{
      {"sandbox",
       "enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands excludedCommands filesystem "
       "network "
       "credentials limits allowNestedUserNamespaces enableWeakerNestedSandbox enableWeakerNetworkIsolation "
       "allowAppleEvents allowNewRepositories ignoreViolations ripgrep enabledPlatforms windows bwrapPath socatPath "
       "allowManagedExcludedCommandsOnly"},
      {"sandbox.filesystem", "allowWrite denyWrite denyRead allowRead allow deny disabled allowManagedReadPathsOnly"},
      {"sandbox.network",
       "allowedDomains deniedDomains strictAllowlist allowLocalBinding allowLocalPorts allowUnixSockets "
       "allowAllUnixSockets allowMachLookup httpProxyPort socksProxyPort tlsTerminate allow ask covers "
       "allowManagedDomainsOnly"},
      {"sandbox.credentials", "preset files envVars allowPlaintextInject awsPairs sigv4"},
  }};
  for (const auto& [name, keys] : known) {
    if (name == table) return text::is_one_of(key, text::words(keys));
  }
  return false;
}

class ClaudeReader {
 public:
  ClaudeReader(const Site& site, const Disk& disk) : site_(site), disk_(disk), settings_(site, disk, unused_gaps_) {
    for (const auto& layer : settings_.layers()) {
      files_.push_back({layer.path, layer.settings});
      setup_.files.push_back(layer.path);
    }
    for (const auto level :
         {targets::claude::Level::local, targets::claude::Level::project, targets::claude::Level::user}) {
      const std::string file = targets::claude::settings_path(level, site, site.workspace);
      if (disk.exists(file)) text::add_once(setup_.files, file);
    }
  }

  Setup read() {
    setup_.enforced = targets::claude::read_enforced(site_, disk_);
    setup_.file_tools = targets::claude::file_tool_rules(settings_, site_);
    note_gaps(setup_, disk_);
    for (std::size_t i = 0; i < files_.size(); ++i) {
      inert_rules(files_[i], settings_.layers()[i].level);
      extensions(files_[i]);
    }
    servers();
    if (is_on()) {
      sandboxed();
    } else {
      unsandboxed();
    }
    mode();
    return std::move(setup_);
  }

 private:
  // The strongest file that sets a key; null when none does.
  const Document* file_with(std::string_view key) const {
    for (const auto& file : files_) {
      if (file.root.at(key).present()) return &file;
    }
    return nullptr;
  }

  const Node& value_of_key(std::string_view key) const {
    static const Node unset;
    const Document* file = file_with(key);
    return file != nullptr ? file->root.at(key) : unset;
  }

  // Placed at the key, else at the sandbox's switch.
  Evidence about(std::string_view key, std::string text) const {
    for (const std::string_view place : {key, std::string_view("sandbox.enabled")}) {
      if (const Document* file = file_with(place)) return file->about(file->root.at(place), std::move(text));
    }
    return {std::move(text)};
  }

  bool is_on() const { return value_of_key("sandbox.enabled").is_true() && is_on_this_platform(); }

  bool is_on_this_platform() const {
    const Node& platforms = value_of_key("sandbox.enabledPlatforms");
    return !platforms.present() || text::is_one_of(name_of(site_.platform), platforms.strings());
  }

  void unsandboxed() {
    const std::string why = !is_on_this_platform() ? "sandbox.enabledPlatforms leaves this platform out"
                            : file_with("sandbox.enabled") != nullptr ? "sandbox.enabled is false"
                                                                      : "no settings file sets sandbox.enabled";
    findings_.add(Code::sandbox_off, about("sandbox.enabledPlatforms", why));
    for (const auto& file : files_) {
      const Node& sandbox = file.root["sandbox"];
      if (sandbox.items.size() > (sandbox["enabled"].present() ? 1U : 0U)) {
        findings_.add(Code::inert_rule, file.about(sandbox, "sandbox.* does nothing while the sandbox is off"));
      }
    }
    const Entries approved = setup_.enforced.escapes.approved;
    for (const auto& rule : approved) {
      if (rule.value != "*") {
        note_silent_escape(findings_, evidence_for(rule, "Bash(" + rule.value + ")", site_, disk_), rule.value);
        continue;
      }
      findings_.add(Code::bypass_mode, evidence_for({"Bash", rule.origin}, "Bash is allowed as a whole", site_, disk_));
    }
    setup_.enforced = unconfined(site_);
    setup_.isolation = "Neither: the sandbox is off.";
    setup_.escapes = fmt::format("There is nothing to escape. You approve each command, once or for good; {} saved.",
                                 text::counted(approved.size(), "rule") + (approved.size() == 1 ? " is" : " are"));
  }

  void sandboxed() {
    setup_.boundary = Boundary::commands;
    setup_.isolation = "Each shell command. The agent, its file tools, MCP servers and hooks are outside.";
    if (!value_of_key("sandbox.failIfUnavailable").is_true()) {
      findings_.add(Code::fails_open, about("sandbox.failIfUnavailable", "sandbox.failIfUnavailable is not true"));
    }
    const bool on_linux = site_.platform == Platform::linux_os;
    for (const std::string key : {"enableWeakerNestedSandbox", "enableWeakerNetworkIsolation", "allowAppleEvents"}) {
      if (on_linux == (key == "enableWeakerNestedSandbox") && settings_.sandbox(key).first->is_true()) {
        findings_.add(Code::sandbox_weakened, about("sandbox." + key, "sandbox." + key + " is true"));
      }
    }
    const Escapes& escapes = setup_.enforced.escapes;
    const CommandPatterns excluded(escapes.excluded);
    const CommandPatterns asked(escapes.asked);
    for (const auto& rule : escapes.approved) {
      const bool is_covered = excluded.cover(rule.value) || asked.cover(rule.value);
      // A bare Bash rule does not approve a retry outside.
      if (!escapes.retry || rule.value == "*" || is_covered) continue;
      note_silent_escape(findings_, evidence_for(rule, "Bash(" + rule.value + ")", site_, disk_), rule.value);
    }
    setup_.escapes = escapes.retry
                         ? "You do, for one command, unless a saved allow rule matches it: those never expire."
                         : "Nobody: the retry outside the sandbox is switched off.";
    if (!escapes.excluded.empty()) {
      setup_.escapes +=
          fmt::format(" Excluded from the sandbox: {}.", text::counted(escapes.excluded.size(), "command"));
    }
  }

  void mode() {
    constexpr std::string_view key = "permissions.defaultMode";
    const std::string& mode = value_of_key(key).text;
    if (mode == "auto") {
      findings_.add(Code::model_approves, about(key, "permissions.defaultMode is auto"));
      setup_.escapes = "A model does, call by call.";
    }
    if (mode != "bypassPermissions" || value_of_key("permissions.disableBypassPermissionsMode").text == "disable")
      return;
    findings_.add(Code::bypass_mode, about(key, "permissions.defaultMode is bypassPermissions"));
    setup_.escapes = "Nobody is asked: bypassPermissions approves everything, for good.";
    if (is_on() && !settings_.sandbox("network.strictAllowlist").first->is_true()) {
      findings_.add(Code::network_open, about(key, "bypassPermissions lets unlisted hosts through"),
                    {"Remove that mode, or set sandbox.network.strictAllowlist in your user settings."});
      setup_.enforced.network.mode = NetworkRules::Mode::open;
    }
  }

  void inert_rules(const Document& file, targets::claude::Level level) {
    const auto inert = [&](const Node& at, std::string text) {
      findings_.add(Code::inert_rule, file.about(at, std::move(text)));
    };
    for (const std::string table : {"sandbox", "sandbox.filesystem", "sandbox.network", "sandbox.credentials"}) {
      for (const auto& item : file.root.at(table).items) {
        const std::string key = table + "." + item.key;
        if (!is_known_key(table, item.key)) inert(item, key + " is not a known setting; check its spelling");
        if ((level == targets::claude::Level::local || level == targets::claude::Level::project) &&
            targets::claude::is_ignored_in_projects(key.substr(key.find('.') + 1))) {
          inert(item, key + " counts only in user settings");
        }
      }
    }
    for (const auto& list : file.root.at("sandbox.filesystem").items) {
      for (const auto& item : list.items) {
        if (item.text.starts_with('$')) {
          inert(item, item.text + " is not expanded; start it with ~/");
        } else if (level == targets::claude::Level::user && item.text.starts_with("**/")) {
          inert(item, item.text + " starts at the settings' own folder, not in a project; use a Read(...) rule");
        }
      }
    }
    for (const auto& item : file.root.at("sandbox.excludedCommands").items) {
      if (item.text.find_first_of(" *") != std::string::npos || item.text == "true") continue;
      inert(item, fmt::format("the exclusion {0} matches only `{0}` with no arguments", item.text));
    }
    for (const auto& item : file.root.at("permissions.deny").items) {
      const std::string_view argument = std::string_view(item.text).substr(item.text.find('(') + 1);
      const bool is_file_rule = item.text.starts_with("Read(") || item.text.starts_with("Edit(");
      if (is_file_rule && (argument.starts_with("/home/") || argument.starts_with("/Users/") ||
                           argument.starts_with("/etc/") || argument.starts_with(site_.home + "/"))) {
        inert(item, item.text + " starts at the settings' root; an absolute path takes two slashes");
      }
    }
  }

  void extensions(const Document& file) {
    const Node& root = file.root;
    if (!value_of_key("disableAllHooks").is_true()) {
      note_hooks(findings_, file, root["hooks"], site_);
      note_helper(findings_, file, root.at("statusLine.command"), "statusLine");
    }
    for (const auto* key : {"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "otelHeadersHelper"}) {
      note_helper(findings_, file, root[key], key);
    }
    note_secrets(findings_, file, root["env"], "env");
    for (const auto& plugin : root["enabledPlugins"].items) {
      const auto decides = [&](const Document& other) { return other.root["enabledPlugins"][plugin.key].present(); };
      if (plugin.is_true() && &*std::find_if(files_.begin(), files_.end(), decides) == &file) {
        findings_.add(Code::plugin, file.about(plugin, plugin.key));
      }
    }
    for (const auto& rule : root.at("permissions.allow").items) {
      if (rule.text == "WebFetch") findings_.add(Code::browser, file.about(rule, "WebFetch is allowed for every site"));
    }
  }

  void servers() {
    Strings disabled;
    for (const auto& file : files_) {
      for (const auto& name : file.root["disabledMcpjsonServers"].strings()) disabled.push_back(name);
    }

    if (const auto state = load_document(disk_, targets::claude::state_file(site_), findings_)) {
      const Node& project = state->root["projects"][site_.workspace];
      for (const auto& name : project["disabledMcpjsonServers"].strings()) disabled.push_back(name);
      for (const Node* owner : {&state->root, &project}) {
        note_servers(findings_, *state, (*owner)["mcpServers"], project["disabledMcpServers"].strings());
      }
      if (const Node& chrome = state->root["claudeInChromeDefaultEnabled"]; chrome.is_true()) {
        findings_.add(Code::browser, state->about(chrome, "Claude in Chrome acts with your browser's logins"));
      }
    }
    const std::string managed = targets::claude::managed_folder(site_);
    for (const auto& place : {path::join(site_.project(), ".mcp.json"), managed + "/managed-mcp.json"}) {
      if (const auto file = load_document(disk_, place, findings_)) {
        setup_.files.push_back(place);
        note_servers(findings_, *file, file->root["mcpServers"], disabled);
      }
    }
  }

  const Site& site_;
  const Disk& disk_;
  targets::GapList unused_gaps_;  // read_enforced tells the same ones
  targets::claude::Settings settings_;
  std::vector<Document> files_;  // strongest first
  Setup setup_{.target = &targets::claude_target(),
               .findings = Findings(std::string(targets::claude_target().title()))};
  Findings& findings_ = setup_.findings;
};

}  // namespace

Setup read_claude(const Site& site, const Disk& disk) {
  return ClaudeReader(site, disk).read();
}

}  // namespace sandcast::audit
