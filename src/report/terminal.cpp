#include "report/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace sandcast::report {
namespace {

unsigned code_point(std::string_view character) {
  unsigned value = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) value &= 0x7FU >> character.size();
  for (const char c : character.substr(1)) value = value << 6U | (static_cast<unsigned char>(c) & 0x3FU);
  return value;
}

// Moves the cursor, reorders what follows, or is invisible.
bool is_deceptive(unsigned c) {
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || c == 0x61C || (c >= 0x200B && c <= 0x200F) ||
         (c >= 0x2028 && c <= 0x202E) || (c >= 0x2060 && c <= 0x2069) || c == 0xFEFF || (c >= 0xE0000 && c <= 0xE007F);
}

}  // namespace

std::string without_controls(std::string_view untrusted) {
  std::string safe;
  while (!untrusted.empty()) {
    const auto length = text::utf8_length(untrusted);
    const auto character = untrusted.substr(0, std::max<std::size_t>(length, 1));
    const unsigned c = code_point(character);
    if (c == '\n' || c == '\t' || (length > 0 && !is_deceptive(c))) {
      safe += character;
    } else {
      safe += length > 1 ? fmt::format("\\u{:04x}", c) : fmt::format("\\x{:02x}", c);
    }
    untrusted.remove_prefix(character.size());
  }
  return safe;
}

std::string printable(std::string_view untrusted) {
  return without_controls(mask_secrets(untrusted));
}

std::string one_line(std::string_view untrusted, std::size_t width) {
  std::string line = text::join(text::words(text::replace_all(printable(text::trim(untrusted)), "\n", " ⏎ ")), " ");
  if (width_of(line) <= width) return line;
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < width; ++kept) end += text::utf8_length(std::string_view(line).substr(end));
  return line.substr(0, end) + "…";
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  bool in_colour_code = false;
  for (const char c : text) {
    if (c == '\x1b' || in_colour_code) {
      in_colour_code = c != 'm';
    } else if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80) {
      ++width;
    }
  }
  return width;
}

std::string padded(std::string_view text, std::size_t width) {
  return std::string(text).append(width - std::min(width, width_of(text)), ' ');
}

std::string wrapped(std::string_view paragraph, std::size_t width, std::size_t indent) {
  std::string result;
  std::size_t column = indent;
  for (const auto& word : text::words(paragraph)) {
    const auto length = width_of(word);
    if (column > indent && column + 1 + length > width) {
      result.append("\n").append(indent, ' ');
      column = indent;
    } else if (!result.empty()) {
      result += ' ';
      ++column;
    }
    result += word;
    column += length;
  }
  return result;
}

std::string Style::paint(std::string_view code, std::string_view text) const {
  return colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

}  // namespace sandcast::report
