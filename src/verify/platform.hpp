// What differs between Linux and macOS.
#pragma once

#include <string>

#include "base/text.hpp"

namespace sandcast::verify {

// Moves this single-threaded process to a network of its own, with nothing but loopback. There every name in `hosts`
// leads to a listener on all IPv6 addresses. False, with nothing changed, where the system does not allow it.
bool leave_the_network(const Strings& hosts, const std::string& scratch_folder);

}  // namespace sandcast::verify
