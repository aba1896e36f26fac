// package.json: its scripts, workspaces and dependencies.
#pragma once

#include "infer/run.hpp"

namespace sandcast::infer {

// A script of the package around the working folder, with its pre and post hooks.
void follow_package_script(Run& run, const Word& name, Words arguments);

// Follows argv[0] if a package script would find it as a readable script in node_modules/.bin.
bool follow_package_binary(Run& run);

}  // namespace sandcast::infer
