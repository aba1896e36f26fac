// The ways in which the companion starts this program: as a hook, as its own process, and as a shim. No person does.
#pragma once

#include <optional>

#include "base/text.hpp"

namespace sandcast::cli {

// The exit status; nothing when the arguments are none of those.
std::optional<int> run_for_companion(const Strings& arguments);

}  // namespace sandcast::cli
