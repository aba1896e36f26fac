#include "infer/code_tokens.hpp"

#include <utility>

#include "infer/words.hpp"

namespace sandcast::infer {
namespace {

class Lexer {
 public:
  Lexer(std::string_view code, Language language) : rest_(code), python_(language == Language::python) {}

  Tokens all() && {
    tokens_.reserve(rest_.size() / 4);
    while (!rest_.empty()) step();
    tokens_.emplace_back();
    return std::move(tokens_);
  }

 private:
  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void add(Token::Kind kind, std::string_view text) {
    const bool ends_line = kind == Token::Kind::symbol && text == ";";
    tokens_.push_back({kind, std::string(text), ends_line ? -1 : std::exchange(indent_, -1)});
  }

  void step() {
    const char c = rest_[0];
    if (c == '\n') {
      take(1);
      add(Token::Kind::symbol, ";");
      indent_ = static_cast<int>(take(rest_.find_first_not_of(" \t")).size());
    } else if (is_space(c) || rest_.starts_with("\\\n")) {
      take(c == '\\' ? 2 : 1);
    } else if (python_ ? c == '#' : rest_.starts_with("//") || rest_.starts_with("#!")) {
      take(rest_.find('\n'));
    } else if (!python_ && rest_.starts_with("/*")) {
      take(rest_.find("*/"));
      take(2);
    } else if (c == '"' || c == '\'' || (c == '`' && !python_)) {
      string("");
    } else if (is_name_character(c) || c == '$') {
      word();
    } else if (!python_ && c == '/' &&
               (tokens_.empty() ||
                (tokens_.back().kind == Token::Kind::symbol && !tokens_.back().is(")") && !tokens_.back().is("]")))) {
      regular_expression();
    } else {
      const bool is_pair =
          rest_.size() > 1 && ((rest_[1] == '=' && text::contains("=!<>+", rest_.substr(0, 1))) ||
                               rest_.starts_with("=>") || rest_.starts_with("||") || rest_.starts_with("??"));
      add(Token::Kind::symbol, take(is_pair ? 2 : 1));
    }
  }

  void word() {
    std::size_t length = 1;
    while (length < rest_.size() && is_name_character(rest_[length])) ++length;
    const std::string_view name = take(length);
    const bool is_prefix = python_ && length <= 2 && name.find_first_not_of("rbfuRBFU") == std::string_view::npos;
    if (is_prefix && (rest_.starts_with('"') || rest_.starts_with('\''))) {
      string(text::lower(name));
    } else {
      add(is_digit(name[0]) ? Token::Kind::number : Token::Kind::name, name);
    }
  }

  void string(std::string_view prefix) {
    const bool triple = python_ && (rest_.starts_with(R"(""")") || rest_.starts_with("'''"));
    const std::string_view quote = take(triple ? 3 : 1);
    const std::string_view opener = quote == "`" ? "${" : text::contains(prefix, "f") ? "{" : "";
    std::string value;
    while (!rest_.empty() && !rest_.starts_with(quote) && (rest_[0] != '\n' || triple || quote == "`")) {
      if (rest_[0] == '\\') {
        const std::string_view escape = take(2);
        value += text::contains(prefix, "r") ? escape : escape == "\\n" ? "\n" : escape.substr(1);
      } else if (opener == "{" && rest_.starts_with("{{")) {
        value += take(2)[0];
      } else if (!opener.empty() && rest_.starts_with(opener)) {
        take(opener.size());
        value.append(1, interpolation_start).append(take(rest_.find('}'))).append(1, interpolation_end);
        take(1);
      } else {
        std::size_t length = 1;
        while (length < rest_.size() && (is_name_character(rest_[length]) || rest_[length] == ' ')) ++length;
        value += take(length);
      }
    }
    if (rest_.starts_with(quote)) take(quote.size());
    add(Token::Kind::string, value);
  }

  void regular_expression() {
    take(1);
    while (!rest_.empty() && rest_[0] != '/' && rest_[0] != '\n') take(rest_[0] == '\\' ? 2 : 1);
    take(1);
    add(Token::Kind::string, unresolved_word().text);
  }

  std::string_view rest_;
  bool python_;
  Tokens tokens_;
  int indent_ = 0;  // for the next token
};

}  // namespace

Tokens tokens_of(std::string_view code, Language language) {
  return Lexer(code, language).all();
}

std::string outline_of(const Tokens& tokens) {
  constexpr std::size_t longest_string = 60;
  std::string outline;
  for (const Token& token : tokens) {
    if (token.kind == Token::Kind::string) {
      outline.append("\"").append(token.text.size() <= longest_string ? token.text : "").append("\"");
      continue;
    }
    const bool would_join = token.kind != Token::Kind::symbol && !outline.empty() && is_name_character(outline.back());
    outline.append(would_join ? " " : "").append(token.text);
  }
  return outline;
}

}  // namespace sandcast::infer
