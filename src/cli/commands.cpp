#include "cli/commands.hpp"

namespace sandcast::cli {

std::vector<Command> all_commands() {
  return {predict_command(), explain_command(), inspect_command(), apply_command(),  status_command(),
          why_command(),     allow_command(),   undo_command(),    export_command(), run_command(),
          verify_command(),  audit_command(),   check_command()};
}

}  // namespace sandcast::cli
