// Which version of a client is installed, and which have passed `verify` on this machine.
#pragma once

#include <optional>
#include <string>

#include "targets/target.hpp"

namespace sandcast::verify {

// On the PATH. A copy inside the project could be anything that the agent put there.
std::optional<std::string> installed_program(const targets::Target& target, const Site& site);
// Empty when the program does not tell. It is asked once, in an empty home.
std::string version_of(const std::string& program, const Site& site);

bool is_verified(const targets::Target& target, const std::string& version, const Site& site);
void note_verified(const targets::Target& target, const std::string& version, const Site& site);

}  // namespace sandcast::verify
