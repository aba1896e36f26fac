#include "analysis/inspection.hpp"

#include <algorithm>

#include "analysis/judged_config.hpp"
#include "base/secrets.hpp"
#include "policy/limits.hpp"
#include "policy/wish.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

void add_fix(std::vector<Fix>& fixes, const Rule& rule, const ProjectAnalysis& analysed) {
  const policy::Proposal& proposal = analysed.proposal();
  const auto is_same = [&](const auto& other) {
    return other.rule.kind() == rule.kind() && other.rule.target() == rule.target();
  };
  if (std::any_of(fixes.begin(), fixes.end(), is_same)) return;
  const auto never = policy::why_never(rule, analysed.site(), analysed.disk(), proposal.policy);
  const auto grants = proposal.portable.of(rule.kind());
  fixes.push_back({rule, never.value_or(""),
                   rule.kind() == RuleKind::dotenv || rule.kind() == RuleKind::forge ||
                       std::any_of(proposal.items.begin(), proposal.items.end(), is_same),
                   std::any_of(grants.begin(), grants.end(), [&](const Rule& grant) { return covers(grant, rule); })});
}

}  // namespace

std::vector<Fix> fixes_for(const Judgement& judgement, const Inference& inference, const ProjectAnalysis& analysed) {
  std::vector<Fix> fixes;
  for (const auto& denied : judgement.denied) {
    const bool is_read = denied.need.kind == NeedKind::read && !denied.need.credential;
    if (!denied.need.hard || (judgement.verdict != Verdict::breaks && !is_read)) continue;
    if (denied.cause == Cause::ungranted || is_read) {
      if (const auto wish = policy::wish_for(denied.need, analysed.site())) add_fix(fixes, wish->rule, analysed);
    } else if (denied.cause == Cause::credentials) {
      for (const auto& wish : policy::wishes_of(inference, analysed.site())) {
        if (wish.rule.kind() == RuleKind::outside && wish.counts(analysed.decisions().companion))
          add_fix(fixes, wish.rule, analysed);
      }
    }
  }
  return fixes;
}

Inspection inspect(const ProjectAnalysis& analysed, const std::string& command) {
  Inspection inspection{.inference = analysed.infer(command)};
  inspection.command = mask_values(command, inspection.inference.secrets);
  const Site& site = analysed.site();
  const PathGuards& guards = analysed.guards_at(site);
  std::vector<Need> denied_needs;
  for (const auto* target : analysed.targets()) {
    const auto judge_under = [&](const Policy* policy) {
      const Enforced enforced = enforced_under({policy, analysed.options().rendering}, analysed, *target, site);
      Judgement judgement = replay::judge(inspection.inference, enforced, guards);
      for (const auto& denied : judgement.denied) denied_needs.push_back(denied.need);
      return judgement;
    };
    inspection.targets.push_back({target, judge_under(nullptr), judge_under(&analysed.proposal().portable)});
    for (const auto& fix : fixes_for(inspection.targets.back().proposed, inspection.inference, analysed)) {
      if (!analysed.proposal().portable.has(fix.rule)) add_fix(inspection.fixes, fix.rule, analysed);
    }
  }
  std::vector<Need>& needs = inspection.inference.needs;
  const auto has = [](const std::vector<Need>& list, const Need& need) {
    return std::any_of(list.begin(), list.end(),
                       [&](const Need& other) { return other.kind == need.kind && other.target == need.target; });
  };
  std::erase_if(needs, [&](const Need& need) {
    const bool is_plain_read = need.kind == NeedKind::read && guards.against(need.kind, need.target) == nullptr;
    return need.reach == Reach::listed || (is_plain_read && !has(denied_needs, need));
  });
  if (analysed.decisions().companion) {
    std::erase_if(needs, [&](const Need& need) { return need.brokered && !has(denied_needs, need); });
    std::copy_if(inspection.inference.forge.begin(), inspection.inference.forge.end(), std::back_inserter(needs),
                 [](const Need& use) { return use.hard; });
  }
  // Of the files that git rewrites, only those that are denied are worth a line.
  for (const auto& need : denied_needs) {
    if (!has(needs, need)) needs.push_back(need);
  }
  return inspection;
}

}  // namespace sandcast::analysis
