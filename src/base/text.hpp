// Small string helpers. All work on bytes; only the UTF-8 ones know about characters.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sandcast {

inline constexpr auto npos = std::string_view::npos;

using Strings = std::vector<std::string>;
using Environment = std::map<std::string, std::string, std::less<>>;

// The variable's value, or "" when it is unset.
std::string value_of(const Environment& environment, std::string_view name);

namespace text {

// Several times quicker than string_view::find, which stops at every copy of the first letter.
std::size_t find(std::string_view text, std::string_view part, std::size_t from = 0);
inline bool contains(std::string_view text, std::string_view part) {
  return find(text, part) != npos;
}
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts);
bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts);
// Inline, and the first letter settles most without a call to memcmp: inference asks this of nearly every word.
inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices) {  // NOLINT(readability-use-anyofallof): keeps <algorithm> out
    if (choice.size() == text.size() && (text.empty() || (choice[0] == text[0] && choice == text))) return true;
  }
  return false;
}
bool is_one_of(std::string_view text, const Strings& choices);

// Not empty, and only ASCII letters, digits and these `signs`.
bool consists_of(std::string_view text, std::string_view signs);

// Appends `item` unless the list has it.
void add_once(Strings& list, std::string_view item);

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string join(const Strings& parts, std::string_view separator);

// A backslash before each of the `special` characters.
std::string with_backslashes(std::string_view plain, std::string_view special);
// "a, b or c"
std::string either(Strings choices);
// "a, b and 3 more"
std::string some_of(Strings items, std::size_t shown);

// Keeps empty parts. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
// Splits at runs of white space.
Strings words(std::string_view text);
// Lines without their ends, LF or CRLF, and without a leading byte-order mark.
std::vector<std::string_view> lines(std::string_view text);

std::string_view without_bom(std::string_view text);
// A file as people save it, made clean: no byte-order mark, LF line ends.
std::string clean(std::string_view text);

// The whole text as a decimal integer.
std::optional<std::int64_t> to_integer(std::string_view text);

// Length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t utf8_length(std::string_view text);
// Valid UTF-8 without control characters, which would need escapes that not every enforcer reads alike.
bool is_plain(std::string_view text);
// Each malformed byte becomes U+FFFD.
std::string valid_utf8(std::string_view text);

// One word for a POSIX shell; quoted only when it has to be.
std::string shell_quote(std::string_view word);
std::string shell_join(const Strings& argv);

// "1 call", "1,204 calls".
std::string counted(std::size_t count, std::string_view noun);
std::string with_commas(std::size_t number);

}  // namespace text
}  // namespace sandcast
