// The forecast: learn from the oldest 80% of the calls that ran, then judge the newest 20% both today and under
// that proposal, so that both sides see the same commands and neither has seen them before.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/judged_config.hpp"

namespace sandcast::analysis {

struct Tally {
  std::array<std::size_t, all_verdicts.size()> verdicts{};
  std::array<std::size_t, all_causes.size()> causes{};          // of the breaks
  std::array<std::size_t, all_recoveries.size()> recoveries{};  // of the breaks

  std::size_t of(Verdict verdict) const { return verdicts.at(static_cast<std::size_t>(verdict)); }
  std::size_t of(Cause cause) const { return causes.at(static_cast<std::size_t>(cause)); }
  std::size_t of(Recovery recovery) const { return recoveries.at(static_cast<std::size_t>(recovery)); }
  std::size_t total() const;
};

// Calls that share a fate, for one reason.
struct Group {
  std::string subject;  // a program, or a need as "write ~/x"
  Cause cause = Cause::ungranted;
  std::size_t count = 0;
  std::size_t example = 0;  // position of the call with the shortest text
  bool by_socket = false;   // what the tool lacks is the socket of a server that acts for the user, as with docker
  Judgement judgement;      // of the example
};
using Groups = std::vector<Group>;  // largest first

// The holdout under one policy.
struct Outlook {
  Tally tally;
  std::vector<Verdict> verdicts;  // for each holdout call, in order
  Groups stops;                   // the same calls, each as a group of one; with no subject if it is not stopped

  Groups breaks;
  Groups newly_broken;  // those that break or are blocked, and do neither today
  Groups blocked;

  Groups outside;
  std::size_t approvals = 0;
};

struct Forecast {
  std::vector<Verdict> today;  // for every call of the history, run or not
  Tally today_all;             // the calls that ran
  Tally today_holdout;
  std::size_t approvals_before = 0;  // in the holdout
  bool approvals_estimated = false;
  std::size_t holdout_with_prompts_off = 0;

  Outlook proposed;
  Outlook recommended;               // the same with every recommended item accepted
  std::optional<Outlook> companion;  // and with the companion too, where that is not assumed and would serve a call

  Groups unknown_programs;  // over all calls that ran
  std::size_t ran_project_code = 0;
  std::vector<Gap> gaps;
};

Forecast forecast(const ProjectAnalysis& analysed);

// The holdout under the policy learned from the oldest `learned` calls, rendered with other options.
Outlook outlook(const ProjectAnalysis& analysed, std::size_t learned, const targets::Options& rendering,
                bool with_recommended = false);

// Every call that ran, under a config that may have been learned from them.
Outlook hindsight(const ProjectAnalysis& analysed, const JudgedConfig& config);

// What the enforcers cannot do of the policy learned from everything.
std::vector<Gap> gaps_of(const ProjectAnalysis& analysed);

struct Interval {
  double low = 0;
  double high = 1;
};

// Wilson's 95% interval for a share. It takes calls as independent, which calls of one session are not.
Interval interval_of(std::size_t part, std::size_t whole);

}  // namespace sandcast::analysis
