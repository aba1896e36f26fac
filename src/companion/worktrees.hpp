// Adds a checkout that a command has made to git's list of worktrees, with its guards, and removes one again.
#pragma once

#include "companion/service_request.hpp"

namespace sandcast::companion {

// The words are "add", a name and the checkout's folder, or "remove" or "prune" and a name.
void serve_worktrees(const ServiceRequest& request);

// A quick look, which may say yes in vain.
bool has_worktrees_to_guard(const Companion& rules, const Site& site);
// What to mount in a call. Creates the one file of each worktree's that has to be there to be guarded.
FileRules rules_for_worktrees(const Enforced& enforced);

}  // namespace sandcast::companion
