// Parses the command line, runs the subcommand, and turns errors into messages and exit statuses.
#pragma once

#include "base/text.hpp"

namespace sandcast::cli {

int run_command_line(Strings arguments);

}  // namespace sandcast::cli
