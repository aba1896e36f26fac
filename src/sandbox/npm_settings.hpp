// ~/.npmrc is hidden for its tokens, but it also names the mirror and the cache that a policy grants. Without those
// lines npm would turn to its defaults, and be refused.
#pragma once

#include <string>

#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// If the file is hidden, keeps those lines in the state folder and points the command's npm at them.
void pass_npm_settings(const Enforced& enforced, const std::string& home, Request& request);

}  // namespace sandcast::sandbox
