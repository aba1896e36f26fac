// What to do when this machine refuses user namespaces.
#pragma once

#include <string>

#include "base/disk.hpp"

namespace sandcast::sandbox {

// Names the switch under /proc/sys that is in the way, if one is.
std::string namespace_remedy(const Disk& disk);

}  // namespace sandcast::sandbox
