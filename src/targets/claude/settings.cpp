#include "targets/claude/settings.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "targets/srt/runtime.hpp"

namespace sandcast::targets::claude {
namespace {

using Kind = Node::Kind;

bool in_project(Level level) {
  return level == Level::local || level == Level::project;
}

Strings managed_files(const Site& site, const Disk& disk) {
  if (!site.on_disk) return {};
  const std::string folder = managed_folder(site);
  Strings files{folder + "/managed-settings.json"};
  for (const auto& name : disk.list(folder + "/managed-settings.d")) {
    if (name.ends_with(".json")) files.insert(files.begin(), folder + "/managed-settings.d/" + name);
  }
  return files;
}

bool is_trusted(const Site& site, const Disk& disk) {
  if (!site.on_disk) return true;
  const std::string path = state_file(site);
  try {
    const JsonFile state(path, disk.read(path).value_or(""));
    const auto& projects = state.root()["projects"].items;
    return std::any_of(projects.begin(), projects.end(), [&](const Node& project) {
      return path::is_within(site.workspace, project.key) && project["hasTrustDialogAccepted"].is_true();
    });
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

bool is_ignored_in_projects(std::string_view key) {
  return text::is_one_of(key, {"filesystem.disabled", "network.strictAllowlist", "credentials.preset",
                               "allowAppleEvents", "allowNewRepositories"});
}

std::string settings_path(Level level, const Site& site, const std::string& folder) {
  if (level == Level::local) return path::join(main_project(site), ".claude/settings.local.json");
  if (level == Level::project) return path::join(folder, ".claude/settings.json");
  return site.home_of(Agent::claude) + "/settings.json";
}

std::string state_file(const Site& site) {
  const bool is_moved = !value_of(site.environment, traits_of(Agent::claude).variable).empty();
  return path::join(is_moved ? site.home_of(Agent::claude) : site.home, ".claude.json");
}

std::string managed_folder(const Site& site) {
  return site.platform == Platform::macos ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

JsonFile open_settings(const std::string& path, const Disk& disk) {
  JsonFile file(path, disk.read_config(path).value_or(""));
  runtime::check_kind(file, "", {"sandbox", "permissions", "env", "statusLine", "enabledPlugins"}, Kind::table);
  runtime::check_kind(file, "", {"model", "permissions.defaultMode", "sandbox.credentials.preset"}, Kind::string);
  runtime::check_kind(file, "", {"cleanupPeriodDays"}, Kind::number);
  runtime::check_kind(file, "permissions.", {"allow", "ask", "deny"}, Kind::list);
  runtime::check_lists(file, "", {"permissions.additionalDirectories", "sandbox.excludedCommands"});
  runtime::check_kind(file, "sandbox.", {"filesystem.allow", "filesystem.deny", "network.allowLocalPorts"}, Kind::list);
  runtime::check_kind(file, "sandbox.",
                      {"enabled", "failIfUnavailable", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands",
                       "allowNestedUserNamespaces", "allowNewRepositories"},
                      Kind::boolean);
  runtime::check_kind(file, "", {"includeCoAuthoredBy"}, Kind::boolean);
  runtime::check_types(file, "sandbox.");
  const Node& mode = file.root().at("permissions.defaultMode");
  if (mode.present() && !text::is_one_of(mode.text, {"default", "manual", "acceptEdits", "plan", "auto", "dontAsk",
                                                     "bypassPermissions"})) {
    throw InputError(file.place_of(mode), "permissions.defaultMode is no known mode",
                     "Correct the value, or remove it.");
  }
  return file;
}

Settings::Settings(const Site& site, const Disk& disk, GapList& gaps) {
  const auto load = [&](Level level, const std::string& path) {
    if (!disk.exists(path)) return;
    try {
      const std::string root = in_project(level) ? site.workspace : path::parent(path);
      layers_.push_back({level, path, root, open_settings(path, disk).root()});
    } catch (const InputError& error) {
      gaps.add(gap::config_rejected, "Claude Code discards a whole settings file, deny rules included, over this: {}.",
               error);
    }
  };
  for (const auto& path : managed_files(site, disk)) load(Level::managed, path);
  const std::string user_file = settings_path(Level::user, site, site.workspace);
  const std::string local_file = settings_path(Level::local, site, site.workspace);
  load(Level::local, local_file);
  // A worktree or subfolder may have a local file of its own as well.
  if (const auto own = path::join(site.workspace, ".claude/settings.local.json"); own != local_file)
    load(Level::local, own);
  if (const auto path = settings_path(Level::project, site, site.workspace); path != user_file)
    load(Level::project, path);
  // The file that records trust can be large, so it is read only when something depends on it.
  const bool has_approvals = !layers_.empty() && layers_.back().level == Level::project &&
                             !layers_.back().settings.at("permissions.allow").items.empty();
  trusted_ = !has_approvals || is_trusted(site, disk);
  load(Level::user, user_file);
}

std::pair<const Node*, std::string> Settings::sandbox(std::string_view key) const {
  static const Node unset;
  for (const auto& layer : layers_) {
    if (in_project(layer.level) && is_ignored_in_projects(key)) continue;
    if (const Node& value = layer.settings["sandbox"].at(key); value.present()) return {&value, layer.path};
  }
  return {&unset, ""};
}

std::vector<SetVariable> Settings::variables() const {
  std::vector<SetVariable> variables;
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    for (const auto& set : layer->settings["env"].items) variables.push_back({set.key, set.text});
  }
  return variables;
}

bool Settings::managed(std::string_view key, bool value) const {
  return std::any_of(layers_.begin(), layers_.end(), [&](const Layer& layer) {
    const Node& set = layer.settings["sandbox"].at(key);
    return layer.level == Level::managed && (value ? set.is_true() : set.is_false());
  });
}

bool Settings::obeys_grants(Level level) const {
  return !in_project(level) || !managed("allowUnsandboxedCommands", false);
}

bool Settings::obeys_domains(Level level) const {
  if (managed("network.allowManagedDomainsOnly", true)) return level == Level::managed;
  return obeys_grants(level) && !(in_project(level) && sandbox("network.strictAllowlist").first->is_true());
}

bool Settings::obeys_exclusions(Level level) const {
  return managed("allowManagedExcludedCommandsOnly", true) ? level == Level::managed : obeys_grants(level);
}

bool Settings::obeys_approvals(Level level) const {
  return level != Level::project || trusted_;
}

}  // namespace sandcast::targets::claude
