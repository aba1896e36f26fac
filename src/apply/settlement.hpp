// Gathers what one apply needs the user's word on: an unaccepted sandcast.toml, review items, consents and each
// enforcer's question. Nothing is taken as given that the user has not named or answered.
#pragma once

#include <string>
#include <vector>

#include "analysis/cost.hpp"
#include "apply/plan.hpp"

namespace sandcast::apply {

// What the command line says.
struct Instructions {
  bool may_ask = false;
  // Settles on the recommended set-up without asking, for the user to agree to as a whole.
  bool presumes = false;
  bool prune = false;
  bool agent_note = false;
  Strings refuse;            // ids
  std::string trust_policy;  // a fingerprint
  targets::Consents consents;
};

// What the history would cost under each answer to a question.
struct Comparison {
  const targets::Question* question = nullptr;
  std::vector<analysis::Cost> costs;
};

// The person at the terminal. Only the first of these is called when there is nobody to ask.
class Interview {
 public:
  virtual ~Interview() = default;

  // `claims` would count once the file is accepted; `known` were in the version that was last applied.
  virtual void show_unaccepted(const policy::ProjectPolicy& file, const std::vector<policy::SetAside>& claims,
                               const Policy& known) = 0;
  virtual bool accepts_policy_file() = 0;
  // Adds to the accepted and refused items. They come in the order of their purposes.
  virtual void review(const std::vector<policy::Item>& pending, policy::Decisions& decisions) = 0;
  virtual bool consents(const targets::Consent& consent, const targets::Vetting& vetting) = 0;
  // The name of an answer, or nothing for the default.
  virtual std::string answer(const Comparison& comparison) = 0;
  virtual bool wants_note() = 0;
};

struct Settlement {
  PlanInputs inputs;
  targets::Consents presumed;         // not given yet; the user gives them by agreeing to the plan
  bool presumes_policy_file = false;  // the same for a sandcast.toml that is not accepted
  targets::Consents declined;         // would have changed what is written
  targets::Vetting vetting;           // of a consent that was given or asked for
  std::vector<Comparison> unasked;    // for the user to read with the plan
  bool offers_note = false;
};

// The grants that the file would bring once it is accepted.
std::vector<policy::SetAside> claims_of(const policy::ProjectPolicy& file, const Site& site);

// Whose grants an apply writes: the project's real path, or `all_projects`.
std::string owner_of_grants(const analysis::Options& options, const Site& site);

// An InputError for an id or a fingerprint that names nothing.
Settlement settle(const analysis::ProjectAnalysis& analysed, const Instructions& given, Interview& interview);

}  // namespace sandcast::apply
