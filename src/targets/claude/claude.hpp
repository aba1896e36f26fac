// Claude Code: the sandbox for shell commands, and the permission rules that bind its file tools.
#pragma once

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& claude_target();

}  // namespace sandcast::targets
