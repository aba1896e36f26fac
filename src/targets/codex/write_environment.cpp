// The variables that commands lose and gain.
#include <algorithm>

#include "base/glob.hpp"
#include "targets/codex/edit.hpp"
#include "targets/common/npm_settings.hpp"

namespace sandcast::targets::codex {

// An array replaces that of a weaker file, so the names in force are repeated.
void write_environment(Edit& edit, const Policy& policy) {
  Strings names = edit.config.merged.at("shell_environment_policy.exclude").strings();
  if (edit.credentials() != Credentials::hidden) {
    edit.file.remove_strings({"shell_environment_policy", "exclude"}, git_host_tokens());
    const std::string& origin = edit.config.merged.at("shell_environment_policy.exclude").origin;
    if (origin == edit.path)
      std::erase_if(names, [](const auto& name) { return text::is_one_of(name, git_host_tokens()); });
  }
  const auto guards = policy.of(RuleKind::deny_env);
  for (const auto& rule : guards) names.push_back(rule.target());
  if (!guards.empty()) edit.file.add_strings({"shell_environment_policy"}, "exclude", names);
}

// Codex ends a command whose request its proxy refuses, even a check for updates that the tool would not have missed.
void write_off_switches(Edit& edit) {
  TomlFile::Pairs switches;
  for (const auto& off : edit.options.off_switches) {
    if (!edit.config.merged.at("shell_environment_policy.set")[off.name].present())
      switches.emplace_back(off.name, string_literal(off.value));
  }
  edit.file.set({"shell_environment_policy", "set"}, switches);
}

std::optional<RenderedFile> write_npm_copy(Edit& edit, const Policy& policy) {
  const Node& settings = edit.config.merged["shell_environment_policy"];
  const std::string& own = edit.file.original().at("shell_environment_policy.set")[npm_copy_variable].text;
  // A stronger file may hide a value of the user's in this one.
  std::vector<SetVariable> variables;
  for (const auto& set : settings["set"].items) variables.push_back({set.key, set.text});
  if (!own.empty()) variables.push_back({npm_copy_variable, own});

  const Strings kept = settings["include_only"].strings();
  const bool is_dropped = !kept.empty() && std::none_of(kept.begin(), kept.end(), [](const std::string& pattern) {
    return glob::matches(text::lower(pattern), text::lower(npm_copy_variable));
  });
  const char* obstacle = edit.shared ? shared_config_obstacle
                         : is_dropped
                             ? "Codex drops its variable. Add NPM_CONFIG_* to shell_environment_policy.include_only"
                             : "";
  auto copy =
      npm_copy_for(policy, edit.site, edit.survey.disk(), edit.options, {edit.path, variables, obstacle}, edit.gaps);
  if (copy) {
    edit.file.set({"shell_environment_policy", "set"}, {{npm_copy_variable, string_literal(copy->path)}});
  } else if (is_npm_copy(own)) {
    edit.file.remove({"shell_environment_policy", "set", npm_copy_variable});
  }
  return copy;
}

}  // namespace sandcast::targets::codex
