// Placeholders and conditions of a knowledge entry, worked out for one run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infer/run.hpp"

namespace sandcast::infer {

bool holds(const Run& run, const Condition& condition);

// The values of the first alternative that has any. A soft need is not worth asking an installed tool about.
std::vector<Value> first_with_value(const Run& run, const Choice& choice, bool soft);
// The same as one command, with each placeholder's values quoted.
std::optional<std::string> as_shell_text(const Run& run, const Choice& choice);
std::vector<Value> shared_value(const Run& run, std::string_view name);

// The file that PATH leads to, with links followed.
std::optional<Value> installed_program(const Run& run, std::string_view name);

// "~", "tmp", "xdg_cache" and the other folders that need no argument.
Value folder_value(const Run& run, std::string_view name);

// Who chose a value found in this file.
Source source_of_file(const Run& run, const Value& file);
// The value on the first line that reads `key = value`, `key: value` or `key value`.
std::optional<Value> key_in_file(const Run& run, const Value& file, std::string_view key);
// "scheme://host[:port]" of each URL outside comments, on lines that hold `marker`.
std::vector<Value> urls_in_file(const Run& run, const Value& file, std::string_view marker);
Strings urls_in(std::string_view text, std::string_view marker);
bool file_holds(const Run& run, const std::string& file, std::string_view text);

// A URL without its user, password and query; any other text as it is.
std::string without_credentials(std::string_view value);

// Those below the working folder, nearest first, without hidden, dependency and build folders.
std::shared_ptr<const Strings> project_files_below(const Run& run);
// The files that exist at a path whose last part may hold wildcards.
Strings matching_files(const Disk& disk, const std::string& pattern);

}  // namespace sandcast::infer
