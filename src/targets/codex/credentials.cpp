// What each --codex-credentials choice leaves readable.
#include <algorithm>

#include "base/path.hpp"
#include "targets/codex/edit.hpp"

namespace sandcast::targets::codex {
namespace {

bool is_git_host_login(const Rule& guard) {
  return text::is_one_of(guard.target, git_host_tokens()) ||
         text::is_one_of(guard.target,
                         {"~/.config/gh", "~/.config/glab-cli", "~/.git-credentials", "~/.config/git/credentials"});
}

}  // namespace

Strings git_host_tokens() {
  return {"GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"};
}

Policy with_credentials(Edit& edit, const Policy& policy) {
  const CodexCredentials choice = edit.options.codex_credentials;
  Policy chosen;
  for (Rule rule : policy.rules()) {
    const bool opened = choice != CodexCredentials::hidden && is_git_host_login(rule);
    if (rule.kind == RuleKind::deny_env && opened) continue;
    if (rule.kind == RuleKind::deny_read && (opened || choice == CodexCredentials::readable)) {
      edit.gaps.add("secrets-readable", "With this --codex-credentials choice every command can read {}.", rule.target);
      if (path::is_within(rule.target, ".")) continue;
      rule.kind = RuleKind::deny_write;
    }
    chosen.add(std::move(rule));
  }
  return chosen;
}

void reopen_credentials(Edit& edit, const Policy& whole, const Policy& policy, const FilePlan& plan) {
  if (edit.options.codex_credentials == CodexCredentials::hidden) return;
  Strings opened;
  for (const auto& guard : whole.of(RuleKind::deny_read)) {
    if (policy.find(guard.kind, guard.target) == nullptr)
      opened.push_back(edit.survey.real(guard.absolute_target(edit.site)));
  }
  const Value& own = edit.file.original()["permissions"][own_profile]["filesystem"];
  const auto reopen = [&](const Value& table, const Strings& name) {
    for (const auto& item : table.items) {
      const std::string path = edit.survey.real(edit.site.absolute(item.key));
      const bool given_up =
          std::any_of(opened.begin(), opened.end(), [&](const std::string& guard) { return path_covers(guard, path); });
      if (item.text != "deny" || !given_up || lies_in(path, plan.hidden)) continue;
      Strings key = in_profile(name);
      key.push_back(item.key);
      edit.file.remove(key);
    }
  };
  reopen(own, {"filesystem"});
  reopen(own[":workspace_roots"], {"filesystem", ":workspace_roots"});
}

}  // namespace sandcast::targets::codex
