#include "policy/in_force.hpp"

#include "policy/guards.hpp"
#include "policy/limits.hpp"

namespace sandcast::policy {

PolicyInForce policy_in_force(const Decisions& decisions, const Site& site, const Disk& disk) {
  using Reason = SetAside::Reason;
  const PolicyFile& file = decisions.file;
  PolicyInForce result{.portable = decisions.guards, .accepted = decisions.accepted, .refused = file.refused};
  const PolicyFile none;
  const PolicyFile& agreed = decisions.trusted ? file : decisions.last_accepted ? *decisions.last_accepted : none;
  for (const auto& item : file.accepted.rules()) {
    if (agreed.accepted.has(item)) result.accepted.add(item);
  }
  result.refused.add_all(agreed.refused);

  for (const auto& item : decisions.accepted.rules()) result.refused.remove_named(item, site);
  result.refused.add_all(decisions.refused);

  result.portable.add_all(file.policy.only(Effect::guard));
  result.portable.add_all(agreed.policy.only(Effect::guard));
  const Policy guards = fitted_to(result.portable, site, disk);
  for (const auto& grant : file.policy.rules()) {
    if (grant.is_guard()) continue;
    const Rule* as_agreed = agreed.policy.find(grant.kind(), grant.target());
    const bool is_remote = grant.kind() == RuleKind::host || grant.kind() == RuleKind::forge;
    const Reason reason = result.refused.names(grant, site) ? Reason::refused
                          : as_agreed == nullptr            ? Reason::unaccepted
                          : decisions.offline && is_remote  ? Reason::offline
                                                            : Reason::past_limits;
    const auto never = why_never(grant, site, disk, guards);
    if (reason == Reason::past_limits && !never) {
      // If either version asks a person first, that holds.
      result.portable.add(*as_agreed);
      result.portable.add(grant);

    } else {
      (reason == Reason::past_limits ? result.rejected : result.withheld)
          .push_back({grant, reason, never.value_or("")});
    }
  }
  result.fitted = fitted_beside(guards, result.portable, site, disk);
  return result;
}

}  // namespace sandcast::policy
