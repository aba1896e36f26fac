#include "infer/code_functions.hpp"

#include <algorithm>
#include <optional>

namespace sandcast::infer {
namespace {

// Past this, a file is not code that someone wrote, and finding each end would take quadratic time.
constexpr std::size_t max_functions = 2000;

bool opens_bracket(const Token& token) {
  return token.is("(") || token.is("[") || token.is("{");
}

bool closes_bracket(const Token& token) {
  return token.is(")") || token.is("]") || token.is("}");
}

class FunctionFinder {
 public:
  explicit FunctionFinder(const Tokens& tokens) : tokens_(tokens), partners_(tokens.size(), last()) {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].kind != Token::Kind::symbol) continue;
      if (opens_bracket(tokens[i])) open.push_back(i);
      if (!closes_bracket(tokens[i]) || open.empty()) continue;
      partners_[open.back()] = i;
      open.pop_back();
    }
  }

  std::vector<CodeFunction> all(Language language) {
    std::vector<CodeFunction> found;
    for (std::size_t i = 0; i < last() && found.size() < max_functions; ++i) {
      if (at(i).kind != Token::Kind::name) continue;
      if (at(i).is("class")) class_name_ = at(i + 1).text;
      auto function = language == Language::python ? python_function(i) : javascript_function(i);
      if (!function) continue;
      if (text::is_one_of(function->name, {"__init__", "constructor"})) {
        function->kind = CodeFunction::Kind::constructor;
        function->name = class_name_;
      }
      i = std::max(i, function->parameter_list.begin);
      found.push_back(std::move(*function));
    }
    return found;
  }

 private:
  std::size_t last() const { return tokens_.size() - 1; }
  const Token& at(std::size_t index) const { return tokens_[std::min(index, last())]; }
  // The next position outside any bracket that opens here.
  std::size_t past(std::size_t index) const { return (opens_bracket(at(index)) ? partners_[index] : index) + 1; }

  void read_parameters(CodeFunction& function, std::size_t open) const {
    function.parameter_list = {open + 1, partners_[open]};
    bool is_next = true;
    for (std::size_t i = open + 1; i < partners_[open]; i = past(i)) {
      if (at(i).is(";")) continue;
      if (is_next) function.parameters.push_back(at(i).kind == Token::Kind::name ? at(i).text : "");
      is_next = at(i).is(",");
    }
  }

  // From the colon at or after `from`, up to the next line that is indented no further.
  TokenRange indented_block(std::size_t from, int indent) const {
    while (from < last() && !at(from).is(":") && !at(from).is(";")) from = past(from);
    std::size_t end = from + 1;
    while (end < last() && (at(end).indent < 0 || at(end).indent > indent)) end = past(end);
    return {std::min(from + 1, last()), std::min(end, last())};
  }

  std::optional<CodeFunction> python_function(std::size_t i) const {
    if (at(i).is("if") && at(i + 1).is("__name__") && at(i + 2).is("=="))
      return CodeFunction{.kind = CodeFunction::Kind::main, .start = i, .body = indented_block(i, at(i).indent)};
    if (!at(i).is("def") || !at(i + 2).is("(")) return std::nullopt;
    const std::size_t start = i > 0 && at(i - 1).is("async") ? i - 1 : i;
    CodeFunction function{.name = at(i + 1).text, .start = start, .body = indented_block(i + 2, at(start).indent)};
    read_parameters(function, i + 2);
    if (!function.parameters.empty() && text::is_one_of(function.parameters[0], {"self", "cls"})) {
      function.kind = CodeFunction::Kind::method;
      function.parameters.erase(function.parameters.begin());
    }
    std::size_t above = start;
    while (above > 0 && at(--above).indent < 0) continue;
    function.is_handed_over =
        function.name.starts_with("__") || (at(above).is("@") && function.kind == CodeFunction::Kind::plain);
    return function;
  }

  // From the parameters at `open`. Nothing if no body follows them.
  std::optional<CodeFunction> with_body(CodeFunction function, std::size_t open, bool needs_arrow) const {
    if (at(open).is("(")) {
      read_parameters(function, open);
    } else if (needs_arrow && at(open).kind == Token::Kind::name) {
      function.parameters = {at(open).text};
    } else {
      return std::nullopt;
    }
    std::size_t next = past(open);
    if (at(next).is(":") && at(open).is("(")) {  // TypeScript's return type
      constexpr std::size_t longest_type = 16;
      const std::size_t limit = std::min(next + longest_type, last());
      while (next < limit && !at(next).is("{") && !at(next).is("=>") && !at(next).is(";")) ++next;
    }
    if (needs_arrow && !at(next++).is("=>")) return std::nullopt;
    if (at(next).is("{")) {
      function.body = {next + 1, partners_[next]};
      return function;
    }
    if (!needs_arrow) return std::nullopt;
    while (at(next).is(";")) ++next;
    std::size_t end = next;
    while (end < last() && !at(end).is(",") && !closes_bracket(at(end)) && (!at(end).is(";") || at(end + 1).is(".")))
      end = past(end);
    function.is_expression = true;
    function.body = {std::min(next, last()), std::min(end, last())};
    return function;
  }

  std::optional<CodeFunction> javascript_function(std::size_t i) const {
    const bool is_default = (i > 0 && at(i - 1).is("default")) || (i > 1 && at(i - 2).is("default"));
    if (at(i).is("function") && at(i + 1).kind == Token::Kind::name) {
      // One that is an argument or in parentheses is handed over where it stands.
      const std::size_t before = i - (i > 0 && at(i - 1).is("async") ? 2 : 1);
      const bool is_value = at(before).is("(") || at(before).is(",") || at(before).is("=");
      return with_body({.name = at(i + 1).text, .is_handed_over = is_default || is_value, .start = i}, i + 2, false);
    }
    if (at(i + 1).is("=") || (at(i + 1).is(":") && i > 0 && !at(i - 1).is("?"))) {
      const std::size_t value = i + (at(i + 2).is("async") ? 3 : 2);
      const bool is_keyword = at(value).is("function");
      const bool is_property = at(i + 1).is(":");
      return with_body({.name = at(i).text, .is_handed_over = at(i).is("exports") || is_property, .start = i + 2},
                       value + (is_keyword ? 1 : 0), !is_keyword);
    }
    if (!at(i + 1).is("(") ||
        text::is_one_of(at(i).text, {"if", "for", "while", "switch", "catch", "function", "await"}))
      return std::nullopt;
    return with_body({.kind = CodeFunction::Kind::method, .name = at(i).text, .start = i}, i + 1, false);
  }

  const Tokens& tokens_;
  std::vector<std::size_t> partners_;  // of each opening bracket
  std::string class_name_;
};

}  // namespace

std::vector<CodeFunction> functions_in(const Tokens& tokens, Language language) {
  return FunctionFinder(tokens).all(language);
}

}  // namespace sandcast::infer
