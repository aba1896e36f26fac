// Our own sandbox, `sandcast run`. Its config is sandcast.toml itself, so it has no file to render or to read:
// read_back() goes straight from a policy to the value that both the judge and the sandbox take.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& sandcast_target();

}  // namespace sandcast::targets
