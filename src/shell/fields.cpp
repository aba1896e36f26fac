#include "shell/fields.hpp"

#include <algorithm>
#include <array>

namespace sandcast::shell {

bool Field::has_wildcard() const {
  const std::string& text = word.text;
  const std::size_t after_last_bracket = text.rfind(']') + 1;
  for (const auto& [from, to] : unquoted) {
    for (std::size_t i = from; i < to; ++i) {
      if (text[i] == '*' || text[i] == '?') return true;
      if (text[i] == '[' && i + 2 < after_last_bracket) return true;
    }
  }
  return false;
}

std::string Field::as_pattern() const {
  std::string pattern;
  auto range = unquoted.begin();
  for (std::size_t i = 0; i < word.text.size(); ++i) {
    while (range != unquoted.end() && range->second <= i) ++range;
    const bool quoted = range == unquoted.end() || i < range->first;
    const char c = word.text[i];
    if (quoted && (c == '*' || c == '?' || c == '[' || c == '\\')) pattern += '\\';
    pattern += c;
  }
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 9> classes{{
      {"[:alnum:]", "a-zA-Z0-9"},
      {"[:alpha:]", "a-zA-Z"},
      {"[:blank:]", " \t"},
      {"[:digit:]", "0-9"},
      {"[:lower:]", "a-z"},
      {"[:punct:]", ":-@!-/[-`{-~"},
      {"[:space:]", " \t-\r"},
      {"[:upper:]", "A-Z"},
      {"[:xdigit:]", "0-9a-fA-F"},
  }};
  if (!text::contains(pattern, "[:")) return pattern;
  for (const auto& [name, members] : classes) pattern = text::replace_all(pattern, name, members);
  return pattern;
}

void Fields::add(std::string_view text, bool quoted, bool pattern) {
  if (text.empty() && !quoted) return;
  budget_.spend(text.size() + (open_ ? 16 : Budget::record));
  if (!std::exchange(open_, true)) fields_.emplace_back();
  check_limit(fields_.size(), max_words, "words");
  Field& field = fields_.back();
  std::string& so_far = field.word.text;
  if (so_far.ends_with(unresolved_mark) && text.starts_with(unresolved_mark)) text.remove_prefix(1);
  check_limit(so_far.size() + text.size(), max_command_bytes, "bytes in a value");
  if (!quoted) field.unquoted.emplace_back(so_far.size(), so_far.size() + text.size());
  so_far += text;
  field.word.pattern = field.word.pattern || pattern;
}

void Fields::add_split(const Word& value, std::string_view separators) {
  budget_.spend(value.text.size() * separators.size());
  const auto is_blank = [&](char c) {
    return (c == ' ' || c == '\t' || c == '\n') && separators.find(c) != std::string_view::npos;
  };
  for (std::string_view rest = value.text; !rest.empty();) {
    const std::size_t length = std::min(rest.find_first_of(separators), rest.size());
    add(rest.substr(0, length), false, value.pattern);
    rest.remove_prefix(length);
    if (rest.empty()) return;
    // Blanks run together, and take in one other separator; that one ends a field even if it is empty.
    while (!rest.empty() && is_blank(rest[0])) rest.remove_prefix(1);
    if (!rest.empty() && separators.find(rest[0]) != std::string_view::npos) {
      add("", true);
      rest.remove_prefix(1);
      while (!rest.empty() && is_blank(rest[0])) rest.remove_prefix(1);
    }
    end_field();
  }
}

}  // namespace sandcast::shell
