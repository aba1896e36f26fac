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
  std::string unaccepted;   // the project's file, when its grants do not count
  bool offline = false;
  Policy policy;  // fitted to the checkout, with all guards
  Enforced enforced;
};

// From Options::policy_file, else the project's accepted sandcast.toml, else the defaults.
// An InputError for a grant that is never made.
Confinement confinement_for(const Options& options, bool offline);

struct Obstacle {
  DeniedNeed denied;
  bool observed = false;      // the sandbox saw it; otherwise it is forecast from the command's words
  std::optional<Rule> guard;  // the one in the way
  std::optional<Rule> grant;  // the narrowest that would allow it
  std::string never;          // why that cannot be granted
};

// Those of `observed` and of the command's inferred hard needs that the confinement denies, in that order.
std::vector<Obstacle> obstacles_of(const Confinement& confinement, const Options& options, const Strings& argv,
                                   const std::vector<Need>& observed);

}  // namespace sandcast::analysis
