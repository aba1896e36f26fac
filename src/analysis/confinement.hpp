// The policy that `run` enforces, and what it denied a command that failed. Reads no history.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/options.hpp"
#include "model/enforced.hpp"
#include "model/verdict.hpp"

namespace sandcast::analysis {

struct Confinement {
  Site site;
  std::string policy_file;  // the file whose grants count; empty for the defaults
  bool is_given = false;    // that file was named with --policy, and so needs no acceptance
  std::string unaccepted;   // the project's file, when its grants do not count
  Policy withheld;          // the grants that do not count for that reason, or offline
  bool offline = false;
  Policy policy;  // fitted to the checkout, with all guards
  Enforced enforced;
  Strings ignored_secrets;  // missing secret files of the project that git would ignore
};

// From Options::policy_file, else the project's accepted sandcast.toml, else the defaults.
// `log_file`, if any, is guarded too. An InputError for a grant that is never made.
Confinement confinement_for(const Options& options, bool offline, const std::string& log_file);

struct Obstacle {
  DeniedNeed denied;
  bool observed = false;      // the sandbox saw it; otherwise it is forecast from the command's words
  std::optional<Rule> guard;  // the one in the way
  std::optional<Rule> grant;  // the narrowest that would allow it
  bool is_withheld = false;   // the policy file has it already
  std::string never;          // why that cannot be granted
};

// Those of `observed` and of the command's inferred hard needs that the confinement denies, in that order.
// With an empty `argv`, only the former.
std::vector<Obstacle> obstacles_of(const Confinement& confinement, const Options& options, const Strings& argv,
                                   const std::vector<Need>& observed);

}  // namespace sandcast::analysis
