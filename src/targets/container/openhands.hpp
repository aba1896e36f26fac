// OpenHands: the mounts and limits of its Docker sandbox.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& openhands_target();

}  // namespace sandcast::targets
