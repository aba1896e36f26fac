// The variables that commands lose and gain.
#include <algorithm>

#include "base/glob.hpp"
#include "targets/codex/edit.hpp"
#include "targets/common/npm_mirror.hpp"

namespace sandcast::targets::codex {

// An array replaces that of a weaker file, so the names in force are repeated.
void write_environment(Edit& edit, const Policy& policy) {
  Strings names = edit.config.merged.at("shell_environment_policy.exclude").strings();
  if (edit.options.codex_credentials != CodexCredentials::hidden) {
    edit.file.remove_strings({"shell_environment_policy", "exclude"}, git_host_tokens());
    const std::string& origin = edit.config.merged.at("shell_environment_policy.exclude").origin;
    if (origin == edit.path)
      std::erase_if(names, [](const auto& name) { return text::is_one_of(name, git_host_tokens()); });
  }
  const auto guards = policy.of(RuleKind::deny_env);
  for (const auto& rule : guards) names.push_back(rule.target);
  if (!guards.empty()) edit.file.add_strings({"shell_environment_policy"}, "exclude", names);
}

std::optional<RenderedFile> write_npm_mirror(Edit& edit, const Policy& policy) {
  const Value& settings = edit.config.merged["shell_environment_policy"];
  const std::string& own = edit.file.original().at("shell_environment_policy.set")[npm_copy_variable].text;
  // A stronger file may hide a value of the user's in this one.
  Value variables = settings["set"];
  if (!own.empty()) variables.items.push_back({.key = npm_copy_variable, .text = own});
  const NpmMirror mirror(policy, edit.site, edit.survey.disk(), variables);
  const Strings kept = settings["include_only"].strings();
  const bool is_dropped = !kept.empty() && std::none_of(kept.begin(), kept.end(), [](const std::string& pattern) {
    return glob::matches(text::lower(pattern), text::lower(npm_copy_variable));
  });
  if (is_dropped) mirror.tell_lost(edit.gaps, ", or add NPM_CONFIG_* to shell_environment_policy.include_only");
  auto copy = is_dropped ? std::nullopt : mirror.copy_for(edit.path, edit.shared, edit.options, edit.gaps);
  if (copy) {
    edit.file.set({"shell_environment_policy", "set"}, {{npm_copy_variable, string_literal(copy->path)}});
  } else if (is_npm_copy(own)) {
    edit.file.remove({"shell_environment_policy", "set", npm_copy_variable});
  }
  return copy;
}

}  // namespace sandcast::targets::codex
