// Files in the syntax of .gitignore, which formatters use too.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::targets {

class IgnoreRules {
 public:
  // Later rules outweigh earlier ones.
  void read(std::string_view content);

  // What the rules say of this very path, which starts at their folder; nothing if none matches.
  std::optional<bool> verdict(std::string_view path, bool is_folder) const;
  // Whether it, or a folder above it, is ignored.
  bool ignores(std::string_view path) const;

 private:
  struct Rule {
    std::string pattern;  // of a name, or of a path from the folder of its file
    bool anchored = false;
    bool negated = false;
    bool folders_only = false;
  };
  std::vector<Rule> rules_;
  // Positions in `rules_`. An ignore file can name thousands of files.
  std::multimap<std::string, std::size_t, std::less<>> literal_;
  std::vector<std::size_t> with_wildcard_;
};

// The content with these lines added to sandcast's block, which is made at the end if there is none.
std::string with_block_lines(std::string content, const Strings& lines);
std::string without_block_line(std::string content, const std::string& line);
bool has_block(std::string_view content);

}  // namespace sandcast::targets
