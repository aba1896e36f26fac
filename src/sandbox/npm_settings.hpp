// ~/.npmrc is hidden for its tokens, but it also names the mirror and the cache that a policy grants. Without those
// lines npm would turn to its defaults, and be refused.
#pragma once

#include <string>
#include <string_view>

#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// The lines that say where packages come from and go to, unless they could hold a credential.
std::string harmless_npm_settings(std::string_view npmrc);

// If the file is hidden, keeps those lines in the state folder and points the command's npm at them.
void pass_npm_settings(const Enforced& enforced, const std::string& home, Request& request);

}  // namespace sandcast::sandbox
