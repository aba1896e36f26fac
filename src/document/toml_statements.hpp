// Where the headers, keys and values of a TOML file lie in its text.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast {

struct TomlSpan {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A header, or a key with its value.
struct TomlStatement {
  Strings key;            // in full, from the top of the file
  std::size_t scope = 0;  // how many of its parts come from the header or inline table around it
  bool is_header = false;
  bool is_inline = false;  // it lies in an inline table
  std::size_t start = 0;
  std::size_t value_begin = 0;
  std::size_t end = 0;
  std::vector<TomlSpan> items;  // of an array or inline table
};

// Of text that is known to be valid, in order of their ends.
std::vector<TomlStatement> toml_statements(std::string_view content);
// Its comments without their "#", by line.
std::map<std::size_t, std::string> toml_comments(std::string_view content);

}  // namespace sandcast
