// Docker or Podman: a hardened launch script in two phases, install with the network and work without.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& docker_target();

}  // namespace sandcast::targets
