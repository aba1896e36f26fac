#include "history/codex_script.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "history/json.hpp"
#include "history/limits.hpp"

namespace sandcast::history {
namespace {

struct Token {
  enum class Kind : std::uint8_t { end, word, string, mark };
  Kind kind = Kind::end;
  std::string text;

  bool is_mark(std::string_view marks) const { return kind == Kind::mark && text::contains(marks, text); }
};

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' || letter == '.';
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  Token next() {
    skip_blanks();
    if (rest_.empty()) return {};
    const bool is_raw = rest_.starts_with("String.raw`");
    if (is_raw) rest_.remove_prefix(rest_.find('`'));
    if (text::contains("\"'`", rest_.substr(0, 1))) return {Token::Kind::string, take_string(is_raw)};
    const auto length = std::find_if_not(rest_.begin(), rest_.end(), is_word_letter) - rest_.begin();
    if (length == 0) return {Token::Kind::mark, std::string(take(1))};
    return {Token::Kind::word, std::string(take(static_cast<std::size_t>(length)))};
  }

 private:
  std::string_view take(std::size_t count) {
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() {
    while (true) {
      take(rest_.find_first_not_of(" \t\r\n"));
      if (!rest_.starts_with("//") && !rest_.starts_with("/*")) return;
      const std::string_view end = take(2) == "//" ? "\n" : "*/";
      take(rest_.find(end));
      take(end.size());
    }
  }

  std::string take_string(bool is_raw) {
    const char quote = take(1).front();
    std::string body;
    // A quote within a regular expression opens no string; stopping at the line's end contains the harm.
    while (!rest_.empty() && rest_.front() != quote && (quote == '`' || rest_.front() != '\n')) {
      if (quote == '`' && rest_.starts_with("${")) {
        take(2);
        for (int depth = 1; depth > 0 && !rest_.empty();) {
          const char letter = take(1).front();
          depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
        }
        body += computed_text;
      } else {
        body += take(rest_.front() == '\\' ? 2 : 1);
      }
    }
    take(1);
    return is_raw ? body : unescape(body);
  }

  std::string_view rest_;
};

class ScriptReader {
 public:
  explicit ScriptReader(std::string_view source) : lexer_(source), token_(lexer_.next()) {}

  Script read() {
    Script script;
    while (token_.kind != Token::Kind::end && script.commands.size() < limits::commands_per_script) {
      const Token token = advance();
      if (token.kind == Token::Kind::string && token.text.starts_with("*** Begin Patch")) {
        script.patches.push_back(token.text);
      } else if (token.kind != Token::Kind::word) {
        continue;
      } else if (text::is_one_of(token.text, {"tools.exec_command", "tools.shell_command"}) && accept("(")) {
        script.commands.push_back(read_arguments());
      } else if (token.text == "const" && token_.kind == Token::Kind::word) {
        read_constant(script);
      }
    }
    return script;
  }

 private:
  Token advance() { return std::exchange(token_, lexer_.next()); }

  bool accept(std::string_view mark) {
    if (!token_.is_mark(mark)) return false;
    advance();
    return true;
  }

  void read_constant(Script& script) {
    const auto name = advance().text;
    constants_.erase(name);
    if (!accept("=") || token_.kind != Token::Kind::string) return;
    auto value = advance().text;
    if (value.starts_with("*** Begin Patch")) script.patches.push_back(value);
    if (!token_.is_mark("+[") && !token_.text.starts_with('.')) constants_[name] = std::move(value);
  }

  std::string value_of(const Token& token) {
    if (token.kind == Token::Kind::string) return token.text;
    const auto found = constants_.find(token.text);
    // A constant can be named any number of times, so what it adds is bounded.
    if (found == constants_.end() || expanded_ > limits::command_bytes) return std::string(computed_text);
    expanded_ += found->second.size();
    return found->second;
  }

  // Reads up to the comma or brace that ends a property. Only strings and constants joined by "+" are worked out.
  std::string read_value() {
    std::string value;
    bool is_plain = true;
    bool wants_operand = true;
    for (int depth = 0; token_.kind != Token::Kind::end && (depth > 0 || !token_.is_mark(",}"));) {
      const Token token = advance();
      depth += token.is_mark("([{") ? 1 : token.is_mark(")]}") ? -1 : 0;
      is_plain = is_plain && (wants_operand ? token.kind != Token::Kind::mark : token.is_mark("+"));
      if (is_plain && wants_operand) value += value_of(token);
      wants_operand = !wants_operand;
    }
    return is_plain ? value : std::string(computed_text);
  }

  ScriptCommand read_arguments() {
    ScriptCommand found;
    if (!accept("{")) return found;
    while (token_.kind == Token::Kind::word || token_.kind == Token::Kind::string) {
      const Token key = advance();
      const auto value = accept(":") ? read_value() : value_of(key);
      if (key.text == "cmd" || key.text == "command") found.command = value;
      if (key.text == "workdir" && !text::contains(value, computed_text)) found.workdir = value;
      if (key.text == "sandbox_permissions") found.escalated = value != "use_default";
      if (!accept(",")) break;
    }
    return found;
  }

  Lexer lexer_;
  Token token_;
  std::map<std::string, std::string> constants_;
  std::size_t expanded_ = 0;
};

}  // namespace

Script read_script(std::string_view source) {
  return ScriptReader(source).read();
}

}  // namespace sandcast::history
