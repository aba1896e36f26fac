// The policy in force: which of the stored rules count, and why the others do not. Every subcommand takes it from here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/policy_file.hpp"

namespace sandcast::policy {

// What the user has decided. Rules that come from ids may spell a path either way; see Policy::names.
struct Decisions {
  PolicyFile file;
  bool trusted = false;                     // until the user accepts the file, only its guards and refusals count
  std::optional<PolicyFile> last_accepted;  // see ProjectPolicy
  Policy accepted;                          // review items accepted just now, which overrules an earlier refusal
  Policy refused;                           // just now
  bool accept_recommended = false;
  bool companion = false;  // gh and git go through the broker, where the enforcer can have it
  bool offline = false;    // no host counts
  Policy guards;           // beside the built-in ones and the file's
};

// A grant of the file that does not count.
struct SetAside {
  enum class Reason : std::uint8_t { refused, unaccepted, offline, past_limits };  // the first that applies

  Rule rule;
  Reason reason = Reason::past_limits;
  std::string why_never;  // set when it is past the limits, whatever the reason
};

struct PolicyInForce {
  Policy portable;                 // the rules that count, without the built-in guards
  Policy fitted;                   // the same for this checkout, with every guard
  std::vector<SetAside> withheld;  // by a decision of the user's, or for lack of one
  std::vector<SetAside> rejected;  // the user asks for them, but they are past the limits
  Policy accepted;                 // review items, by the file or just now
  Policy refused;
};

PolicyInForce policy_in_force(const Decisions& decisions, const Site& site, const Disk& disk);

}  // namespace sandcast::policy
