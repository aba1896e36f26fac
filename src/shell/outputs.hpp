// What common side-effect-free commands print, so that $(dirname "$0") and `echo x | sh` have values.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shell/context.hpp"

namespace sandcast::shell {

// Unresolved for any other command. `input` is standard input, where that is known.
Word output_of(const std::vector<Word>& argv, const std::optional<std::string>& input, Context& context);

// `arguments` starts with the format.
Word printf_output(std::span<const Word> arguments, Budget& budget);

}  // namespace sandcast::shell
