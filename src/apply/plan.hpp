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

struct PlanInputs {
  Site site;
  std::string project;  // whose grants these are: the site's project, or `all_projects`
  std::vector<const targets::Target*> targets;
  targets::Options rendering;
  std::vector<Site> other_projects;  // where the same user-wide config switches the sandbox on
  Policy accepted_now;
  Policy refused_now;
  Policy allowed;  // grants for every config that has the policy, among `targets` or not

  policy::Proposal proposal;  // with the user's decisions made
  // One that is not trusted is left as it is: rewriting it would pass its grants off as the user's.
  std::optional<policy::ProjectPolicy> policy_file;
  bool prune = false;
  bool agent_note = false;
};

// A grant that is refused or withdrawn, and that the enforcer goes on allowing.
struct LingeringGrant {
  std::string id;
  std::string file;  // that allows it
};

struct TargetPlan {
  const targets::Target* target = nullptr;
  std::string config;  // its main file
  Enforced after;
  // The enforcer ignores the config until the user trusts the project. `access` and `gaps` are for when they have.
  bool awaits_trust = false;
  std::vector<AccessChange> access;
  std::vector<Gap> gaps;
  Strings other_configs;  // of other scopes, where an earlier apply left grants
  std::vector<LingeringGrant> still_allowed;

  // Whether no gap keeps the config, or a large part of it, from counting.
  bool is_in_force() const;
};

// A dot-env file that the policy opens, and whose keys the user has yet to see.
struct OpenedFile {
  std::string id;
  Strings keys;  // those that look like live credentials
};

struct Plan {
  Policy portable;
  Policy policy;  // fitted to this checkout, with every guard
  Changes changes;
  std::vector<TargetPlan> targets;
  Policy stale;      // sandcast's own grants that the history no longer shows; taken out when pruning
  Policy kept;       // those that the history shows and no recorded decision speaks of; they stay
  Strings left_out;  // see Recorded
  std::vector<OpenedFile> opened;
};

Plan make_plan(const PlanInputs& request, const Disk& disk);

// The consents that would change what is written.
targets::Consents consents_to_ask(const PlanInputs& request, const Disk& disk);

// The rendering once the agent has been given what it asks for by itself at its next start.
targets::Options once_started(targets::Options rendering);

// Reads every target's config from `disk`. An InputError if it does not enforce what was planned.
void check_written(const Plan& plan, const Site& site, const Disk& disk);

}  // namespace sandcast::apply
