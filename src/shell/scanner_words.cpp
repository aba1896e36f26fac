#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "shell/escapes.hpp"
#include "shell/scanner.hpp"

namespace sandcast::shell {
namespace {

class CharacterSet {
 public:
  constexpr explicit CharacterSet(std::string_view members) {
    for (const char c : members) table_[static_cast<unsigned char>(c)] = true;
  }
  constexpr bool has(char c) const { return table_[static_cast<unsigned char>(c)]; }
  // The start of `text`, up to the first member.
  std::string_view before(std::string_view text) const {
    std::size_t length = 0;
    while (length < text.size() && !has(text[length])) ++length;
    return text.substr(0, length);
  }

 private:
  std::array<bool, 256> table_{};
};

constexpr CharacterSet word_ends(" \t\n;&|()<>");
constexpr CharacterSet special_unquoted(" \t\n;&|()<>'\"\\$`");
constexpr CharacterSet special_quoted("\"\\$`");
constexpr CharacterSet special_parameters("@*#?-$!");

}  // namespace

void Scanner::add_text(Term& term, std::string_view text, bool quoted) {
  if (!term.pieces.empty() && !term.pieces.back().expansion && term.pieces.back().quoted == quoted) {
    term.pieces.back().text += text;
    return;
  }
  shared_.budget.spend(sizeof(Term) + sizeof(Piece));
  term.pieces.push_back({.text = std::string(text), .quoted = quoted});
}

void Scanner::add_expansion(Term& term, std::shared_ptr<const Expansion> expansion, std::size_t start, bool quoted) {
  shared_.budget.spend(sizeof(Piece) + sizeof(Expansion) + at_ - start);
  term.pieces.push_back({std::string(text_.substr(start, at_ - start)), quoted, std::move(expansion)});
}

bool Scanner::at_word() const {
  return !at_end() &&
         (!word_ends.has(peek()) || ((peek() == '<' || peek() == '>') && peek(1) == '(') || blank_length() > 0);
}

// Of a <word> that stands where a log has blanked a secret, or a person is to fill something in; else 0. As two
// redirects it would make up files and lose the rest of its word.
std::size_t Scanner::blank_length(std::size_t ahead) const {
  if (peek(ahead) != '<') return 0;
  std::size_t end = ahead + 1;
  while (is_name_character(peek(end)) || peek(end) == '-') ++end;
  if (end == ahead + 1 || peek(end) != '>') return 0;
  const std::string name = text::lower(text_.substr(at_ + ahead + 1, end - ahead - 1));
  const char before = at_ + ahead > 0 ? text_[at_ + ahead - 1] : ' ';
  const bool is_within_word = std::string_view("/:=@.").find(before) != npos || peek(end + 1) == '@';
  const bool is_redaction = name.ends_with("hidden") || name.starts_with("redacted") || name == "masked";
  return is_within_word || is_redaction ? end + 1 - ahead : 0;
}

// `((a) && b)` opens two subshells: it is arithmetic only if both parentheses close together.
bool Scanner::at_arithmetic() const {
  if (peek() != '(' || peek(1) != '(') return false;
  std::size_t ahead = 2;
  for (std::size_t depth = 1; depth > 0 && at_ + ahead < text_.size(); ++ahead) {
    if (peek(ahead) == '(') ++depth;
    if (peek(ahead) == ')') --depth;
  }
  shared_.budget.spend(ahead);
  return peek(ahead) == ')';
}

Term Scanner::read_word() {
  Term term;
  while (!at_end() && peek() != ' ') {
    const std::size_t start = at_;
    const bool zsh_file = term.pieces.empty() && peek() == '=';
    if (peek(1) == '(' && (peek() == '<' || peek() == '>' || zsh_file)) {
      auto expansion = std::make_shared<Expansion>();
      expansion->kind = peek() == '>' ? Expansion::Kind::process_out : Expansion::Kind::process_in;
      at_ += 2;
      read_substitution(*expansion);
      add_expansion(term, std::move(expansion), start, false);
    } else if (const std::size_t blank = blank_length()) {
      at_ += blank;
      add_expansion(term, std::make_shared<Expansion>(Expansion{.kind = Expansion::Kind::opaque}), start, false);
    } else if (const auto plain = special_unquoted.before(rest()); !plain.empty()) {
      add_text(term, plain, false);
      at_ += plain.size();
    } else if (peek() == '(' && !term.pieces.empty()) {
      // An extended pattern such as !(a|b), or zsh's *(.) and app/(auth)/x, which bash refuses.
      const Piece& last = term.pieces.back();
      if (!last.is_bare() || !text::contains("?*+@!", last.text.substr(last.text.size() - 1))) {
        doubt("a ( within a word");
      }
      read_group(term);
    } else if (!read_quoting(term)) {
      break;
    }
  }
  return term;
}

void Scanner::read_group(Term& term) {
  const std::size_t start = at_++;
  auto expansion = std::make_shared<Expansion>();
  expansion->kind = Expansion::Kind::opaque;
  expansion->operands.push_back(read_until(")", false));
  expect(")", "(");
  add_expansion(term, std::move(expansion), start, false);
}

Term Scanner::read_regex() {
  Term term;
  while (!at_end() && !text::contains(" \t\n)", rest().substr(0, 1))) {
    if (peek() == '(') {
      read_group(term);
    } else if (!read_quoting(term)) {
      add_text(term, text_.substr(at_++, 1), false);
    }
  }
  return term;
}

// Blanks and operators are text here. Brackets of the kind that stops it must pair up first.
Term Scanner::read_until(std::string_view stops, bool in_quotes) {
  enter();
  const char closer = stops.back();
  const char opener = closer == ')' ? '(' : closer == ']' ? '[' : '\0';
  Term term;
  for (std::size_t depth = 0; !at_end() && (depth > 0 || stops.find(peek()) == npos);) {
    if (in_quotes && (peek() == '$' || peek() == '`')) {
      read_dollar(term, true);
    } else if (in_quotes && peek() == '\\' && !special_quoted.has(peek(1)) && peek(1) != '}' && peek(1) != '\n') {
      add_text(term, text_.substr(at_++, 1), true);
    } else if ((in_quotes && peek() == '\'') || !read_quoting(term)) {
      if (opener != '\0' && peek() == opener) ++depth;
      if (peek() == closer) --depth;
      add_text(term, text_.substr(at_++, 1), in_quotes);
    }
  }
  leave();
  return term;
}

// A quoted stretch, an escape or an expansion, if one starts here.
bool Scanner::read_quoting(Term& term) {
  if (take("\\")) {
    if (at_end()) {
      add_text(term, "\\", true);
    } else if (!take("\n")) {
      add_text(term, text_.substr(at_++, 1), true);
    }
  } else if (take("'")) {
    const std::string_view inside = rest().substr(0, rest().find('\''));
    add_text(term, inside, true);
    at_ += inside.size();
    expect("'", "'");
  } else if (take("$'")) {
    const std::size_t start = at_;
    while (!at_end() && peek() != '\'') at_ = std::min(at_ + (peek() == '\\' ? 2 : 1), text_.size());
    const std::string decoded = decode_escapes(text_.substr(start, at_ - start));
    add_text(term, std::string_view(decoded).substr(0, decoded.find('\0')), true);
    expect("'", "$'");
  } else if (take("\"") || take("$\"")) {
    if (peek() == '"') add_text(term, "", true);
    read_quoted(term, false);
    expect("\"", "\"");
  } else if (peek() == '$' || peek() == '`') {
    read_dollar(term, false);
  } else {
    return false;
  }
  return true;
}

// The inside of double quotes, or a whole here-document, where `"` means nothing.
void Scanner::read_quoted(Term& term, bool document) {
  while (!at_end() && (document || peek() != '"')) {
    if (const auto plain = special_quoted.before(rest()); !plain.empty()) {
      add_text(term, plain, true);
      at_ += plain.size();
    } else if (peek() == '$' || peek() == '`') {
      read_dollar(term, true);
    } else if (!take("\\\n")) {
      if (peek() == '\\' && special_quoted.has(peek(1)) && !(document && peek(1) == '"')) ++at_;
      add_text(term, text_.substr(at_++, 1), true);
    }
  }
}

void Scanner::read_dollar(Term& term, bool quoted) {
  if (peek() == '`') return read_backticks(term, quoted);
  const std::size_t start = at_++;
  auto expansion = std::make_shared<Expansion>();
  if (at_arithmetic() || peek() == '[') {
    const bool old_form = peek() == '[';
    at_ += old_form ? 1 : 2;
    expansion->kind = Expansion::Kind::arithmetic;
    expansion->operands.push_back(read_until(old_form ? "]" : ")", true));
    expect(old_form ? "]" : "))", "$((");
  } else if (take("(")) {
    expansion->kind = Expansion::Kind::command;
    read_substitution(*expansion);
  } else if (take("{")) {
    read_braced(*expansion, quoted);
  } else {
    const std::size_t length = is_digit(peek()) || special_parameters.has(peek()) ? 1 : name_length(rest());
    if (length == 0) return add_text(term, "$", quoted);
    expansion->name = text_.substr(at_, length);
    at_ += length;
    // $x[1] is an element to zsh and text to bash, and the log does not say which shell ran it.
    if (peek() == '[' && is_digit(peek(1)) && peek(2) == ']') {
      expansion->kind = Expansion::Kind::opaque;
      at_ += 3;
    }
  }
  add_expansion(term, std::move(expansion), start, quoted);
}

void Scanner::read_braced(Expansion& expansion, bool quoted) {
  if ((peek() == '#' || peek() == '!') && (is_name_character(peek(1)) || peek(1) == '@' || peek(1) == '*')) {
    expansion.prefix = text_[at_++];
  }
  std::size_t length = special_parameters.has(peek()) ? 1 : name_length(rest());
  if (length == 0) {
    while (is_digit(peek(length))) ++length;
  }
  expansion.name = text_.substr(at_, length);
  at_ += length;
  if (length > 0 && take("[")) {
    expansion.subscript = read_until("]", false);
    expect("]", "[");
  }
  static constexpr std::array<std::string_view, 21> operations{":-", ":=", ":+", ":?", "-",  "=",  "+",
                                                               "?",  "##", "#",  "%%", "%",  "//", "/#",
                                                               "/%", "/",  "^^", "^",  ",,", ",",  ":"};
  const auto* found = length == 0
                          ? operations.end()
                          : std::find_if(operations.begin(), operations.end(), [&](auto op) { return take(op); });
  if (found != operations.end()) {
    expansion.operation = *found;
    const bool gives_default = found - operations.begin() < 8;
    const std::string_view stops = found->starts_with('/') ? "/}" : *found == ":" ? ":}" : "}";
    expansion.operands.push_back(read_until(stops, quoted && gives_default));
    if (stops.size() > 1 && take(stops.substr(0, 1))) expansion.operands.push_back(read_until("}", false));
  } else if (length == 0 || peek() != '}') {
    expansion.kind = Expansion::Kind::opaque;
    expansion.operands.push_back(read_until("}", quoted));
  }
  expect("}", "${");
}

// Here-documents opened before the substitution wait for a line end outside it.
void Scanner::read_substitution(Expansion& expansion) {
  enter();
  auto waiting = std::exchange(documents_, {});
  const bool was_inside = std::exchange(in_substitution_, true);
  expansion.script = read_script();
  in_substitution_ = was_inside;
  waiting.insert(waiting.end(), documents_.begin(), documents_.end());
  documents_ = std::move(waiting);
  expect(")", "$(");
  leave();
}

void Scanner::read_backticks(Term& term, bool quoted) {
  const std::size_t start = at_++;
  std::string inside;
  for (; !at_end() && peek() != '`'; ++at_) {
    if (peek() == '\\' && special_quoted.has(peek(1)) && (quoted || peek(1) != '"')) ++at_;
    inside += peek();
  }
  expect("`", "`");
  auto expansion = std::make_shared<Expansion>();
  expansion->kind = Expansion::Kind::command;
  enter();
  expansion->script = Scanner(inside, shared_).read_script();
  leave();
  add_expansion(term, std::move(expansion), start, quoted);
}

}  // namespace sandcast::shell
