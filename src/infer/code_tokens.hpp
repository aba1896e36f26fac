// Python and JavaScript as tokens: just enough to tell strings and names from comments.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::infer {

enum class Language : std::uint8_t { python, javascript };

// In a string token, these enclose the source of an interpolated expression.
inline constexpr char interpolation_start = '\x02';
inline constexpr char interpolation_end = '\x03';

struct Token {
  enum class Kind : std::uint8_t { name, number, string, symbol, end };
  Kind kind = Kind::end;
  std::string text;  // a line end is the symbol ";"
  int indent = -1;   // of the line that it starts, else -1

  bool is(std::string_view spelling) const { return kind != Kind::string && text::is_one_of(text, {spelling}); }
};
using Tokens = std::vector<Token>;

// The last token is `end`.
Tokens tokens_of(std::string_view code, Language language);

// The code as a `code:` condition sees it: without comments, with a space only between two names, and with each short
// string in double quotes.
std::string outline_of(const Tokens& tokens);

}  // namespace sandcast::infer
