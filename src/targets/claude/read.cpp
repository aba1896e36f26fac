#include <unistd.h>

#include <array>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "targets/claude/settings.hpp"
#include "targets/common/companion.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/srt/runtime.hpp"

namespace sandcast::targets::claude {
namespace {

constexpr std::array preset_folders{".ssh", ".aws", ".config/gcloud", ".azure", ".okta", ".gnupg"};
constexpr std::array preset_files{".vault-token", ".terraformrc", ".terraform.d/credentials.tfrc.json"};
constexpr std::array preset_exceptions{".ssh/known_hosts", ".ssh/allowed_signers", ".ssh/*.pub"};
constexpr std::array own_files{"settings.json", "settings.local.json", "launch.json", "loop.md",
                               "scheduled_tasks.json"};
constexpr std::array own_folders{"hooks", "skills", "workflows", "routines", "output-styles"};

struct PermissionRule {
  std::string tool;
  std::string argument;
};

PermissionRule parse_rule(const std::string& rule) {
  const auto open = rule.find('(');
  if (open == std::string::npos || !rule.ends_with(')')) return {rule, ""};
  const std::string argument = rule.substr(open + 1, rule.size() - open - 2);
  return {rule.substr(0, open), text::replace_all(text::replace_all(argument, "\\(", "("), "\\)", ")")};
}

// "npm run:*" is the older spelling of "npm run *".
std::string command_pattern(const std::string& pattern) {
  return pattern.ends_with(":*") ? pattern.substr(0, pattern.size() - 2) + " *" : pattern;
}

std::string rule_path(std::string_view spelled, const Layer& layer, const Site& site) {
  if (spelled.starts_with("//")) return runtime::absolute_path(spelled.substr(1), "/", site);
  if (spelled.starts_with('/')) return runtime::absolute_path("." + std::string(spelled), layer.root, site);
  return runtime::absolute_path(spelled, site.workspace, site);
}

std::string tmpdir_of(const Site& site) {
  std::string base = value_of(site.environment, "CLAUDE_CODE_TMPDIR");
  if (base.empty() && site.platform == Platform::linux_os) base = value_of(site.environment, "TMPDIR");
  const unsigned first_user = site.platform == Platform::macos ? 501 : 1000;
  const std::string name = "claude-" + std::to_string(site.on_disk ? ::getuid() : first_user);
  return without_private(path::join(path::is_absolute(base) ? base : "/tmp", name), site.platform);
}

class Reader {
 public:
  Reader(const Site& site, const Disk& disk) : site_(site), survey_(site, disk), settings_(site, disk, gaps_) {}

  Enforced read() {
    add_defaults();
    for (const auto& layer : settings_.layers()) add_layer(layer);
    // Claude Code makes these two folders itself.
    enforced_.tmpdir = tmpdir_of(site_);
    runtime::settle([&](std::string_view key) { return settings_.sandbox(key); }, survey_, enforced_, gaps_,
                    site_.workspace + "/.claude");
    enforced_.files.writable.push_back({enforced_.tmpdir, built_in});
    add_switches();
    enforced_.set_env = settings_.variables();
    read_companion("claude", why_hooks_are_off(settings_, site_), site_, survey_.disk(), enforced_, gaps_);
    gaps_.append_to(enforced_.gaps);
    find_lost_settings(enforced_, site_, survey_.disk());
    return std::move(enforced_);
  }

 private:
  void add_defaults() {
    FileRules& files = enforced_.files;
    const auto add = [](Entries& entries, const std::string& folder, const auto& names, bool is_file) {
      for (const char* name : names) entries.push_back({path::join(folder, name), built_in, is_file});
    };
    const std::string config = site_.home_of(Agent::claude);
    files.writable.push_back({site_.workspace, built_in});
    files.hidden.push_back({config + "/.credentials.json", built_in, true});
    if (settings_.sandbox("credentials.preset").first->text != "none") {
      add(files.hidden, site_.home, preset_folders, false);
      add(files.hidden, site_.home, preset_files, true);
      add(files.readable, site_.home, preset_exceptions, true);
    }
    for (const auto& folder : {site_.workspace + "/.claude", config}) {
      add(files.read_only, folder, own_files, true);
      add(files.read_only, folder, own_folders, false);
    }
    add(files.read_only, config, std::array{"commands", "agents", "plugins", "projects", "CLAUDE.md"}, false);
    add(files.read_only, site_.home, std::array{".gitconfig", ".claude.json"}, true);
    if (!site_.repository) return;
    const Repository& repository = *site_.repository;
    add(files.read_only, repository.common_dir,
        std::array{"config", "config.lock", "config.worktree", "objects/info/alternates"}, true);
    add(files.read_only, repository.common_dir, std::array{"hooks"}, false);
    if (repository.is_linked_worktree()) {
      files.writable.push_back({repository.common_dir, built_in});
      files.read_only.push_back({repository.root + "/.git", built_in, true});
      add(files.read_only, repository.git_dir, std::array{"commondir", "config.worktree"}, true);
    } else {
      add(files.read_only, repository.common_dir, std::array{"worktrees"}, false);
    }
  }

  void add_layer(const Layer& layer) {
    const Node& sandbox = layer.settings["sandbox"];
    const bool grants = settings_.obeys_grants(layer.level);
    Entries& domains = enforced_.network.allowed;
    const std::size_t domain_count = domains.size();
    const std::size_t reopened_count = enforced_.files.readable.size();
    runtime::read_lists(sandbox, layer.path, layer.root, grants, site_, enforced_);
    add_newer_spellings(layer, grants);
    add_permissions(layer, grants);
    if (domains.size() > domain_count && !settings_.obeys_domains(layer.level)) {
      domains.resize(domain_count);
      gaps_.add(gap::hosts_ignored, "strictAllowlist or a managed setting voids the allowed hosts in {}.",
                name_of(layer), layer.path);
    }
    drop_void_exceptions(layer, reopened_count);
    if (!grants && sandbox.present()) {
      gaps_.add(gap::grants_ignored, "Managed settings void the grants in {}. Use the user scope.", name_of(layer),
                layer.path);
    }
    for (const auto& port : sandbox.at("network.allowLocalPorts").items) {
      enforced_.network.connect.push_back({port.text, layer.path});
    }
    for (const auto& command : sandbox["excludedCommands"].strings()) {
      if (settings_.obeys_exclusions(layer.level)) {
        enforced_.escapes.excluded.push_back({command_pattern(command), layer.path});
      } else {
        gaps_.add(gap::grants_ignored, "Managed settings void the exclusions in {}.", name_of(layer), layer.path);
      }
    }
    if (layer.settings.at("permissions.defaultMode").text == "bypassPermissions") {
      gaps_.add("bypass-mode", "bypassPermissions in {} lets unlisted hosts through and approves every escape.",
                name_of(layer));
    }
  }

  // A project's file cannot reopen what the preset hides.
  void drop_void_exceptions(const Layer& layer, std::size_t first) {
    Entries& readable = enforced_.files.readable;
    const bool locked =
        layer.level != Level::managed && settings_.managed("filesystem.allowManagedReadPathsOnly", true);
    const bool in_project = layer.level == Level::local || layer.level == Level::project;
    for (std::size_t i = readable.size(); i-- > first;) {
      bool in_preset = false;
      for (const auto& hidden : enforced_.files.hidden) {
        in_preset = in_preset || (hidden.is_built_in() && path::is_within(readable[i].value, hidden.value));
      }
      if (locked || (in_project && in_preset)) readable.erase(readable.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  void add_newer_spellings(const Layer& layer, bool grants) {
    FileRules& files = enforced_.files;
    for (const bool allows : {true, false}) {
      for (const auto& item :
           layer.settings.at(allows ? "sandbox.filesystem.allow" : "sandbox.filesystem.deny").items) {
        const std::string& spelled = item.kind == Node::Kind::string ? item.text : item["path"].text;
        const std::string& access = item["access"].text;
        if (spelled.empty() || (allows && !grants)) continue;
        Entries& list = allows ? (access == "read" ? files.readable : files.writable)
                               : (access == "write" ? files.read_only : files.hidden);
        list.push_back({runtime::absolute_path(spelled, layer.root, site_), layer.path});
      }
    }
  }

  void add_permissions(const Layer& layer, bool grants) {
    FileRules& files = enforced_.files;
    const Node& permissions = layer.settings["permissions"];
    const bool approves = settings_.obeys_approvals(layer.level);
    for (const auto& folder : permissions["additionalDirectories"].strings()) {
      if (grants) files.writable.push_back({runtime::absolute_path(folder, site_.workspace, site_), layer.path});
    }
    for (const std::string_view list : {"allow", "ask", "deny"}) {
      for (const auto& item : permissions[list].items) {
        if (item.kind != Node::Kind::string || (list == "allow" && !approves)) continue;
        add_rule(layer, list, item, grants);
      }
    }
  }

  void add_rule(const Layer& layer, std::string_view list, const Node& item, bool grants) {
    const PermissionRule rule = parse_rule(item.text);
    const Origin origin(layer.path, item.line);
    if (rule.tool == "Bash" && list != "deny") {
      Entries& commands = list == "ask" ? enforced_.escapes.asked : enforced_.escapes.approved;
      commands.push_back({rule.argument.empty() ? "*" : command_pattern(rule.argument), origin});
    }
    const bool denies = list == "deny";
    if (rule.argument.empty() || list == "ask" || (!denies && !grants)) return;
    if (rule.tool == "WebFetch" && rule.argument.starts_with("domain:")) {
      Entries& hosts = denies ? enforced_.network.denied : enforced_.network.allowed;
      hosts.push_back({text::lower(rule.argument.substr(std::string_view("domain:").size())), origin});
    } else if (rule.tool == "Read" && denies) {
      enforced_.files.hidden.push_back({rule_path(rule.argument, layer, site_), origin});
    } else if (rule.tool == "Edit") {
      Entry entry{rule_path(rule.argument, layer, site_), origin};
      // With a wildcard it still binds the file tools, so it is no mistake.
      if (survey_.on_linux() && glob::has_wildcard(entry.value)) return;
      (denies ? enforced_.files.read_only : enforced_.files.writable).push_back(std::move(entry));
    } else if (rule.tool == "Write" && denies) {
      gaps_.add(gap::write_rule, "Write(...) rules match nothing; spell them Edit(...): {}.", rule.argument);
    }
  }

  void add_switches() {
    Escapes& escapes = enforced_.escapes;
    escapes.dialect = Escapes::Dialect::claude;
    escapes.retry = !settings_.sandbox("allowUnsandboxedCommands").first->is_false();
    escapes.auto_allow = settings_.sandbox("autoAllowBashIfSandboxed").first->is_true();
    if (survey_.on_linux()) enforced_.meet({"pty"});
    if (survey_.on_linux() && settings_.sandbox("allowNestedUserNamespaces").first->is_true()) {
      enforced_.meet({"nested-sandbox"});
    }
    for (const auto& approved : escapes.approved) {
      if (!escapes.retry || approved.value == "*" || !approved.value.ends_with('*')) continue;
      gaps_.add("silent-escape",
                "These allow rules also approve a retry outside the sandbox, with no prompt: {}. Remove them, or use "
                "--strict.",
                "Bash(" + brief_command(approved.value) + ")");
    }
  }

  std::string name_of(const Layer& layer) const { return site_.portable(layer.path); }

  const Site& site_;
  Survey survey_;
  GapList gaps_;
  Settings settings_;
  Enforced enforced_;
};

}  // namespace

FileRules file_tool_rules(const Settings& settings, const Site& site) {
  FileRules rules{.writable = {{"/", built_in}}};
  for (const auto& layer : settings.layers()) {
    for (const auto& spelled : layer.settings.at("permissions.deny").strings()) {
      const PermissionRule rule = parse_rule(spelled);
      if (rule.tool != "Read" && rule.tool != "Edit") continue;
      // A bare name matches at any depth.
      const std::string prefix = text::contains(rule.argument, "/") || rule.argument == "~" ? "" : "**/";
      const std::string path = rule.argument.empty() ? "/" : rule_path(prefix + rule.argument, layer, site);
      (rule.tool == "Read" ? rules.hidden : rules.read_only).push_back({path, layer.path});
    }
  }
  return rules;
}

Strings built_in_guards() {
  Strings names = runtime::built_in_guards();
  for (const char* name : own_files) names.push_back(path::join(".claude", name));
  for (const char* name : own_folders) names.push_back(path::join(".claude", name));
  names.emplace_back(".git/config.worktree");
  return names;
}

Enforced read_enforced(const Site& site, const Disk& disk) {
  return Reader(site, disk).read();
}

}  // namespace sandcast::targets::claude
