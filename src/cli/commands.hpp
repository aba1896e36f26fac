// Every subcommand; each is defined in the file of its name.
#pragma once

#include <vector>

#include "cli/command.hpp"

namespace sandcast::cli {

Command predict_command();
Command explain_command();
Command inspect_command();
Command apply_command();
Command status_command();
Command why_command();
Command allow_command();
Command undo_command();
Command export_command();
Command run_command();
Command verify_command();
Command audit_command();
Command check_command();

// In the order that --help shows; the first runs when none is named.
std::vector<Command> all_commands();

}  // namespace sandcast::cli
