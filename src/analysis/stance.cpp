#include "analysis/stance.hpp"

#include <algorithm>
#include <map>

#include "base/parallel.hpp"
#include "policy/guards.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {

Enforced enforced_under(const Stance& stance, const Study& study, const targets::Target& target, const Site& site) {
  const Disk& disk = study.disk();
  if (stance.policy != nullptr)
    return target.read_back(policy::fitted_to(*stance.policy, site, disk), site, disk, stance.rendering);
  if (target.name() != "sandcast") return target.read(site, disk);
  // Our own sandbox's config is sandcast.toml, which targets/ cannot read: the proposal from no calls is just that.
  const Policy stored = study.options().policy_file.empty() ? study.proposal_from(0).portable : Policy();
  return target.read_back(policy::fitted_to(stored, site, disk), site, disk, stance.rendering);
}

void judge_calls(const Study& study, const std::vector<std::size_t>& calls, const Stance& stance,
                 const std::function<void(std::size_t, const Judgement&, const Enforced&)>& visit) {
  // One enforcer at one site is read once, and each distinct command is judged once against it.
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> group_of;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto [entry, is_new] =
        group_of.try_emplace({study.site_of(calls[i]).workspace, study.target_of(calls[i]).name()}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  parallel_for(groups.size(), study.options().threads, [&](std::size_t g, unsigned) {
    auto& members = groups[g];
    const auto case_of = [&](std::size_t member) { return study.case_of(calls[member]); };
    std::sort(members.begin(), members.end(), [&](std::size_t a, std::size_t b) { return case_of(a) < case_of(b); });
    const Site& site = study.site_of(calls[members[0]]);
    const Enforced enforced = enforced_under(stance, study, study.target_of(calls[members[0]]), site);
    const FileRules& guards = study.guards_at(site);
    Judgement judgement;
    for (std::size_t m = 0; m < members.size(); ++m) {
      if (m == 0 || case_of(members[m]) != case_of(members[m - 1])) {
        judgement = replay::judge(study.inference_of(calls[members[m]]), enforced, guards);
      }
      visit(members[m], judgement, enforced);
    }
  });
}

}  // namespace sandcast::analysis
