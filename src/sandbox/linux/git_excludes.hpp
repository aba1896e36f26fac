// Makes git, inside the sandbox, ignore the placeholder folders in the working tree. `git clean -d` and `git stash -u`
// would otherwise try to remove them, and fail.
#pragma once

#include "sandbox/linux/mounts.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// Adds the files that say so, and the variables that have git read them for this one repository.
void exclude_placeholders(const Layout& layout, const Site& site, MountScript& script, Environment& environment);

// For a sandbox that runs, if those folders are others than `before`.
void update_excludes(const Layout& before, const Layout& layout, const Site& site, MountScript& script);

}  // namespace sandcast::sandbox
