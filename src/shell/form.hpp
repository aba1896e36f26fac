// The outline of a command as typed, which enforcers match their exclusions and prompts against.
#pragma once

#include <string_view>

#include "model/invocation.hpp"
#include "shell/syntax.hpp"

namespace sandcast::shell {

Form form_of(std::string_view text, const Parsed& parsed);

// Whether `>&target` copies or closes a descriptor, rather than naming a file.
bool names_descriptor(std::string_view target);

}  // namespace sandcast::shell
