// Small questions about command words and lines of project files.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/invocation.hpp"

namespace sandcast::infer {

using Words = std::span<const Word>;

inline bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

inline bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

inline bool is_known(std::string_view text) {
  return text.find(unresolved_mark) == std::string_view::npos;
}

inline Word unresolved_word() {
  return {std::string(1, unresolved_mark)};
}

// The variable name that `text` starts with, if any.
inline std::string_view leading_name(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return {};
  return text.substr(
      0, static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_name_character) - text.begin()));
}

inline bool is_assignment(std::string_view text) {
  const auto length = leading_name(text).size();
  return length > 0 && text.substr(length).starts_with('=');
}

// What lies before and after the first `separator`; without one, all is before.
inline std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const auto at = text.find(separator);
  return {text.substr(0, at), at == std::string_view::npos ? std::string_view() : text.substr(at + 1)};
}

inline std::string_view last_part(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Without surrounding white space and one pair of quotes.
inline std::string_view unquoted(std::string_view text) {
  text = text::trim(text);
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

inline std::vector<Word> copy_of(Words words) {
  return {words.begin(), words.end()};
}

// As shell text, each word quoted and after a space.
inline std::string quoted_words(Words words) {
  std::string text;
  for (const Word& word : words) text.append(" ").append(text::shell_quote(word.text));
  return text;
}

}  // namespace sandcast::infer
