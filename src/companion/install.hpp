// The companion's copy of sandcast and its shims, which all projects share.
#pragma once

#include "model/companion.hpp"

namespace sandcast::companion {

// Brings the copy and the scripts up to date with this program. False when they were already.
bool install(const Site& site);
// Adds the shims for the programs that this user has. Done when a session starts, since those come and go.
void fit_shims(const Site& site);
// Removes what belongs to projects that no longer have the companion, and the rest once none has.
void remove_unused(const Site& site);

// Changes whenever the file is replaced; empty when it is missing.
std::string stamp_of(const std::string& file);

}  // namespace sandcast::companion
