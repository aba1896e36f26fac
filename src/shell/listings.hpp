// What programs that list files print, as far as it can be told: where the files lie, but not their names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/invocation.hpp"

namespace sandcast::shell {

// A line for each folder that `find`, `ls`, `grep -l` and the like list files from, each ending unresolved. Such lines
// pass through `sort`, `head` and `grep` unchanged. Nothing for other commands, or if a secret may be among the files.
std::optional<Word> listing_of(std::string_view program, std::span<const Word> words,
                               const std::optional<std::string>& input);

// Whether this is such a line.
inline bool is_listed_file(std::string_view line) {
  return line.size() > 2 && line.ends_with(unresolved_mark) && line[line.size() - 2] == '/' &&
         !line.starts_with(unresolved_mark);
}

}  // namespace sandcast::shell
