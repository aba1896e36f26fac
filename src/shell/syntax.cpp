#include "shell/syntax.hpp"

#include "base/text.hpp"
#include "shell/scanner.hpp"

namespace sandcast::shell {

std::string Term::written() const {
  std::string result;
  for (const auto& piece : pieces) result += piece.text;
  return result;
}

std::size_t name_length(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return 0;
  std::size_t length = 0;
  while (length < text.size() && is_name_character(text[length])) ++length;
  return length;
}

Parsed parse(std::string_view text, Budget& budget, UseGrammar use) {
  check_limit(text.size(), max_command_bytes, "bytes of shell text");
  budget.spend(text.size());
  std::string cleaned;
  if (text::contains(text, "\r\n") || text::without_bom(text).size() != text.size()) {
    cleaned = text::clean(text);
    text = cleaned;
  }
  Scanner::Shared shared{.budget = budget, .use = use};
  if (text.find('\0') != std::string_view::npos) shared.doubt = "a NUL byte";
  Script script = Scanner(text, shared).read_script();
  return {std::move(script), std::move(shared.doubt)};
}

}  // namespace sandcast::shell
