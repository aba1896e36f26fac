// Yarn, Bun and Maven keep a mirror in the same file as their tokens, and no enforcer passes it on once that is hidden.
// For npm see npm_mirror.hpp.
#pragma once

#include "base/disk.hpp"
#include "model/enforced.hpp"

namespace sandcast::targets {

// Adds a gap and a lost registry for each tool of the project whose mirror is named only in a file that `enforced`
// hides.
void find_hidden_mirrors(Enforced& enforced, const Site& site, const Disk& disk);

}  // namespace sandcast::targets
