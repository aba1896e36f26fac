#include "shell/escapes.hpp"

#include <charconv>
#include <cstdint>

namespace sandcast::shell {
namespace {

void append_utf8(std::string& out, std::uint32_t code) {
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const std::uint32_t lead = tail == 0 ? 0 : 0xFF80U >> tail;
  out += static_cast<char>(lead | (code >> (6 * tail)));
  for (unsigned i = tail; i-- > 0;) out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

// Takes up to `most` digits off the front of `text`.
bool take_number(std::string_view& text, std::size_t most, int base, std::uint32_t& value) {
  const std::string_view digits = text.substr(0, most);
  const auto* end = std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - digits.data()));
  return end != digits.data();
}

}  // namespace

std::string decode_escapes(std::string_view text, Octal octal) {
  constexpr std::string_view letters = "abeEfnrtv\\'\"?";
  constexpr std::string_view meanings = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?";
  std::string out;
  for (std::size_t slash = text.find('\\'); slash < text.size() - 1 && !text.empty(); slash = text.find('\\')) {
    out += text.substr(0, slash);
    text.remove_prefix(slash + 1);
    const char c = text[0];
    std::uint32_t code = 0;
    if (octal == Octal::plain && take_number(text, 3, 8, code)) {
      out += static_cast<char>(code);
      continue;
    }
    text.remove_prefix(1);
    const bool literal_quote = octal == Octal::after_zero && (c == '\'' || c == '"' || c == '?');
    if (const auto letter = letters.find(c); letter != std::string_view::npos && !literal_quote) {
      out += meanings[letter];
    } else if (c == '0') {
      take_number(text, 3, 8, code);
      out += static_cast<char>(code);
    } else if (c == 'x' && take_number(text, 2, 16, code)) {
      out += static_cast<char>(code);
    } else if ((c == 'u' || c == 'U') && take_number(text, c == 'u' ? 4 : 8, 16, code)) {
      append_utf8(out, code);
    } else {
      out.append({'\\', c});
    }
  }
  return out.append(text);
}

}  // namespace sandcast::shell
