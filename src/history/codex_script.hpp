// Finds the commands in the JavaScript of Codex's code mode, without running it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::history {

// Stands in a command for text that only running the script would give. The shell layer cannot resolve it either,
// so the call comes out as unknown.
inline constexpr std::string_view computed_text = "${computed_by_script}";

// One `tools.exec_command({...})`.
struct ScriptCommand {
  std::string command{computed_text};
  std::string workdir;
  bool escalated = false;
};

struct Script {
  std::vector<ScriptCommand> commands;
  Strings patches;
};

Script read_script(std::string_view source);

}  // namespace sandcast::history
