// What one apply would do, worked out without writing anything.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/access.hpp"
#include "apply/changes.hpp"
#include "policy/project_policy.hpp"
#include "policy/proposal.hpp"
#include "targets/target.hpp"

namespace sandcast::apply {

struct Request {
  Site site;
  std::string project;  // whose grants these are: the site's project, or `all_projects`
  std::vector<const targets::Target*> targets;
  targets::Options rendering;
  policy::Proposal proposal;  // with the user's decisions made
  // One that is not trusted is left as it is: rewriting it would pass its grants off as the user's.
  std::optional<policy::ProjectPolicy> policy_file;
  bool prune = false;
  bool agent_note = false;
};

struct TargetPlan {
  const targets::Target* target = nullptr;
  std::string config;  // its main file
  Enforced before;
  Enforced after;  // with the gaps of rendering too
  std::vector<AccessChange> access;
};

struct Plan {
  Policy portable;
  Policy policy;  // fitted to this checkout, with every guard
  Changes changes;
  std::vector<TargetPlan> targets;
  Policy stale;      // sandcast's own grants that the history no longer shows; taken out when pruning
  Strings left_out;  // see Recorded
};

Plan make_plan(const Request& request, const Disk& disk);

// The consents that would change what is written.
std::vector<targets::Consent> consents_to_ask(const Request& request, const Disk& disk);

// Reads every target's config from `disk`. An InputError if it does not enforce what was planned.
void check_written(const Plan& plan, const Site& site, const Disk& disk);

}  // namespace sandcast::apply
