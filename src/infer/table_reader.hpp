// TOML text to tables. Every fault is an InputError with file, line and remedy.
#pragma once

#include <string_view>
#include <vector>

#include "infer/entry.hpp"

namespace sandcast::infer {

// A whole file, which must state its format. Tables come in the order written.
std::vector<Table> read_knowledge_file(std::string_view file, std::string_view text);

// Some tables of a file, starting on `first_line`.
std::vector<Table> read_tables(std::string_view file, std::string_view text, int first_line);

}  // namespace sandcast::infer
