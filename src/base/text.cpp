#include "base/text.hpp"

#include <algorithm>
#include <charconv>

#include "base/blocks.hpp"

namespace sandcast {

std::string value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string() : found->second;
}

namespace text {
namespace {
constexpr std::string_view white_space = " \t\r\n\f\v";
}

std::size_t find(std::string_view text, std::string_view part, std::size_t from) {
  if (part.size() < 2 || from > text.size()) return text.find(part, from);
  const std::size_t last = part.size() - 1;
  for (; from + last + blocks::width <= text.size(); from += blocks::width) {
    const char* block = text.data() + from;
    const blocks::Block likely = blocks::matches(block, part[0]) & blocks::matches(block + last, part[last]);
    if (!blocks::any(likely)) continue;
    const auto fits = [&](std::size_t offset) { return std::string_view(block + offset, part.size()) == part; };
    if (const std::size_t offset = blocks::first(likely, fits); offset < blocks::width) return from + offset;
  }
  for (; from + last < text.size(); ++from) {
    if (text[from] == part[0] && text[from + last] == part[last] && text.substr(from).starts_with(part)) return from;
  }
  return npos;
}

bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return contains(text, part); });
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(), [&](std::string_view start) { return text.starts_with(start); });
}

bool is_one_of(std::string_view text, const Strings& choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

bool consists_of(std::string_view text, std::string_view signs) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || signs.find(c) != npos;
  });
}

void add_once(Strings& list, std::string_view item) {
  if (!is_one_of(item, list)) list.emplace_back(item);
}

std::string_view trim(std::string_view text) {
  const auto is_white = [](char c) { return c <= ' ' && white_space.find(c) != npos; };
  while (!text.empty() && is_white(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_white(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  while (!from.empty()) {
    const auto at = text.find(from);
    if (at == std::string_view::npos) break;
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string result;
  for (const auto& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string with_backslashes(std::string_view plain, std::string_view special) {
  std::string escaped;
  for (const char c : plain) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string either(Strings choices) {
  if (choices.size() < 2) return join(choices, "");
  const std::string last = std::move(choices.back());
  choices.pop_back();
  return join(choices, ", ") + " or " + last;
}

std::string some_of(Strings items, std::size_t shown) {
  const std::size_t more = items.size() - std::min(items.size(), shown);
  items.resize(items.size() - more);
  return join(items, ", ") + (more > 0 ? " and " + std::to_string(more) + " more" : "");
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  parts.reserve(8);
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

Strings words(std::string_view text) {
  Strings result;
  for (auto start = text.find_first_not_of(white_space); start != std::string_view::npos;) {
    const auto end = text.find_first_of(white_space, start);
    result.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(white_space, end);
  }
  return result;
}

std::vector<std::string_view> lines(std::string_view text) {
  auto result = split(without_bom(text), '\n');
  if (result.back().empty()) result.pop_back();
  for (auto& line : result) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return result;
}

std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string clean(std::string_view text) {
  return replace_all(without_bom(text), "\r\n", "\n");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  return length;
}

bool is_plain(std::string_view text) {
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    const auto first = static_cast<unsigned char>(text[0]);
    length = first < 0x80 ? 1 : utf8_length(text);
    if (length == 0 || first < 0x20 || first == 0x7F) return false;
    if (first == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0) return false;
  }
  return true;
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto length = utf8_length(text);
    result += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
  if (!word.empty() && word[0] != '=' && word.find_first_not_of(plain) == std::string_view::npos) {
    return std::string(word);
  }
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string shell_join(const Strings& argv) {
  Strings quoted;
  quoted.reserve(argv.size());
  for (const auto& word : argv) quoted.push_back(shell_quote(word));
  // Unquoted, a first word such as A=1 would be an assignment.
  if (!argv.empty() && quoted[0] == argv[0] && contains(argv[0], "=")) quoted[0] = "'" + argv[0] + "'";
  return join(quoted, " ");
}

std::string counted(std::size_t count, std::string_view noun) {
  return with_commas(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string with_commas(std::size_t number) {
  std::string digits = std::to_string(number);
  for (auto at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

}  // namespace text
}  // namespace sandcast
