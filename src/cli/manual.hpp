// The man page and the shell completions, made from the same declarations as the parser and --help.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace sandcast::cli {

// `kind` is man, bash, zsh or fish; anything else is an InputError.
std::string generate(std::string_view kind, const std::vector<Command>& commands);

}  // namespace sandcast::cli
