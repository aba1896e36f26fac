// The guards of rules/guards.toml: what stays unwritable or unreadable whatever the history shows.
#pragma once

#include "base/disk.hpp"
#include "model/policy.hpp"

namespace sandcast::policy {

// Every guard for this site: the fixed ones, and those that its disk shows (a moved hooks folder, submodules,
// a worktree's main repository, files that rc files source, folders on PATH, secret variables that are set).
Policy guards_for(const Site& site, const Disk& disk);

// The fixed guards alone, which are the same for everyone on that platform.
Policy fixed_guards(Platform platform);

// The policy for one checkout, with that site's guards added. In a linked worktree the rules on "./.git" move to the
// main repository, whose data folders alone become writable. Call it before why_never on a stored policy.
Policy fitted_to(const Policy& policy, const Site& site, const Disk& disk);

// The grant that stands for git's data folders.
inline constexpr const char* git_data = "./.git";
// The reason of the guards that fitted_to repeats in each other worktree that a grant opens.
inline constexpr const char* other_checkout_reason = "a guarded file of another worktree that the policy opens";

// What work a guard can cost and the way round it; empty when there is nothing to say.
std::string cost_of_guard(const Rule& guard);

}  // namespace sandcast::policy
