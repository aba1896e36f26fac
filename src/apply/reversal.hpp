// Takes one apply's change out of a file that has been edited since, and leaves those edits. JSON and TOML are compared
// by keys and list entries, since the agents lay their configs out anew when they save them; other files by lines.
#pragma once

#include <optional>
#include <string>

#include "apply/changes.hpp"

namespace sandcast::apply {

// A value that both have changed stays as edited. Nothing when apply created the file and nothing else is in it.
// An InputError if the file no longer parses, or would not work afterwards.
std::optional<std::string> reversed(const FileChange& applied, const std::string& current);

}  // namespace sandcast::apply
