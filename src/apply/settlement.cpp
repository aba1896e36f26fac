#include "apply/settlement.hpp"

#include <algorithm>

#include "apply/agent_note.hpp"
#include "apply/earlier.hpp"
#include "apply/ledger.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::apply {
namespace {

class Settler {
 public:
  Settler(const analysis::ProjectAnalysis& analysed, const Instructions& given, Interview& interview)
      : analysed_(analysed),
        site_(analysed.site()),
        given_(given),
        interview_(interview),
        decisions_(analysed.decisions()) {}

  Settlement run() {
    inputs_ = {.site = site_,
               .project = owner_of_grants(analysed_.options(), site_),
               .targets = analysed_.targets(),
               .rendering = analysed_.options().rendering,
               .proposal = analysed_.proposal(),
               .policy_file = analysed_.project_policy(),
               .prune = given_.prune,
               .agent_note = given_.agent_note};
    // sandcast.toml, which is always written, is all the config that our own sandbox has.
    std::erase(inputs_.targets, &targets::own_sandbox());
    for (const auto call : analysed_.ran()) note_site(analysed_.site_of(call));

    if (inputs_.policy_file && !inputs_.policy_file->trusted) settle_policy_file(*inputs_.policy_file);
    settle_companion();
    for (const auto& id : given_.refuse) refuse(id);
    if (!given_.refuse.empty()) propose_again();
    if (given_.presumes) {
      decisions_.accept_recommended = true;
      propose_again();
    }
    if (given_.may_ask) review();
    inputs_.accepted_now = decisions_.accepted;
    inputs_.refused_now = decisions_.refused;
    settle_consents();
    for (const auto* target : inputs_.targets) {
      // The companion makes that trade needless.
      if (target->traits().question != nullptr && !decisions_.companion)
        settle_question(*target, *target->traits().question);
    }
    settle_note();
    return std::move(settlement_);
  }

 private:
  void note_site(const Site& site) {
    if (text::is_one_of(site.workspace, inputs_.rendering.start_folders)) return;
    inputs_.rendering.start_folders.push_back(site.workspace);
    const bool is_other = analysed_.options().all_projects && site.on_disk && site.repository &&
                          site.project() != site_.project() && !path::is_within(site.home, site.project());
    if (!is_other || text::is_one_of(targets::project_name(site), inputs_.rendering.other_projects)) return;
    inputs_.rendering.other_projects.push_back(targets::project_name(site));
    inputs_.other_projects.push_back(site);
    inputs_.other_projects.back().workspace = site.project();
  }

  void propose_again() {
    policy::Proposal& proposal = inputs_.proposal = analysed_.proposal_under(decisions_);
    // The refusal of a grant that only sandcast.toml has is recorded too.
    for (const auto& rule : decisions_.refused.rules()) {
      const auto is_it = [&](const policy::Item& item) { return item.rule.portable_id() == rule.portable_id(); };
      if (std::none_of(proposal.items.begin(), proposal.items.end(), is_it))
        proposal.items.push_back({rule, policy::Item::Standing::refused});
    }
  }

  void settle_policy_file(policy::ProjectPolicy& file) {
    if (!given_.presumes)
      interview_.show_unaccepted(file, claims_of(file, site_),
                                 Ledger(site_, inputs_.project, real_disk()).in(real_disk().resolve(file.path)).listed);

    const std::string fingerprint = file.short_fingerprint();
    if (!given_.trust_policy.empty() && given_.trust_policy != fingerprint) {
      throw InputError(file.path, "is not the content that --trust-policy names",
                       "Read what it grants now; to accept that, give --trust-policy " + fingerprint);
    }
    settlement_.presumes_policy_file = given_.presumes && given_.trust_policy.empty();
    decisions_.trusted = file.trusted =
        given_.presumes || !given_.trust_policy.empty() || (given_.may_ask && interview_.accepts_policy_file());
    if (file.trusted) propose_again();
  }

  // What an earlier apply went without is not pressed on the user again.
  bool gives(const targets::Consent& consent, const targets::Vetting& vetting) {
    if (!given_.presumes) return given_.may_ask && interview_.consents(consent, vetting);
    const bool is_first =
        std::any_of(inputs_.targets.begin(), inputs_.targets.end(), [&](const targets::Target* target) {
          const targets::Consents& own = target->traits().consents;
          const bool is_its =
              &consent == &targets::companion_consent || std::find(own.begin(), own.end(), &consent) != own.end();
          return is_its && applied_scopes(*target, site_, real_disk()).empty();
        });
    if (is_first && !consent.is_extra) settlement_.presumed.push_back(&consent);
    return is_first && !consent.is_extra;
  }

  void settle_companion() {
    if (decisions_.companion || !analysed_.could_use_companion()) return;
    if (!gives(targets::companion_consent, {})) return settlement_.declined.push_back(&targets::companion_consent);
    decisions_.companion = inputs_.rendering.companion = true;
    propose_again();
  }

  void refuse(const std::string& id) {
    Policy known = inputs_.proposal.policy;
    for (const auto& item : inputs_.proposal.items) known.add(item.rule);
    for (const auto& rule : known.rules()) {
      if (rule.portable_id() != id && rule.id(site_) != id) continue;
      if (rule.is_guard()) throw InputError("--refuse", id + " is a guard, and no decision lifts a guard", "");
      decisions_.refused.add(rule);
      return;
    }
    if (text::is_one_of(id, inputs_.proposal.refused.portable_ids())) return;
    throw InputError("--refuse", "nothing in the policy or for review is called '" + id + "'",
                     "`sandcast explain` lists the ids.");
  }

  void review() {
    std::vector<policy::Item> pending = inputs_.proposal.items;
    std::erase_if(pending, [](const policy::Item& item) { return item.standing != policy::Item::Standing::pending; });
    if (pending.empty()) return;
    std::stable_sort(pending.begin(), pending.end(),
                     [](const policy::Item& a, const policy::Item& b) { return a.purpose() < b.purpose(); });
    interview_.review(pending, decisions_);
    propose_again();
  }

  void settle_consents() {
    targets::Consents& withheld = inputs_.rendering.withheld;
    withheld = targets::all_consents();
    for (const auto* consent : given_.consents) std::erase(withheld, consent);
    for (const auto* consent : consents_to_ask(inputs_, real_disk())) {
      const bool is_given = !inputs_.rendering.withholds(*consent);
      const bool is_vetted = consent->vet != nullptr && (is_given || given_.may_ask || given_.presumes);
      const targets::Vetting vetting = is_vetted ? settlement_.vetting = consent->vet(site_) : targets::Vetting();
      if (!vetting.problem.empty()) {
        withheld.push_back(consent);
      } else if (is_given || gives(*consent, vetting)) {
        std::erase(withheld, consent);
      } else {
        settlement_.declined.push_back(consent);
      }
    }
  }

  void settle_question(const targets::Target& target, const targets::Question& question) {
    const std::string flag(question.flag);
    analysis::JudgedConfig config{&inputs_.proposal.portable, inputs_.rendering};
    // Without the consents every answer would fare the same.
    config.rendering.withheld.clear();
    Comparison comparison{&question};
    for (const auto& answer : question.answers) {
      config.rendering.answers[flag] = answer.name;
      comparison.costs.push_back(analysis::cost_of(analysed_, target, config));
    }
    const bool matters = comparison.costs.back().unrecoverable < comparison.costs.front().unrecoverable;
    if (given_.may_ask && matters && value_of(inputs_.rendering.answers, flag).empty()) {
      inputs_.rendering.answers[flag] = interview_.answer(comparison);
    } else {
      settlement_.unasked.push_back(std::move(comparison));
    }
  }

  void settle_note() {
    if (inputs_.agent_note || decisions_.companion || inputs_.proposal.portable.of(RuleKind::outside).empty()) return;
    const bool is_missing = std::any_of(inputs_.targets.begin(), inputs_.targets.end(), [&](const auto* target) {
      const std::string file = target->instruction_file(site_, inputs_.rendering.scope);
      // The note is of no use where no form of a command gets at its credentials.
      return !file.empty() && !has_note(real_disk(), file) &&
             !target->read_back(inputs_.proposal.policy, site_, real_disk(), once_started(inputs_.rendering))
                  .escapes.retry_keeps_hidden;
    });
    settlement_.offers_note = is_missing && !given_.may_ask;
    inputs_.agent_note = is_missing && given_.may_ask && interview_.wants_note();
  }

  const analysis::ProjectAnalysis& analysed_;
  const Site& site_;
  const Instructions& given_;
  Interview& interview_;
  policy::Decisions decisions_;
  Settlement settlement_;
  PlanInputs& inputs_ = settlement_.inputs;
};

}  // namespace

std::vector<policy::SetAside> claims_of(const policy::ProjectPolicy& file, const Site& site) {
  policy::Decisions claimed{.file = file.file};
  for (const auto& item : file.file.accepted.rules()) claimed.file.policy.add(item.portable(site));
  auto claims = policy::policy_in_force(claimed, site, real_disk()).withheld;
  std::erase_if(claims,
                [](const policy::SetAside& claim) { return claim.reason == policy::SetAside::Reason::refused; });
  return claims;
}

std::string owner_of_grants(const analysis::Options& options, const Site& site) {
  return options.all_projects ? all_projects : real_disk().resolve(site.project());
}

Settlement settle(const analysis::ProjectAnalysis& analysed, const Instructions& given, Interview& interview) {
  return Settler(analysed, given, interview).run();
}

}  // namespace sandcast::apply
