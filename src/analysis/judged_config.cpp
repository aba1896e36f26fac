#include "analysis/judged_config.hpp"

#include <algorithm>
#include <map>

#include "base/memo.hpp"
#include "base/parallel.hpp"
#include "policy/guards.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

// Positions in `calls`, for each enforcer at each site.
std::vector<std::vector<std::size_t>> by_enforcer(const ProjectAnalysis& analysed,
                                                  const std::vector<std::size_t>& calls) {
  std::map<std::pair<const Site*, const targets::Target*>, std::size_t> group_of;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto [entry, is_new] =
        group_of.try_emplace({&analysed.site_of(calls[i]), &analysed.target_of(calls[i])}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  return groups;
}

}  // namespace

Enforced enforced_under(const JudgedConfig& config, const ProjectAnalysis& analysed, const targets::Target& target,
                        const Site& site) {
  const CachedDisk disk(analysed.disk());
  if (config.policy == nullptr && !target.traits().is_ours) return target.read(site, disk);
  // Our own sandbox's config is sandcast.toml, which targets/ cannot read.
  const Policy stored =
      config.policy == nullptr && analysed.options().policy_file.empty() ? analysed.in_force().portable : Policy();
  const Policy fitted = policy::fitted_beside(analysed.site_guards_at(site),
                                              config.policy != nullptr ? *config.policy : stored, site, disk);
  return target.read_back(fitted, site, disk, config.rendering);
}

std::size_t renderings_for(const ProjectAnalysis& analysed, const std::vector<std::size_t>& calls) {
  return by_enforcer(analysed, calls).size();
}

void judge_calls(const ProjectAnalysis& analysed, const std::vector<std::size_t>& calls, const JudgedConfig& config,
                 const std::function<void(std::size_t, const Judgement&, const Enforced&)>& visit) {
  // One enforcer at one site is read once, and each distinct command is judged once against it.
  auto groups = by_enforcer(analysed, calls);
  parallel_for(groups.size(), analysed.options().threads, [&](std::size_t g, unsigned) {
    auto& members = groups[g];
    const auto case_of = [&](std::size_t member) { return analysed.case_of(calls[member]); };
    std::sort(members.begin(), members.end(), [&](std::size_t a, std::size_t b) { return case_of(a) < case_of(b); });
    const Site& site = analysed.site_of(calls[members[0]]);
    Enforced enforced = enforced_under(config, analysed, analysed.target_of(calls[members[0]]), site);
    enforced.files.index();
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
