// Supervises a command that a wrapper program confines, as sandbox-exec does on macOS. Plain POSIX, so that it is
// tested on Linux too.
#pragma once

#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// Runs `wrapper`, with the request's command appended, in a process group of its own that ends with it.
// False if the wrapper failed before it came to the command.
bool run_in_process_group(Strings wrapper, const Environment& environment, const Job& job, Outcome& outcome);

}  // namespace sandcast::sandbox
