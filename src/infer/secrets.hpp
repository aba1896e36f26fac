// The words of a command that its knowledge entry says are secret.
#pragma once

#include <string>
#include <string_view>

#include "infer/run.hpp"

namespace sandcast::infer {

// Of the program that `run` has just parsed, and of one that it hands to a container or another machine.
void note_secrets(Run& run);
// Of text that is written to a file, if that is one of credentials alone.
void note_secrets_written(Run& run, const std::string& file, std::string_view text);

}  // namespace sandcast::infer
