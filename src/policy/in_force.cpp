#include "policy/in_force.hpp"

#include "policy/guards.hpp"
#include "policy/limits.hpp"

namespace sandcast::policy {

PolicyInForce policy_in_force(const Decisions& decisions, const Site& site, const Disk& disk) {
  using Reason = SetAside::Reason;
  const PolicyFile& file = decisions.file;
  PolicyInForce result{.portable = decisions.guards, .accepted = decisions.accepted, .refused = file.refused};
  if (decisions.trusted) result.accepted.add_all(file.accepted);
  for (const auto& item : decisions.accepted.rules()) result.refused.remove_named(item, site);
  result.refused.add_all(decisions.refused);

  result.portable.add_all(file.policy.only(Effect::guard));
  const Policy guards = fitted_to(result.portable, site, disk);
  for (const auto& grant : file.policy.rules()) {
    if (grant.is_guard()) continue;
    const Reason reason = result.refused.names(grant, site)                     ? Reason::refused
                          : !decisions.trusted                                  ? Reason::unaccepted
                          : decisions.offline && grant.kind() == RuleKind::host ? Reason::offline
                                                                                : Reason::past_limits;
    const auto never = why_never(grant, site, disk, guards);
    if (reason == Reason::past_limits && !never) {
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
