// The user's decisions: what they do to a proposal's items and portable policy, and how sandcast.toml records them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy_file.hpp"
#include "policy/proposal.hpp"

namespace sandcast::apply {

// Accepts or refuses one of the proposal's items. Nothing past the limits can be accepted.
void decide(policy::Proposal& proposal, policy::Item& item, bool accepted);

// The rule that an id names, portable or absolute; nothing if it is no id.
std::optional<Rule> rule_of_id(const std::string& id, const Site& site);

// Refuses by id, portable or absolute. An InputError if nothing of that id is granted or asked for.
void refuse(policy::Proposal& proposal, const std::string& id, const Site& site);

// A grant or accepted id in a sandcast.toml, as shown to someone who has not accepted the file yet.
struct Claim {
  Rule rule;
  std::string why_never;  // set when it will not count even then
  std::string objection;  // why sandcast would not recommend it
};
std::vector<Claim> claims_of(const policy::PolicyFile& file, const Site& site, const Disk& disk, const Policy& guards);

// Lets a file that the user has just accepted count.
void honour(policy::Proposal& proposal, const policy::PolicyFile& file, const std::vector<Claim>& claims,
            const Site& site);

// Leaves only what counts in a file that is not trusted.
void drop_claims(policy::PolicyFile& file);

struct Recorded {
  policy::PolicyFile file;
  Strings left_out;  // ids of decisions that name this user's own folders, or hold a secret
};
// `file` with the proposal's grants and decisions added. Everything else in it stays.
Recorded record(const policy::Proposal& proposal, policy::PolicyFile file, const Site& site);

}  // namespace sandcast::apply
