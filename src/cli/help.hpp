// The text of --help.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace sandcast::cli {

std::string overview(const std::vector<Command>& commands);
std::string help_for(const Command& command);

// "sandcast run [OPTIONS] -- COMMAND..."
std::string usage_of(const Command& command);

}  // namespace sandcast::cli
