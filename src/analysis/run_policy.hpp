// The policy that `run` enforces, and what it denied a command that failed. Reads no history.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/options.hpp"
#include "model/enforced.hpp"
#include "model/verdict.hpp"
#include "policy/in_force.hpp"
#include "policy/project_policy.hpp"

namespace sandcast::analysis {

struct RunPolicy {
  Site site;
  std::string policy_file;  // the file whose grants count; empty for the defaults
  bool is_given = false;    // that file was named with --policy, and so needs no acceptance
  std::string unaccepted;   // the project's file, when its grants do not count
  bool offline = false;
  policy::Acceptance accepted_copy;  // to store, if the project's file lacks one

  policy::PolicyInForce in_force;
  PathGuards guards;
  Enforced enforced;
};

// From Options::policy_file, else the project's accepted sandcast.toml, else the defaults.
// `log_file`, if any, is guarded too. An InputError for a grant that is never made.
RunPolicy run_policy_for(const Options& options, bool offline, const std::string& log_file);

// The project's policy beside what an agent's own config enforces now.
RunPolicy policy_under(const targets::Target& target, const Site& site);

struct Obstacle {
  DeniedNeed denied;          // one that the sandbox did not observe is forecast from the command's words
  std::optional<Rule> grant;  // the narrowest that would allow it
  bool is_withheld = false;   // the policy file has it already
  std::string never;          // why that cannot be granted
};

Obstacle obstacle_for(const DeniedNeed& denied, const RunPolicy& run_policy);

// What the sandbox denied, then those of the command's inferred hard needs that the policy denies.
// With an empty `argv`, only the former.
std::vector<Obstacle> obstacles_of(const RunPolicy& run_policy, const Options& options, const Strings& argv,
                                   const std::vector<DeniedNeed>& observed);

}  // namespace sandcast::analysis
