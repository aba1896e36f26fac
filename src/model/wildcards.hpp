// Wildcard paths as the paths that they name on a disk today, for an enforcer that can only mount what is there.
#pragma once

#include "base/disk.hpp"
#include "model/enforced.hpp"

namespace sandcast {

// How many folders deep `**` looks.
inline constexpr int wildcard_depth = 4;

// Replaces each entry that has a wildcard with its matches. `**` follows no symlink and enters no folder of
// dependencies or of git's own data. A plain last name need not exist unless it comes straight after `**`, so
// "**/.git/hooks" guards the hooks of every repository found, while "**/.env" names only files that are there.
FileRules with_wildcards_expanded(FileRules rules, const Disk& disk);

}  // namespace sandcast
