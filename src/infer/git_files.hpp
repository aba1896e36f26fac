// Which checked-out files a git command rewrites. A guard on one of them stops git half way, often with status 0.
#pragma once

#include <string>

#include "infer/run.hpp"

namespace sandcast::infer {

// Adds `need` on those files, as the repository's commits and index tell them. Where they do not, any tracked file may
// be rewritten.
void add_rewritten_files(Run& run, Need need);

// Whether git would take this name for a remote's branch, and so record an upstream for a branch made from it.
bool is_remote_branch(const Run& run, const std::string& name);
// Whether checking it out makes a branch that follows the remote's branch of that name.
bool is_only_on_remote(const Run& run, const std::string& name);

}  // namespace sandcast::infer
