// The repositories on this machine that agents have worked in.
#pragma once

#include "analysis/options.hpp"

namespace sandcast::analysis {

// The same options for each of them, the busiest first. A linked worktree counts as its main checkout.
std::vector<Options> each_project(const Options& options);

}  // namespace sandcast::analysis
