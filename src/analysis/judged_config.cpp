#include "analysis/judged_config.hpp"

#include <algorithm>
#include <map>

#include "base/parallel.hpp"
#include "policy/guards.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {

Enforced enforced_under(const JudgedConfig& config, const ProjectAnalysis& analysed, const targets::Target& target,
                        const Site& site) {
  const Disk& disk = analysed.disk();
  if (config.policy != nullptr)
    return target.read_back(policy::fitted_to(*config.policy, site, disk), site, disk, config.rendering);
  if (!target.traits().is_ours) return target.read(site, disk);
  // Our own sandbox's config is sandcast.toml, which targets/ cannot read.
  const Policy stored = analysed.options().policy_file.empty() ? analysed.in_force().portable : Policy();
  return target.read_back(policy::fitted_to(stored, site, disk), site, disk, config.rendering);
}

void judge_calls(const ProjectAnalysis& analysed, const std::vector<std::size_t>& calls, const JudgedConfig& config,
                 const std::function<void(std::size_t, const Judgement&, const Enforced&)>& visit) {
  // One enforcer at one site is read once, and each distinct command is judged once against it.
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> group_of;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto [entry, is_new] = group_of.try_emplace(
        {analysed.site_of(calls[i]).workspace, analysed.target_of(calls[i]).name()}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  parallel_for(groups.size(), analysed.options().threads, [&](std::size_t g, unsigned) {
    auto& members = groups[g];
    const auto case_of = [&](std::size_t member) { return analysed.case_of(calls[member]); };
    std::sort(members.begin(), members.end(), [&](std::size_t a, std::size_t b) { return case_of(a) < case_of(b); });
    const Site& site = analysed.site_of(calls[members[0]]);
    const Enforced enforced = enforced_under(config, analysed, analysed.target_of(calls[members[0]]), site);
    const PathGuards& guards = analysed.guards_at(site);
    Judgement judgement;
    for (std::size_t m = 0; m < members.size(); ++m) {
      if (m == 0 || case_of(members[m]) != case_of(members[m - 1])) {
        judgement = replay::judge(analysed.inference_of(calls[members[m]]), enforced, guards);
      }
      visit(members[m], judgement, enforced);
    }
  });
}

}  // namespace sandcast::analysis
