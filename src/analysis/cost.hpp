// What writing a policy would cost: every call that ran, judged today and under that policy. The policy was learned
// from these same calls, so this compares choices and finds guards that get in the way; it is not the holdout forecast.
#pragma once

#include <string>
#include <vector>

#include "analysis/judged_config.hpp"

namespace sandcast::analysis {

struct Calls {
  std::size_t count = 0;
  std::string example;  // the shortest
};

struct GuardCost {
  std::string advice;  // see Rule::cost
  Strings guards;      // the targets of the guards that it speaks of
  Calls calls;         // none for a project's secret file, which an app may load unseen
};

struct Cost {
  std::size_t calls = 0;
  std::size_t outside = 0;
  std::size_t breaks = 0;
  std::size_t unrecoverable = 0;  // breaks that neither approval nor another form of the command gets past
  Calls newly_unrecoverable;      // those of them that work today, or can be recovered today
  Calls newly_broken;             // break or are blocked, and do neither today
  std::vector<GuardCost> guards;  // most calls first
};

// Over the calls that meet `target`. The config has a policy.
Cost cost_of(const ProjectAnalysis& analysed, const targets::Target& target, const JudgedConfig& config);

}  // namespace sandcast::analysis
