// The content of a JSON or TOML config as one plain tree, so that readers need neither parser's headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::targets {

struct Value {
  enum class Kind : std::uint8_t { absent, null, boolean, number, string, list, table };

  Kind kind = Kind::absent;
  std::string key;   // its name in the table that holds it
  std::string text;  // of a string, number or boolean
  std::vector<Value> items;
  std::string origin;  // TOML only: the file that set it
  // JSON only: where its key, if it has one, starts in the file, and where the value starts and ends.
  std::size_t start = 0;
  std::size_t begin = 0;
  std::size_t end = 0;

  // An absent value when there is no such key. Of a repeated key the last counts.
  const Value& operator[](std::string_view name) const;
  // Follows "a.b.c".
  const Value& at(std::string_view dotted) const;

  bool present() const { return kind != Kind::absent; }
  bool is_true() const { return kind == Kind::boolean && text == "true"; }
  bool is_false() const { return kind == Kind::boolean && text == "false"; }
  // The strings of a list.
  Strings strings() const;

  // Tables merge key by key; any other value of `stronger` replaces ours.
  void merge(const Value& stronger);
};

// "\r\n" if the text's first line ends so, else "\n".
std::string_view line_end_of(std::string_view text);

// A double-quoted string that JSON, TOML and Starlark all read back as `text`, which must be UTF-8.
std::string string_literal(std::string_view text);

}  // namespace sandcast::targets
