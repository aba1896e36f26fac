#include "analysis/inspection.hpp"

#include <algorithm>

#include "analysis/stance.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "policy/wish.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

void add_fix(std::vector<Fix>& fixes, const Rule& rule, const Study& study) {
  const policy::Proposal& proposal = study.proposal();
  const auto is_same = [&](const auto& other) {
    return other.rule.kind == rule.kind && other.rule.target == rule.target;
  };
  if (proposal.portable.find(rule.kind, rule.target) != nullptr || std::any_of(fixes.begin(), fixes.end(), is_same))
    return;
  const auto never =
      rule.target == policy::git_data ? std::nullopt : policy::why_never(rule, study.site(), proposal.policy);
  fixes.push_back({rule, never.value_or(""), std::any_of(proposal.items.begin(), proposal.items.end(), is_same)});
}

void add_fixes(Inspection& inspection, const Judgement& proposed, const Study& study) {
  if (proposed.verdict != Verdict::breaks) return;
  for (const auto& denied : proposed.denied) {
    if (!denied.need.hard) continue;
    if (denied.cause == Cause::ungranted) {
      if (const auto wish = policy::wish_for(denied.need, study.site())) add_fix(inspection.fixes, wish->rule, study);
    } else if (denied.cause == Cause::credentials) {
      for (const auto& wish : policy::wishes_of(inspection.inference, study.site())) {
        if (wish.rule.kind == RuleKind::outside) add_fix(inspection.fixes, wish.rule, study);
      }
    }
  }
}

}  // namespace

Inspection inspect(const Study& study, const std::string& command) {
  Inspection inspection{command, study.infer(command)};
  const Site& site = study.site();
  const FileRules& guards = study.guards_at(site);
  std::vector<Need> denied_reads;
  for (const auto* target : study.targets()) {
    const auto judge_under = [&](const Policy* policy) {
      const Enforced enforced = enforced_under({policy, study.options().rendering}, study, *target, site);
      Judgement judgement = replay::judge(inspection.inference, enforced, guards);
      for (const auto& denied : judgement.denied) denied_reads.push_back(denied.need);
      return judgement;
    };
    inspection.targets.push_back({target, judge_under(nullptr), judge_under(&study.proposal().portable)});
    add_fixes(inspection, inspection.targets.back().proposed, study);
  }
  std::erase_if(inspection.inference.needs, [&](const Need& need) {
    return need.kind == NeedKind::read && guards.read(need.target).allowed &&
           std::find(denied_reads.begin(), denied_reads.end(), need) == denied_reads.end();
  });
  return inspection;
}

}  // namespace sandcast::analysis
