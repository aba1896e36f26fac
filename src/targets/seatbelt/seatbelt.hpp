// A Seatbelt profile by itself: `sandbox-exec -f sandcast.sb COMMAND`, on macOS.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& seatbelt_target();

}  // namespace sandcast::targets
