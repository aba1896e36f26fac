// How sandcast.toml records a proposal and the user's decisions on it.
#pragma once

#include "policy/policy_file.hpp"
#include "policy/proposal.hpp"

namespace sandcast::apply {

struct Recorded {
  policy::PolicyFile file;
  Strings left_out;  // ids of decisions that name this user's own folders, or hold a secret
};
// `file` with the proposal's grants and decisions added. Everything else in it stays.
Recorded record(const policy::Proposal& proposal, policy::PolicyFile file, const Site& site);

}  // namespace sandcast::apply
