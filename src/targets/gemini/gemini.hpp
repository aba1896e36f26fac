// Gemini CLI: its sandbox settings, policy rules for its own tools, and on macOS a Seatbelt profile.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& gemini_target();

}  // namespace sandcast::targets
