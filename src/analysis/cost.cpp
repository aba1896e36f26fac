#include "analysis/cost.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.hpp"
#include "policy/guards.hpp"

namespace sandcast::analysis {
namespace {

constexpr std::string_view cost_to_git =
    "git has to change that file, and stops half way. With --companion it finishes once you have confirmed the change; "
    "otherwise run that git command yourself.";

bool is_unrecoverable(const Judgement& judgement) {
  return judgement.verdict == Verdict::breaks && judgement.recovery == Recovery::none;
}

void count(Calls& calls, const std::string& command) {
  if (calls.count++ == 0 || command.size() < calls.example.size()) calls.example = command;
}

// Gathers guards under their advice, since one remedy serves several paths.
class GuardCosts {
 public:
  GuardCosts(const Policy& guards, const Site& site, const Disk& disk) {
    for (const auto& guard : guards.rules()) {
      if (guard.cost.empty()) continue;
      const bool is_project_secret = guard.kind() == RuleKind::deny_read && path::is_within(guard.target(), ".");
      if (is_project_secret && disk.exists(guard.absolute_target(site))) note(guard);
    }
  }

  void add(const Judgement& judgement, const std::string& command) {
    std::set<GuardCost*> met;
    for (const auto& denied : judgement.denied) {
      if (denied.cause != Cause::guard && denied.cause != Cause::credentials) continue;
      // Tools look for optional credentials all the time, and carry on.
      if (denied.need.kind == NeedKind::read && !denied.need.hard) continue;
      if (denied.guard == nullptr) continue;
      Rule guard = *denied.guard;
      if (denied.need.details && denied.need.details->files) guard.cost = cost_to_git;
      if (!guard.cost.empty()) met.insert(&note(guard));
    }
    for (GuardCost* cost : met) count(cost->calls, command);
  }

  std::vector<GuardCost> largest_first() const {
    std::vector<GuardCost> costs;
    costs.reserve(by_advice_.size());
    for (const auto& entry : by_advice_) costs.push_back(entry.second);
    std::stable_sort(costs.begin(), costs.end(),
                     [](const GuardCost& a, const GuardCost& b) { return a.calls.count > b.calls.count; });
    return costs;
  }

 private:
  GuardCost& note(const Rule& guard) {
    GuardCost& cost = by_advice_[std::string(guard.cost)];
    cost.advice = guard.cost;
    text::add_once(cost.guards, guard.target());
    return cost;
  }

  std::map<std::string, GuardCost> by_advice_;
};

}  // namespace

Cost cost_of(const ProjectAnalysis& analysed, const targets::Target& target, const JudgedConfig& config) {
  std::vector<std::size_t> calls = analysed.ran();
  std::erase_if(calls, [&](std::size_t call) { return &analysed.target_of(call) != &target; });
  const auto judged_under = [&](const JudgedConfig& which) {
    std::vector<Judgement> judgements(calls.size());
    judge_calls(analysed, calls, which,
                [&](std::size_t at, const Judgement& judgement, const Enforced&) { judgements[at] = judgement; });
    return judgements;
  };
  const auto today = judged_under({});
  const auto proposed = judged_under(config);

  Cost cost{.calls = calls.size()};
  GuardCosts guards(policy::fitted_to(*config.policy, analysed.site(), analysed.disk()), analysed.site(),
                    analysed.disk());
  for (std::size_t at = 0; at < calls.size(); ++at) {
    const std::string& command = analysed.history().calls[calls[at]].command;
    if (proposed[at].verdict == Verdict::outside) ++cost.outside;
    if (proposed[at].verdict == Verdict::breaks) ++cost.breaks;
    if (is_unrecoverable(proposed[at])) ++cost.unrecoverable;
    if (is_unrecoverable(proposed[at]) && !is_unrecoverable(today[at])) count(cost.newly_unrecoverable, command);
    if (is_stopped(proposed[at].verdict) && !is_stopped(today[at].verdict)) count(cost.newly_broken, command);
    guards.add(proposed[at], command);
  }
  cost.guards = guards.largest_first();
  return cost;
}

}  // namespace sandcast::analysis
