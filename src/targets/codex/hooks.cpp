// The companion under Codex: its hooks with their trust, the variables that bring in its shims, and its prompts.
#include <fmt/format.h>

#include <array>
#include <map>

#include "base/path.hpp"
#include "base/sha256.hpp"
#include "forge/table.hpp"
#include "targets/codex/edit.hpp"
#include "targets/codex/rules.hpp"
#include "targets/common/companion.hpp"
#include "targets/common/rendering.hpp"

namespace sandcast::targets::codex {
namespace {

struct HookEvent {
  std::string_view name;
  std::string_view key;
  bool is_for_calls = true;
};
constexpr std::array<HookEvent, 4> hook_events{{{"SessionStart", "session_start", false},
                                                {"PreToolUse", "pre_tool_use"},
                                                {"PermissionRequest", "permission_request"},
                                                {"PostToolUse", "post_tool_use"}}};

// The position of our group among the event's; the next free one if there is none.
std::size_t place_of_hook(const Node& config, const HookEvent& event, const std::string& command) {
  const auto& groups = config["hooks"][event.name].items;
  std::size_t at = 0;
  while (at < groups.size() &&
         (groups[at]["hooks"].items.empty() || groups[at]["hooks"].items[0]["command"].text != command))
    ++at;
  return at;
}

std::string trust_key(const std::string& file, const HookEvent& event, std::size_t place) {
  return fmt::format("{}:{}:{}:0", file, event.key, place);
}

// Codex hashes the hook with its defaults filled in and its keys sorted.
std::string trusted_hash(const HookEvent& event, const std::string& command) {
  return "sha256:" +
         sha256(fmt::format(
             R"({{"event_name":"{}","hooks":[{{"async":false,"command":{},"timeout":600,"type":"command"}}]{}}})",
             event.key, string_literal(command), event.is_for_calls ? R"(,"matcher":"Bash")" : ""));
}

// In a linked worktree Codex passes over the hooks of the project's config.
bool has_own_hooks(const Site& site) {
  return !site.repository || !site.repository->is_linked_worktree();
}

// Ours pass on to the files that these named before.
void write_shell_start(TomlFile& file, const Edit& edit) {
  const CompanionPlaces places(edit.site);
  for (const auto& [name, ours] :
       {std::pair<std::string, std::string>("BASH_ENV", places.start_script()), {"ZDOTDIR", places.zsh_folder()}}) {
    const Node& set = edit.config.merged.at("shell_environment_policy.set")[name];
    const std::string before = set.present() ? set.text : value_of(edit.site.environment, name);
    TomlFile::Pairs pairs{{name, string_literal(ours)}};
    if (!before.empty() && before != ours) pairs.emplace_back("SANDCAST_OWN_" + name, string_literal(before));
    file.set({"shell_environment_policy", "set"}, pairs);
  }
}

void write_prompts(Edit& edit, const Policy& policy, const std::string& config) {
  const Node& merged = edit.config.merged;
  // Where nobody is asked, such a rule would refuse even what `sandcast allow --once` has confirmed.
  const bool asks_person = merged["approval_policy"].text != "never" && !edit.options.strict &&
                           text::is_one_of(merged["approvals_reviewer"].text, {"", "user"});
  Strings lines;
  for (const auto& rule : asks_person ? policy.of(RuleKind::forge) : std::vector<Rule>()) {
    for (const auto& start : forge::commands_using(ForgeAccess::parse(rule.target()).value_or(ForgeAccess()).verb))
      text::add_once(lines, prefix_rule(start, "prompt") + "\n");
  }
  const std::string path = path::parent(config) + "/rules/" + companion_rules_name;
  if (lines.empty() && !edit.survey.disk().exists(path)) return;
  edit.rendering.files.push_back({path, text::join(lines, ""), "has Codex ask before a verb that a person confirms"});
  edit.private_files.push_back(path);
}

}  // namespace

void write_companion(Edit& edit, const Policy& policy) {
  // They name this user's own copy of sandcast, so they stay out of a shared file.
  const std::string path = edit.shared ? edit.user_path : edit.path;
  const auto open = [&](const std::string& config) {
    return TomlFile(config, as_written(edit.rendering, edit.survey.disk()).read_config(config).value_or(""));
  };
  const std::string command = CompanionPlaces(edit.site).hook_command("codex");
  TomlFile own = open(path);
  write_shell_start(own, edit);
  replace_file(edit.rendering, {path, own.checked_content(), "the companion's shims"});

  const std::string hooks_path = has_own_hooks(edit.site) ? path : edit.user_path;
  TomlFile file = open(hooks_path);
  Environment trust;
  for (const auto& event : hook_events) {
    const std::size_t place = place_of_hook(file.original(), event, command);
    trust[trust_key(edit.survey.disk().resolve(path::parent(hooks_path)) + "/config.toml", event, place)] =
        trusted_hash(event, command);
    if (place < file.original()["hooks"][event.name].items.size()) continue;
    Strings lines{fmt::format("[[hooks.{}]]", event.name),
                  "hooks = [{ type = \"command\", command = " + string_literal(command) + " }]"};
    if (event.is_for_calls) lines.insert(lines.begin() + 1, R"(matcher = "Bash")");
    file.append_tables(lines);
  }
  replace_file(edit.rendering, {hooks_path, file.checked_content(), "the companion's hooks"});

  TomlFile user = open(edit.user_path);
  for (const auto& [key, hash] : trust) user.set({"hooks", "state", key}, {{"trusted_hash", string_literal(hash)}});
  replace_file(edit.rendering, {edit.user_path, user.checked_content(), "your trust in those hooks"});
  write_prompts(edit, policy, path);
}

std::string why_hooks_are_off(const Config& config, const Enforced& enforced, const Site& site, const Disk& disk) {
  const CompanionPlaces places(site);
  const std::string command = places.hook_command("codex");
  if (config.merged.at("features.hooks").is_false() || config.merged["allow_managed_hooks_only"].is_true())
    return "Codex's hooks are switched off";
  if (enforced.network.mode == NetworkRules::Mode::closed) return "it needs Codex's network; give --open-network";
  if (!enforced.network.socket(CompanionPlaces::socket_in(places.folder_of(site, disk, "codex"))).allowed &&
      site.platform == Platform::macos)
    return "on macOS it needs its socket, which a shared config cannot name; apply with --scope local";
  const auto is_ours = [&](const SetVariable& set) {
    return set.name == "BASH_ENV" && set.value == places.start_script();
  };
  if (std::none_of(enforced.set_env.begin(), enforced.set_env.end(), is_ours))
    return "commands do not get its BASH_ENV";
  std::map<std::string, Node> files;
  for (const auto& folder : config.folders) files[folder] = read_if_valid(disk, folder + "/config.toml");
  for (const auto& event : hook_events) {
    const auto is_trusted_in = [&](const std::string& folder) {
      if (!has_own_hooks(site) && path::is_within(folder, site.project())) return false;
      const Node& file = files.at(folder);
      const std::size_t place = place_of_hook(file, event, command);
      const Node& state =
          config.merged.at("hooks.state")[trust_key(disk.resolve(folder) + "/config.toml", event, place)];
      return place < file["hooks"][event.name].items.size() && !state["enabled"].is_false() &&
             state["trusted_hash"].text == trusted_hash(event, command);
    };
    if (std::none_of(config.folders.begin(), config.folders.end(), is_trusted_in))
      return fmt::format("its {} hook is missing or not trusted; `sandcast apply` mends that", event.name);
  }
  return "";
}

}  // namespace sandcast::targets::codex
