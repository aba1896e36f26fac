// What the companion does when a client's hook fires. It only ever adds: the call stays in the client's sandbox.
#pragma once

#include <string>

#include "targets/target.hpp"

namespace sandcast::companion {

// `event` is the client's JSON. Returns the answer for it, which may be empty.
std::string answer_hook(const std::string& event, const Site& site, const targets::Target& target);

}  // namespace sandcast::companion
