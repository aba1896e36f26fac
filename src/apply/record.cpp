#include "apply/record.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/secrets.hpp"

namespace sandcast::apply {
namespace {

using Standing = policy::Item::Standing;

// Whether the rule would tell others about this user or machine, or mean something else on theirs.
bool is_personal(const policy::Item& item, const Site& site) {
  const std::string& target = item.rule.target();
  if (mask_secrets(target) != target || text::valid_utf8(target) != target) return true;
  for (const auto& folder : {site.home, site.project()}) {
    if (folder == "/") continue;
    // Agents name their temp folders after the project's path, with dashes for slashes.
    const bool is_slug = path::depth(folder) > 1 && text::contains(target, text::replace_all(folder, "/", "-"));
    if (is_slug || (item.rule.kind() == RuleKind::outside && text::contains(target, folder))) return true;
  }
  if (!item.rule.has_path() || path::is_within(target, ".")) return false;
  // Where a worktree's main repository lies is each person's own choice.
  if (site.repository && path::is_within(site.absolute(target), site.repository->common_dir)) return true;
  if (!path::is_absolute(target)) return false;
  const auto parts = text::split(target, '/');
  const bool names_user =
      parts.size() > 2 && std::find(parts.begin() + 2, parts.end(), path::basename(site.home)) != parts.end();
  return names_user || item.evidence.source == Source::user_config || path::is_within(target, "/home") ||
         path::is_within(target, "/Users");
}

std::string shareable(std::string words, const Site& site) {
  if (site.project() != "/") words = text::replace_all(words, site.project(), ".");
  if (site.home != "/") words = text::replace_all(words, site.home, "~");
  return mask_secrets(words);
}

}  // namespace

Recorded record(const policy::Proposal& proposal, policy::PolicyFile file, const Site& site) {
  Strings left_out;
  for (const auto& item : proposal.items) {
    if (item.standing == Standing::pending || item.standing == Standing::never) continue;

    const bool is_written = file.policy.has(item.rule);
    if (!is_written && is_personal(item, site)) {
      if (item.standing != Standing::granted) left_out.push_back(item.rule.id(site));
      continue;
    }
    (item.in_policy() ? file.refused : file.accepted).remove_named(item.rule, site);
    if (item.standing == Standing::refused) {
      if (!file.refused.names(item.rule, site)) file.refused.add(item.rule);
      file.policy.remove(item.rule);
      continue;
    }
    if (item.standing == Standing::accepted && !is_written) file.accepted.add(item.rule);
    Rule rule = item.rule;
    rule.reason = shareable(rule.reason, site);
    file.policy.add(std::move(rule));
  }
  return {std::move(file), std::move(left_out)};
}

}  // namespace sandcast::apply
