// The content of a JSON, TOML or YAML file as one plain tree, so that only this folder meets the parsers' headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast {

struct Node {
  enum class Kind : std::uint8_t { absent, null, boolean, number, string, list, table };

  Kind kind = Kind::absent;
  std::string key;   // its name in the table that holds it
  std::string text;  // of a string, number or boolean
  std::vector<Node> items;
  std::string origin;         // TOML only: the file that set it
  std::size_t line = 0;       // where its key, or else the value, starts
  std::size_t last_line = 0;  // TOML only
  // JSON only: where its key, if it has one, starts in the file, and where the value starts and ends.
  std::size_t start = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t line_ends = 0;  // between start and end

  // An absent value when there is no such key. Of a repeated key the last counts.
  const Node& operator[](std::string_view name) const;
  // Follows "a.b.c".
  const Node& at(std::string_view dotted) const;

  bool present() const { return kind != Kind::absent; }
  bool is_true() const { return kind == Kind::boolean && text == "true"; }
  bool is_false() const { return kind == Kind::boolean && text == "false"; }
  std::optional<std::int64_t> integer() const { return kind == Kind::number ? text::to_integer(text) : std::nullopt; }
  bool empty() const { return text.empty() && items.empty(); }
  // The strings of a list.
  Strings strings() const;
  // A scalar's text, or that of each scalar in a list.
  Strings texts() const;

  // Tables merge key by key; any other value of `stronger` replaces ours.
  void merge(const Node& stronger);
};

// On one line. An absent value is null.
std::string as_json(const Node& node);

// "\r\n" if the text's first line ends so, else "\n".
std::string_view line_end_of(std::string_view text);

// A double-quoted string that JSON, TOML and Starlark all read back as `text`, which must be UTF-8.
std::string string_literal(std::string_view text);

}  // namespace sandcast
