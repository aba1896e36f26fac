#include "cli/commands.hpp"

namespace sandcast::cli {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  return commands;
}

}  // namespace sandcast::cli
