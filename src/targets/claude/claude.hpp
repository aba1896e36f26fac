// Claude Code: the sandbox for shell commands, and the permission rules that bind its file tools.
#pragma once

#include "targets/enforcers.hpp"

namespace sandcast::targets::claude {

inline constexpr Consent auto_allow{.flag = "--auto-allow",
                                    .help = "Let sandboxed commands run with no prompt",
                                    .meaning =
                                        "Auto-approve sandboxed commands. This removes most prompts; a command can "
                                        "then change or delete anything in the project without asking.",
                                    .export_assumes = false};

// Claude Code has no command that runs another in its sandbox, so a scripted model asks for it as a shell call.
Launch scripted_session(const std::string& program, const std::string& command);

}  // namespace sandcast::targets::claude
