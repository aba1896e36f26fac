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

// What work a guard can cost and the way round it; empty when there is nothing to say.
std::string cost_of_guard(const Rule& guard);

}  // namespace sandcast::policy
