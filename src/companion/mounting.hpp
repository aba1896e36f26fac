// Mounts that the companion adds to a running call's sandbox, on Linux.
#pragma once

#include "companion/calls.hpp"
#include "model/enforced.hpp"

namespace sandcast::companion {

// Whatever is there already, or missing in the call's view, is passed over. False if a guard could not be mounted.
// A folder is opened together with the guards in it, which nothing can take off it.
bool mount_worktree_rules(const MountSpace& call, const FileRules& rules);

// Claude Code hides a file with /dev/null, and a watcher then sees every write to /dev/null on this machine as a change
// to that file. This puts a device that nobody writes to in its place.
void quieten_placeholders(const MountSpace& call, const std::string& project);

}  // namespace sandcast::companion
