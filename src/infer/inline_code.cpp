#include "infer/inline_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/path.hpp"
#include "infer/code_calls.hpp"

namespace sandcast::infer {
namespace {

constexpr int max_nesting = 64;
constexpr std::size_t max_items = 64;

// Reads any text: what it does not understand has no value, and reading goes on with the next token.
class Scanner {
 public:
  Scanner(Run& run, Language language, Words arguments) : run_(run), language_(language), arguments_(arguments) {}

  CodeValue scan(std::string_view code) {
    auto outer_tokens = std::exchange(tokens_, tokens_of(code, language_));
    const std::size_t outer_at = std::exchange(at_, 0);
    const std::vector<CodeValue> values = group("");
    tokens_ = std::move(outer_tokens);
    at_ = outer_at;
    return values.size() == 1 ? values[0] : CodeValue();
  }

 private:
  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }
  bool is_python() const { return language_ == Language::python; }

  bool accept(std::string_view symbol) {
    if (!peek().is(symbol)) return false;
    ++at_;
    return true;
  }

  // The values between commas, up to and including `close`.
  std::vector<CodeValue> group(std::string_view close) {
    std::vector<CodeValue> values;
    if (++nesting_ > max_nesting) {
      run_.add_unknown(Unknown::Kind::limit, fmt::format("code nested more than {} deep", max_nesting));
      at_ = tokens_.size();
    }
    for (bool starts_value = true; peek().kind != Token::Kind::end && !accept(close);) {
      if (accept(",")) {
        starts_value = true;
      } else if (!accept(";") && !accept("await") && !accept("new")) {
        CodeValue value = statement(close);
        if (!std::exchange(starts_value, false)) {
          values.back() = {.name = values.back().name};
        } else if (values.size() < max_items) {
          values.push_back(std::move(value));
        }
      }
    }
    --nesting_;
    return values;
  }

  CodeValue statement(std::string_view close) {
    if (peek().kind != Token::Kind::name) return expression();
    if (imports()) return {};
    if (peek().is("for") && peek(2).is("in")) return assign(peek(1).text, 3);
    if ((peek().is("const") || peek().is("let")) && peek(2).is("of")) return assign(peek(1).text, 3);
    if ((peek().is("const") || peek().is("let")) && peek(1).is("[")) return unpack();
    const bool is_keyword = is_python() ? close == ")" && peek(1).is("=") : close == "}" && peek(1).is(":");
    if (is_keyword) {
      const std::string name = take().text;
      take();
      CodeValue value = expression();
      value.name = name;
      return value;
    }
    if (peek(1).is("=")) return assign(peek().text, 2);
    if (peek(1).is("+=")) variables_.erase(peek().text);
    if (peek().is("def") || peek().is("function")) at_ += peek(1).kind == Token::Kind::name ? 2 : 1;
    CodeValue value = expression();
    if (accept("as")) variables_[take().text] = value;
    return value;
  }

  CodeValue assign(const std::string& name, std::size_t tokens_before_value) {
    at_ += tokens_before_value;
    CodeValue value = expression();
    variables_[name] = std::move(value);
    return {};
  }

  // const [a, b] = list
  CodeValue unpack() {
    at_ += 2;
    Strings names;
    while (peek().kind == Token::Kind::name) {
      names.push_back(take().text);
      if (!accept(",")) break;
    }
    if (!accept("]")) {
      group("]");
    } else if (accept("=")) {
      const Strings items = expression().items;
      for (std::size_t i = 0; i < names.size(); ++i)
        variables_[names[i]] = i < items.size() ? CodeValue{items[i]} : CodeValue();
    }
    return {};
  }

  // Node's own path, the script's, and its arguments.
  CodeValue node_arguments() const {
    CodeValue list{.items = {unresolved_word().text}};
    for (const Word& word : arguments_) list.items.push_back(word.text);
    return list;
  }

  bool imports() {
    if (!peek().is("import") && !peek().is("from")) return false;
    if (peek(1).kind != (is_python() ? Token::Kind::name : Token::Kind::string)) return false;
    const bool lists_modules = take().is("import") && is_python();
    const std::string module = take().text;
    note_import(run_, language_, module);
    // The names of these modules' functions are too common to be known without their owner.
    const bool qualifies =
        !lists_modules && peek().is("import") &&
        text::is_one_of(module, {"os", "shutil", "subprocess", "sqlite3", "requests", "httpx", "multiprocessing"});
    for (std::string last = module; is_python() && !peek().is(";") && peek().kind != Token::Kind::end;) {
      const Token token = take();
      if (token.is(",") && lists_modules) note_import(run_, language_, peek().text);
      if (token.kind != Token::Kind::name || token.is("import")) continue;
      if (!token.is("as")) last = token.text;
      imported_[token.is("as") ? take().text : last] = {
          .owner = qualifies ? module : "", .function = last, .is_method = qualifies};
    }
    return true;
  }

  CodeCall call_by_name(const Token& token) const {
    if (token.kind != Token::Kind::name) return {};
    const auto found = imported_.find(token.text);
    return found == imported_.end() ? CodeCall{.function = token.text} : found->second;
  }

  CodeValue expression() {
    CodeValue value = postfix();
    while (peek().is("+") || peek().is("/") || peek().is("%") || peek().is("||") || peek().is("or")) {
      const std::string operation = take().text;
      const std::string right = postfix().text;
      if (operation == "%") {
        value = {text::replace_all(text::replace_all(value.text, "%s", right), "%d", right)};
      } else if (operation == "+" || operation == "/") {
        value = {value.text + (operation == "/" ? "/" : "") + right};
      } else if (!is_known(value.text)) {
        value = {right};
      }
      if (value.text.size() > max_code_value_length) value = {};
    }
    return value;
  }

  CodeValue interpolated(const std::string& source) {
    std::string value;
    for (std::string_view rest = source; !rest.empty() && value.size() <= max_code_value_length;) {
      const auto [literal, more] = cut(rest, interpolation_start);
      const auto [inner, after] = cut(more, interpolation_end);
      value.append(literal).append(more.empty() ? "" : scan(inner).text);
      rest = after;
    }
    return value.size() > max_code_value_length ? CodeValue() : CodeValue{value};
  }

  CodeValue primary() {
    const Token& next = peek();
    if (next.is(",") || next.is(";") || next.kind == Token::Kind::end) return {};
    const Token token = take();
    if (token.kind == Token::Kind::string) return interpolated(token.text);
    if (token.kind == Token::Kind::number) return {token.text};
    if (token.kind == Token::Kind::name) return variable(token.text);
    if (!token.is("(") && !token.is("[") && !token.is("{")) return {};
    const std::vector<CodeValue> values = group(token.is("(") ? ")" : token.is("[") ? "]" : "}");
    if (token.is("(") && values.size() == 1) return values[0];
    CodeValue list;
    for (const CodeValue& item : values) {
      list.items.push_back(item.text);
      if (token.is("{") && !is_python()) list.keys.push_back(item.name);
    }
    return list;
  }

  CodeValue variable(const std::string& name) const {
    if ((name == "__file__" || name == "__dirname") && !arguments_.empty()) {
      const std::string file = run_.locate(arguments_[0].text).value_or(unresolved_word().text);
      return {name == "__file__" ? file : path::parent(file)};
    }
    const auto found = variables_.find(name);
    return found == variables_.end() ? CodeValue() : found->second;
  }

  CodeValue indexed(const std::string& owner, const std::vector<CodeValue>& index) const {
    if (index.size() != 1) return {};
    if (owner == "environ" || owner == "env") return {code_variable(run_, index[0].text)};
    // Node's argv starts with its own path.
    const auto number = text::to_integer(index[0].text).value_or(-1) - (is_python() ? 0 : 1);
    const bool given = owner == "argv" && number > 0 && static_cast<std::size_t>(number) < arguments_.size();
    return given ? CodeValue{arguments_[static_cast<std::size_t>(number)].text} : CodeValue();
  }

  CodeValue postfix() {
    while (accept("await") || accept("new")) continue;
    if (peek().is(")") || peek().is("]") || peek().is("}")) {
      // A closer that no group is waiting for would otherwise never be passed.
      if (std::exchange(stuck_at_, at_) == at_) take();
      return {};
    }
    CodeCall call = call_by_name(peek());
    const bool takes_suffix = peek().kind != Token::Kind::symbol || peek().is("(") || peek().is("[");
    CodeValue value = primary();
    while (takes_suffix) {
      if (peek().is(";") && peek(1).is(".")) take();
      if (peek().is(".") && peek(1).kind == Token::Kind::name) {
        take();
        call = {call.function, take().text, true, value};
        value = call.owner == "env"                       ? CodeValue{code_variable(run_, call.function)}
                : call.function == "argv" && !is_python() ? node_arguments()
                : call.function == "parent"               ? CodeValue{value.text + "/.."}
                : call.function == "O_RDONLY"             ? CodeValue{"r"}
                : call.function == "name"                 ? CodeValue{value.text}
                                                          : CodeValue();
      } else if (accept("(")) {
        call.arguments = group(")");
        value = apply_call(run_, language_, call);
        // So that require("path").join is a call on `path`.
        const bool is_module = call.function == "require" && !call.arguments.empty();
        call = {.function =
                    is_module ? std::string(last_part(text::replace_all(call.arguments[0].text, ":", "/"))) : ""};
      } else if (accept("[")) {
        value = indexed(std::exchange(call.function, ""), group("]"));
      } else {
        break;
      }
    }
    return value;
  }

  Run& run_;
  Language language_;
  Words arguments_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::size_t stuck_at_ = std::string::npos;
  int nesting_ = 0;
  std::map<std::string, CodeValue> variables_;
  std::map<std::string, CodeCall> imported_;  // what each imported name stands for
};

}  // namespace

void scan_code(Run& run, Language language, const Word& code, Source source, Words arguments) {
  if (text::trim(code.text) == unresolved_word().text) {
    return run.add_unseen_code(fmt::format("the code that {} is given", run.program));
  }
  Run inner(run.inquiry, run.argv, run.child_setting(source));
  inner.program = run.program;
  inner.entry_name = run.entry_name;
  Scanner(inner, language, arguments).scan(code.text);
}

}  // namespace sandcast::infer
