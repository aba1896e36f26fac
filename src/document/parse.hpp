// The one reader for each of JSON, TOML and YAML. A fault is an InputError with `path` and the line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "document/node.hpp"

namespace sandcast {

// Each takes all that the one before does.
enum class JsonDialect : std::uint8_t { strict, comments, trailing_commas };

Node parse_json(const std::string& path, std::string_view content, JsonDialect dialect = JsonDialect::strict);
// The bytes from `begin` to `old_end` were replaced, and now end at `new_end`.
struct JsonEdit {
  std::size_t begin = 0;
  std::size_t old_end = 0;
  std::size_t new_end = 0;
};
// As parse_json for strict JSON, but takes over from `before` the values that lie outside an edit of whole values.
Node parse_edited_json(const std::string& path, const std::string& content, Node before, JsonEdit edit);
// The text with blanks in place of what only that dialect allows, so that every other byte keeps its place.
std::string as_strict_json(std::string_view content, JsonDialect dialect);

// The keys of a table come in sorted order.
Node parse_toml(const std::string& path, std::string_view content);

// Every scalar is a string. Aliases are followed, and later documents in the file override earlier ones.
Node parse_yaml(const std::string& path, std::string_view content);

// By the name's ending; JSON may have comments and trailing commas.
Node parse_document(const std::string& path, std::string_view content);
// The same, but absent for text that does not parse.
Node parse_if_valid(const std::string& path, std::string_view content);
inline Node read_if_valid(const Disk& disk, const std::string& path) {
  return parse_if_valid(path, disk.read_text(path).value_or(""));
}

}  // namespace sandcast
