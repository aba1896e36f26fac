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
// main repository, whose data folders alone become writable.
Policy fitted_to(const Policy& policy, const Site& site, const Disk& disk);

// The same, for a caller that has the site's guards already.
Policy fitted_beside(Policy guards, const Policy& policy, const Site& site, const Disk& disk);

}  // namespace sandcast::policy
