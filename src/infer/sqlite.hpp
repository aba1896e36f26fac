// SQLite keeps a journal, or a log and its index, beside a database. Some of these it creates even to read.
#pragma once

#include <string_view>

#include "infer/run.hpp"

namespace sandcast::infer {

// `name` is a path or a file: URI. `statements` is any text that holds all that will be run on it.
void add_sqlite_database(Run& run, std::string_view name, std::string_view statements, bool is_read_only);

}  // namespace sandcast::infer
