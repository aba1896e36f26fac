#include "targets/codex/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "document/node.hpp"

namespace sandcast::targets::codex {
namespace {

using Kind = Node::Kind;
constexpr int max_depth = 4;
constexpr std::size_t max_alternatives = 1000;

class Parser {
 public:
  explicit Parser(std::string_view content) : rest_(text::without_bom(content)), counted_(rest_) {}

  bool done() {
    skip_blanks();
    return rest_.empty();
  }

  // The call's name as `text`, and its arguments as the items of a table.
  std::optional<Node> call() {
    Node found{.kind = Kind::table, .text = name()};
    if (found.text.empty() || !take('(')) return std::nullopt;
    while (!take(')')) {
      std::string key = name();
      auto argument = key.empty() || take('=') ? literal(0) : std::nullopt;
      if (!argument) return std::nullopt;
      argument->key = key.empty() ? (found.items.empty() ? "pattern" : "decision") : std::move(key);
      found.items.push_back(std::move(*argument));
      take(',');
    }
    return found;
  }

  std::size_t line() {
    line_ += static_cast<std::size_t>(std::count(counted_.data(), rest_.data(), '\n'));
    counted_ = rest_;
    return line_;
  }

  void skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

 private:
  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.starts_with('#')) return;
      skip_line();
    }
  }

  bool take(char c) {
    skip_blanks();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string name() {
    skip_blanks();
    std::string found(rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_")));
    rest_.remove_prefix(found.size());
    return found;
  }

  std::optional<Node> literal(int depth) {
    if (depth < max_depth && take('[')) {
      Node list{.kind = Kind::list};
      while (!take(']')) {
        auto item = literal(depth + 1);
        if (!item) return std::nullopt;
        list.items.push_back(std::move(*item));
        take(',');
      }
      return list;
    }
    const char quote = take('"') ? '"' : take('\'') ? '\'' : '\0';
    Node string{.kind = Kind::string};
    for (std::size_t i = 0; quote != '\0' && i < rest_.size() && rest_[i] != '\n'; ++i) {
      if (rest_[i] == quote) {
        rest_.remove_prefix(i + 1);
        return string;
      }
      const bool escaped = rest_[i] == '\\' && i + 1 < rest_.size();
      if (escaped) ++i;
      string.text += escaped && rest_[i] == 'n' ? '\n' : rest_[i];
    }
    return std::nullopt;
  }

  std::string_view rest_;
  std::string_view counted_;  // what was left when `line_` was last right
  std::size_t line_ = 1;
};

// A list within the pattern holds alternatives for one word.
Strings prefixes_of(const Node& pattern) {
  Strings prefixes(pattern.items.empty() ? 0 : 1);
  for (const auto& word : pattern.items) {
    const Strings choices = word.kind == Kind::list ? word.strings() : Strings{word.text};
    if (prefixes.size() * choices.size() > max_alternatives) return {};
    Strings longer;
    for (const auto& prefix : prefixes) {
      for (const auto& choice : choices)
        longer.push_back(prefix + (prefix.empty() ? "" : " ") + text::shell_quote(choice));
    }
    prefixes = std::move(longer);
  }
  return prefixes;
}

}  // namespace

RuleFile parse_rules(std::string_view content) {
  RuleFile file;
  for (Parser parser(content); !parser.done();) {
    const std::size_t line = parser.line();
    const auto call = parser.call();
    if (!call) {
      file.understood = false;
      parser.skip_line();
      continue;
    }
    const std::string decision = (*call)["decision"].present() ? (*call)["decision"].text : "allow";
    if (call->text == "network_rule") file.hosts.push_back({(*call)["host"].text, decision, line});
    if (call->text != "prefix_rule") continue;
    const Strings prefixes = prefixes_of((*call)["pattern"]);
    file.understood = file.understood && !prefixes.empty();
    for (const auto& prefix : prefixes) file.commands.push_back({prefix, decision, line});
  }
  return file;
}

std::string prefix_rule(std::string_view prefix, std::string_view decision) {
  Strings words = text::words(prefix);
  for (auto& word : words) word = string_literal(word);
  return fmt::format(R"(prefix_rule(pattern=[{}], decision="{}"))", text::join(words, ", "), decision);
}

}  // namespace sandcast::targets::codex
