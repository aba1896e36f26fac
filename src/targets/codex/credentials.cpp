// What each --codex-credentials choice leaves readable.
#include <algorithm>

#include "base/path.hpp"
#include "targets/codex/edit.hpp"

namespace sandcast::targets::codex {
namespace {

// A login that is a link has a second guard, on the place that it leads to.
bool is_git_host_login(const Rule& guard, const Edit& edit) {
  if (!guard.has_path()) return text::is_one_of(guard.target(), git_host_tokens());
  const std::string place = edit.survey.real(guard.absolute_target(edit.site));
  const Strings logins{"~/.config/gh", "~/.config/glab-cli", "~/.git-credentials", "~/.config/git/credentials"};
  return std::any_of(logins.begin(), logins.end(),
                     [&](const std::string& login) { return edit.survey.real(edit.site.absolute(login)) == place; });
}

}  // namespace

const Question& credentials_question() {
  static const Question question{
      .flag = "--codex-credentials",
      .help = "Under Codex, hide all secrets (the default), all but the logins of gh and git, or none",
      .title = "Codex and your credentials",
      .lead =
          "Codex hides a secret even from commands that you approve, such as gh and git push. Replaying {} under each "
          "--codex-credentials choice, with the project trusted and its hosts open:",
      .hint = "Codex hides credentials even on approval; compare --codex-credentials readable.",
      .answers = {{"hidden",
                   "This is the default. No command can read your keys and tokens; run gh and git push yourself."},
                  {"git-hosts",
                   "gh and git over HTTPS work where their hosts are allowed, and every command can read and use those "
                   "logins. A login in the macOS Keychain stays hidden."},
                  {"readable",
                   "Every command can read ~/.ssh, your tokens and .env, and send them to an allowed host that takes "
                   "uploads."}},
      .answer_in_force = [](const Enforced& enforced, const Site& site, const Disk& disk) -> std::size_t {
        // Several of each kind, since one alone may be open for another reason.
        const auto are_open = [&](const Strings& secrets) {
          return std::all_of(secrets.begin(), secrets.end(), [&](const std::string& secret) {
            return enforced.files.read(disk.resolve(site.absolute(secret))).allowed;
          });
        };
        if (!are_open({"~/.config/gh", "~/.git-credentials"})) return 0;
        return are_open({"~/.ssh", "~/.aws"}) ? 2 : 1;
      }};
  return question;
}

Credentials Edit::credentials() const {
  const std::string answer = options.answer_to(credentials_question());
  return answer == "readable"    ? Credentials::readable
         : answer == "git-hosts" ? Credentials::git_hosts
                                 : Credentials::hidden;
}

Strings git_host_tokens() {
  return {"GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"};
}

Policy with_credentials(Edit& edit, const Policy& policy) {
  const Credentials choice = edit.credentials();
  if (choice == Credentials::git_hosts && edit.site.platform == Platform::macos) {
    edit.gaps.add("keychain-hidden",
                  "gh and git keep their logins in the Keychain, which stays hidden. Use --companion, or move gh's to "
                  "its file with `gh auth login --insecure-storage`.");
  }
  Policy chosen;
  for (Rule rule : policy.rules()) {
    const bool opened = choice != Credentials::hidden && is_git_host_login(rule, edit);
    if (rule.kind() == RuleKind::deny_env && opened) continue;
    if (rule.kind() == RuleKind::deny_read && (opened || choice == Credentials::readable)) {
      edit.gaps.add("secrets-readable", "With this --codex-credentials choice every command can read {}.",
                    rule.target());
      if (path::is_within(rule.target(), ".")) continue;
      rule = {RuleKind::deny_write, rule.target(), rule.reason, rule.is_file};
    }
    chosen.add(std::move(rule));
  }
  return chosen;
}

void reopen_credentials(Edit& edit, const Policy& whole, const Policy& policy, const FilePlan& plan) {
  if (edit.credentials() == Credentials::hidden) return;
  Strings opened;
  Strings stand_ins;
  for (const auto& guard : whole.of(RuleKind::deny_read)) {
    if (policy.has(guard)) continue;
    const std::string secret = guard.absolute_target(edit.site);
    opened.push_back(edit.survey.real(secret));
    if (const std::string folder = stand_in_folder(edit.site, secret); !folder.empty())
      stand_ins.push_back(edit.survey.real(folder));
  }
  const Node& own = edit.file.original()["permissions"][own_profile]["filesystem"];
  const auto reopen = [&](const Node& table, const Strings& name) {
    for (const auto& item : table.items) {
      const std::string path = edit.survey.real(edit.site.absolute(item.key));
      const auto covers_it = [&](const std::string& guard) { return path_covers(guard, path); };
      const bool given_up = std::any_of(opened.begin(), opened.end(), covers_it) || text::is_one_of(path, stand_ins);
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
