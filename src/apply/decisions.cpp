#include "apply/decisions.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "policy/review.hpp"
#include "policy/synthesis.hpp"

namespace sandcast::apply {
namespace {

using Standing = policy::Item::Standing;

// Whether the rule would tell others about this user or machine, or mean something else on theirs.
bool is_personal(const policy::Item& item, const Site& site) {
  const std::string& target = item.rule.target;
  if (mask_secrets(target) != target || text::valid_utf8(target) != target) return true;
  for (const auto& folder : {site.home, site.project()}) {
    if (folder == "/") continue;
    // Agents name their temp folders after the project's path, with dashes for slashes.
    const bool is_slug = path::depth(folder) > 1 && text::contains(target, text::replace_all(folder, "/", "-"));
    if (is_slug || (item.rule.kind == RuleKind::outside && text::contains(target, folder))) return true;
  }
  if (!has_path_target(item.rule.kind) || path::is_within(target, ".")) return false;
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

void decide(policy::Proposal& proposal, policy::Item& item, bool accepted) {
  if (item.standing == Standing::never) return;
  item.standing = accepted ? Standing::accepted : Standing::refused;
  if (accepted) {
    proposal.portable.add(item.rule);
  } else {
    proposal.portable.remove(item.rule.kind, item.rule.target);
  }
}

std::optional<Rule> rule_of_id(const std::string& id, const Site& site) {
  const auto colon = id.find(':');
  const auto kind = colon == npos ? std::nullopt : rule_kind_named(id.substr(0, colon));
  if (!kind) return std::nullopt;
  const std::string target = id.substr(colon + 1);
  return Rule{.kind = *kind,
              .target = has_path_target(*kind) && path::is_absolute(target) ? site.portable(target) : target};
}

void refuse(policy::Proposal& proposal, const std::string& id, const Site& site) {
  for (auto& item : proposal.items) {
    if (policy::names_rule({id}, item.rule, site)) return decide(proposal, item, false);
  }
  for (const auto& rule : proposal.policy.rules()) {
    if (!policy::names_rule({id}, rule, site)) continue;
    if (is_guard(rule.kind)) throw InputError("--refuse", id + " is a guard, and no decision lifts a guard", "");
    proposal.items.push_back({.rule = rule});
    return decide(proposal, proposal.items.back(), false);
  }
  throw InputError("--refuse", "nothing in the policy or for review is called '" + id + "'",
                   "`sandcast explain` lists the ids.");
}

std::vector<Claim> claims_of(const policy::PolicyFile& file, const Site& site, const Disk& disk, const Policy& guards) {
  Policy claimed = file.policy;
  for (const auto& id : file.accepted) {
    if (const auto rule = rule_of_id(id, site)) claimed.add(*rule);
  }
  std::vector<Claim> claims;
  for (const auto& rule : claimed.rules()) {
    if (is_guard(rule.kind) || policy::names_rule(file.refused, rule, site)) continue;
    const bool is_git_data = rule.kind == RuleKind::write && rule.target == policy::git_data;
    claims.push_back({rule, is_git_data ? "" : policy::why_never(rule, site, guards).value_or(""),
                      policy::objection_to(rule, site, disk)});
    claims.back().rule.asks = policy::must_ask(rule);
  }
  return claims;
}

void honour(policy::Proposal& proposal, const policy::PolicyFile& file, const std::vector<Claim>& claims,
            const Site& site) {
  for (const auto& claim : claims) {
    if (!claim.why_never.empty()) continue;
    const auto item = std::find_if(proposal.items.begin(), proposal.items.end(), [&](const policy::Item& known) {
      return known.rule.id(site) == claim.rule.id(site);
    });
    const bool is_known = item != proposal.items.end();
    if (is_known && item->standing == Standing::pending) decide(proposal, *item, true);
    if ((!is_known || item->in_policy()) && file.policy.find(claim.rule.kind, claim.rule.target) != nullptr)
      proposal.portable.add(claim.rule);
  }
}

void drop_claims(policy::PolicyFile& file) {
  for (const auto& rule : std::vector(file.policy.rules())) {
    if (!is_guard(rule.kind)) file.policy.remove(rule.kind, rule.target);
  }
  file.accepted.clear();
}

Recorded record(const policy::Proposal& proposal, policy::PolicyFile file, const Site& site) {
  Strings left_out;
  for (const auto& item : proposal.items) {
    if (item.standing == Standing::pending || item.standing == Standing::never) continue;
    const std::string id = item.rule.portable_id();
    const bool is_written = file.policy.find(item.rule.kind, item.rule.target) != nullptr;
    if (!is_written && is_personal(item, site)) {
      if (item.standing != Standing::granted) left_out.push_back(item.rule.id(site));
      continue;
    }
    std::erase_if(item.in_policy() ? file.refused : file.accepted,
                  [&](const std::string& known) { return policy::names_rule({known}, item.rule, site); });
    if (item.standing == Standing::refused) {
      if (!policy::names_rule(file.refused, item.rule, site)) file.refused.push_back(id);
      file.policy.remove(item.rule.kind, item.rule.target);
      continue;
    }
    if (item.standing == Standing::accepted && !is_written) text::add_once(file.accepted, id);
    Rule rule = item.rule;
    rule.reason = shareable(rule.reason, site);
    file.policy.add(std::move(rule));
  }
  return {std::move(file), std::move(left_out)};
}

}  // namespace sandcast::apply
