// The agents that a companion serves. Hooks sign them in, and the companion ends when none is left.
#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "companion/calls.hpp"

namespace sandcast::companion {

// False if it was signed in already.
bool sign_in(const std::string& folder, const Process& agent);
// Those that still run and have made a call since then. The others are signed out.
std::vector<Process> agents_in(const std::string& folder, Millis since = 0);

// A file to lock. It is write-only, so that a command, which can only read here, cannot hold the lock itself.
UniqueFd private_lock(const std::string& path);
// Held by a companion for as long as it runs; empty while another holds it.
UniqueFd take_lock(const std::string& folder);
// A Linux call writes its network's number here, to have the companion come in.
inline std::string doorbell_in(const std::string& folder) {
  return folder + "/doorbell";
}
// Empty when no companion listens.
UniqueFd open_doorbell(const std::string& folder);

}  // namespace sandcast::companion
