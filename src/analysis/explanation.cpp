#include "analysis/explanation.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "analysis/judged_config.hpp"
#include "base/path.hpp"
#include "policy/review.hpp"

namespace sandcast::analysis {
namespace {

// Each what-if renders and reads back the whole policy, so a broad query gets only the first few.
constexpr std::size_t max_what_ifs = 20;

// The calls that need a guarded path, by the guard's portable target.
std::map<std::string, std::vector<std::size_t>> calls_by_guard(const ProjectAnalysis& analysed) {
  std::vector<std::optional<Strings>> guards_of_case(analysed.case_count());
  std::map<std::string, std::vector<std::size_t>> calls;
  for (const auto call : analysed.ran()) {
    auto& met = guards_of_case[analysed.case_of(call)];
    if (!met) {
      met.emplace();
      const Site& site = analysed.site_of(call);
      const PathGuards& guards = analysed.guards_at(site);
      for (const auto& need : analysed.inference_of(call).needs) {
        if (const Rule* guard = guards.against(need.kind, need.target))
          text::add_once(*met, guard->portable(site).target());
      }
    }
    for (const auto& target : *met) calls[target].push_back(call);
  }
  return calls;
}

std::vector<Explained> everything(const ProjectAnalysis& analysed) {
  const policy::Proposal& proposal = analysed.proposal();
  std::vector<Explained> all;
  Policy from_history;
  for (const auto& item : proposal.items) {
    all.push_back({.rule = item.rule, .item = &item, .calls = item.evidence.calls, .risk = item.risk});
    from_history.add(item.rule);
  }
  for (const auto& rule : proposal.portable.rules()) {
    if (rule.is_guard() || from_history.has(rule)) continue;
    all.push_back({.rule = rule, .risk = policy::risk_of(rule)});
  }
  auto stopped = calls_by_guard(analysed);
  for (const auto& rule : proposal.policy.rules()) {
    if (rule.is_guard()) all.push_back({.rule = rule, .calls = stopped[rule.target()], .cost = std::string(rule.cost)});
  }
  return all;
}

std::vector<Explained> matching(const std::vector<Explained>& all, const std::string& query,
                                const ProjectAnalysis& analysed) {
  const Site& site = analysed.site();
  const std::string place = path::rebase(site.absolute(query), analysed.options().home, site.home);
  const std::array<std::function<bool(const Rule&)>, 3> tests{
      [&](const Rule& rule) {
        return rule.id(site) == query || rule.portable_id() == query || rule.target() == query ||
               rule.target() == query + " *" || (rule.has_path() && rule.absolute_target(site) == place);
      },
      [&](const Rule& rule) {
        return rule.has_path() && rule.target() != "." && path_covers(rule.absolute_target(site), place) &&
               text::contains(query, "/");
      },
      [&](const Rule& rule) {
        return text::contains(rule.id(site), query) || text::contains(rule.portable_id(), query);
      }};
  std::vector<Explained> found;
  for (const auto& test : tests) {
    std::copy_if(all.begin(), all.end(), std::back_inserter(found),
                 [&](const Explained& each) { return test(each.rule); });
    if (!found.empty()) return found;
  }
  return found;
}

std::size_t breaks_under(const Policy& policy, const std::vector<std::size_t>& calls, const ProjectAnalysis& analysed) {
  std::vector<Verdict> verdicts(calls.size());
  judge_calls(analysed, calls, {&policy, analysed.options().rendering},
              [&](std::size_t i, const Judgement& judgement, const Enforced&) { verdicts[i] = judgement.verdict; });
  return static_cast<std::size_t>(std::count(verdicts.begin(), verdicts.end(), Verdict::breaks));
}

}  // namespace

Groups causes_matching(const ProjectAnalysis& analysed, const std::string& query) {
  Groups causes = hindsight(analysed, {&analysed.proposal().portable, analysed.options().rendering}).breaks;
  std::erase_if(causes, [&](Group& cause) {
    if (text::contains(cause.subject, query)) return false;
    // Another denial may have given the cause its name.
    std::erase_if(cause.judgement.denied,
                  [&](const DeniedNeed& one) { return !one.need.hard || !text::contains(one.need.target, query); });
    return cause.judgement.denied.empty();
  });
  return causes;
}

std::vector<Explained> explain(const ProjectAnalysis& analysed, const std::string& query) {
  auto all = everything(analysed);
  if (query.empty()) return all;
  auto found = matching(all, query, analysed);
  weigh(found, analysed, max_what_ifs);
  return found;
}

void weigh(std::vector<Explained>& rules, const ProjectAnalysis& analysed, std::size_t most, std::size_t renderings) {
  // Beside the recommended items, since an exclusion for a filter is worth nothing without the tool's own.
  const Policy base = analysed.proposal_from(analysed.ran().size(), true).portable;
  for (Explained& each : rules) {
    if (each.item == nullptr || each.item->standing == policy::Item::Standing::never) continue;
    const std::size_t cost = 2 * renderings_for(analysed, each.calls);
    if (cost > renderings) continue;
    renderings -= cost;
    if (most-- == 0) return;
    Policy with = base;
    with.add(each.rule);
    Policy without = base;
    without.remove(each.rule);
    const auto broken = breaks_under(without, each.calls, analysed);
    each.breaks_without = broken - std::min(broken, breaks_under(with, each.calls, analysed));
  }
}

}  // namespace sandcast::analysis
