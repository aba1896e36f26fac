// Learns a policy from calls. History is evidence, not permission: the agent may have been following injected
// instructions, so only tools' own defaults are granted, and whatever it could choose waits for review.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/disk.hpp"
#include "model/call.hpp"
#include "policy/in_force.hpp"
#include "policy/proposal.hpp"
#include "policy/wish.hpp"

namespace sandcast::policy {

// How one rule has been wished for.
struct Demand {
  Rule rule;
  Evidence evidence;
  std::vector<std::size_t> sessions;  // sorted hashes of those in which a command or project file asked for it
  // A tool wants it of its own accord. An optional host does not count: that is telemetry or an update check.
  bool by_default = false;
  bool upload = false;
  bool to_shell = false;
  bool may_not_exist = false;  // a subcommand that knowledge lacks, and that is not shown to work
  bool is_worktree = false;    // another checkout of this project, or a folder of them
};

class Synthesis {
 public:
  // Only calls that ran, oldest first. `position` is the call's place in the history.
  void observe(std::size_t position, const Call& call, const std::vector<Wish>& wishes, const Strings& new_worktrees,
               bool with_broker = false);
  // What the project itself calls for, with no call behind it.
  void offer(const Wish& wish);
  // What a command would want that the project's files lead one to expect. It is trusted as one call of it would be.
  void expect(const Wish& wish);

  // From the calls observed so far.
  Proposal propose(const PolicyInForce& stored, bool with_recommended, const Site& site, const Disk& disk) const;

 private:
  struct ByRule {
    using is_transparent = void;
    using Key = std::pair<RuleKind, std::string_view>;
    bool operator()(const Key& left, const Key& right) const {
      return left.first != right.first ? left.first < right.first : left.second.compare(right.second) < 0;
    }
  };
  using Demands = std::map<std::pair<RuleKind, std::string>, Demand, ByRule>;
  Demands with_worktrees_merged(const Site& site, const Disk& disk) const;
  static void settle_forge(Demands& demands, const PolicyInForce& stored);
  static void settle_dotenv(Demands& demands, const PolicyInForce& stored, const Site& site, const Disk& disk);

  Demands demands_;
  std::set<std::string> new_worktrees_;
};

}  // namespace sandcast::policy
