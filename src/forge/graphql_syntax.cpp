#include "forge/graphql_syntax.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "document/parse.hpp"
#include "forge/reading.hpp"

namespace sandcast::forge::graphql {
namespace {

constexpr int max_depth = 48;
constexpr std::size_t max_tokens = 50'000;
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

[[noreturn]] void fail(const std::string& problem) {
  throw Unrecognised("its GraphQL " + problem);
}

// Loses the common indentation, and blank lines at both ends.
std::string block_string(std::string_view raw) {
  const std::string content = text::replace_all(raw, R"(\""")", R"(""")");
  const auto lines = text::lines(content);
  std::size_t indent = npos;
  for (std::size_t i = 1; i < lines.size(); ++i) indent = std::min(indent, lines[i].find_first_not_of(" \t"));
  Strings kept;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!kept.empty() || !text::trim(lines[i]).empty())
      kept.emplace_back(lines[i].substr(i == 0 ? 0 : std::min(indent, lines[i].size())));
  }
  while (!kept.empty() && text::trim(kept.back()).empty()) kept.pop_back();
  return text::join(kept, "\n");
}

std::string take_string(std::string_view& rest) {
  const std::string_view quote = rest.substr(0, rest.starts_with(R"(""")") ? 3 : 1);
  const bool is_block = quote.size() > 1;
  std::size_t end = quote.size();
  while (end < rest.size() && !rest.substr(end).starts_with(quote)) {
    end += rest[end] != '\\' ? 1 : !is_block ? 2 : rest.substr(end + 1).starts_with(quote) ? 4 : 1;
  }
  if (end >= rest.size()) fail("has a string that does not end");
  const std::string_view raw = rest.substr(quote.size(), end - quote.size());
  rest.remove_prefix(end + quote.size());
  if (is_block) return block_string(raw);
  try {
    return parse_json("", '"' + text::replace_all(text::replace_all(raw, "\n", "\\n"), "\t", "\\t") + '"').text;
  } catch (const InputError&) {
    fail("has a malformed string");
  }
}

Token take_token(std::string_view& rest) {
  const auto take = [&](std::size_t count) {
    std::string taken(rest.substr(0, count));
    rest.remove_prefix(taken.size());
    return taken;
  };
  if (rest[0] == '"') return {Token::Kind::string, take_string(rest)};
  if (rest.starts_with("...")) return {Token::Kind::sign, take(3)};
  if (text::contains("!():=@[]{}", rest.substr(0, 1))) return {Token::Kind::sign, take(1)};
  if (text::contains("-0123456789", rest.substr(0, 1))) {
    const std::string number = take(rest.find_first_not_of("+-.eE0123456789"));
    if (parse_if_valid(".json", number).kind != Node::Kind::number) fail("has a malformed number");
    return {Token::Kind::number, number};
  }
  const bool is_variable = rest[0] == '$';
  if (is_variable) rest.remove_prefix(1);
  const std::string name = take(rest.find_first_not_of(name_letters));
  if (name.empty() || name[0] <= '9') fail("has a character that does not belong");
  return {is_variable ? Token::Kind::variable : Token::Kind::name, name};
}

std::vector<Token> tokens_of(std::string_view rest) {
  std::vector<Token> tokens;
  while (!rest.empty()) {
    if (text::contains(" \t\r\n,", rest.substr(0, 1))) {
      rest.remove_prefix(1);
    } else if (rest[0] == '#') {
      rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    } else {
      tokens.push_back(take_token(rest));
    }
    if (tokens.size() > max_tokens) fail("has more than 50,000 words");
  }
  return tokens;
}

class Parser {
 public:
  explicit Parser(const std::vector<Token>& tokens) : tokens_(tokens) {}

  bool is_done() const { return at_ == tokens_.size(); }

  Definition definition() {
    Definition read{.kind = "query", .first_token = at_};
    if (!sees("{")) {
      read.kind = take(Token::Kind::name);
      if (!text::is_one_of(read.kind, {"query", "mutation", "subscription", "fragment"}))
        fail("defines a " + read.kind);
      if (next().kind == Token::Kind::name) read.name = take(Token::Kind::name);
      if (read.kind == "fragment") {
        if (take(Token::Kind::name) != "on") fail("has a fragment on no type");
        take(Token::Kind::name);
      } else if (accept("(")) {
        read.defaults = variables();
      }
      directives();
    }
    read.below = selections(0);
    read.end_token = at_;
    return read;
  }

 private:
  const Token& next() const {
    if (is_done()) fail("ends early");
    return tokens_[at_];
  }
  bool sees(std::string_view sign) const { return next().kind == Token::Kind::sign && next().text == sign; }
  bool accept(std::string_view sign) {
    const bool is_there = sees(sign);
    at_ += is_there ? 1 : 0;
    return is_there;
  }
  [[noreturn]] void fail_here() const { fail("cannot be read at '" + next().text.substr(0, 40) + "'"); }
  void expect(std::string_view sign) {
    if (!accept(sign)) fail_here();
  }
  const std::string& take(Token::Kind kind) {
    if (next().kind != kind) fail_here();
    return tokens_[at_++].text;
  }
  static int deeper(int depth) {
    if (depth >= max_depth) fail("is nested more than 48 deep");
    return depth + 1;
  }

  void type(int depth) {
    if (accept("[")) {
      type(deeper(depth));
      expect("]");
    } else {
      take(Token::Kind::name);
    }
    accept("!");
  }

  std::vector<Value> variables() {
    std::vector<Value> defaults;
    std::set<std::string_view> names;
    while (!accept(")")) {
      const std::string& name = take(Token::Kind::variable);
      if (!names.insert(name).second) fail("defines $" + name + " twice");
      expect(":");
      type(0);
      if (accept("=")) defaults.emplace_back(value(0)).name = name;
      directives();
    }
    return defaults;
  }

  Value value(int depth) {
    if (accept("{")) return {.kind = Value::Kind::object, .items = members("}", deeper(depth))};
    if (!accept("[")) {
      if (next().kind == Token::Kind::sign) fail_here();
      return {.token = at_++};
    }
    Value list{Value::Kind::list};
    while (!accept("]")) list.items.push_back(value(deeper(depth)));
    return list;
  }

  std::vector<Value> members(std::string_view closing, int depth) {
    std::vector<Value> read;
    std::set<std::string_view> names;
    while (!accept(closing)) {
      const std::string& name = take(Token::Kind::name);
      if (!names.insert(name).second) fail("gives " + name + " twice");
      expect(":");
      read.emplace_back(value(depth)).name = name;
    }
    return read;
  }

  // They can only leave a field out, so every field is judged as if it had none.
  void directives() {
    while (accept("@")) {
      if (!text::is_one_of(take(Token::Kind::name), {"include", "skip"})) fail("has an unknown directive");
      if (accept("(")) members(")", 0);
    }
  }

  Selection selection(int depth) {
    Selection read;
    if (accept("...")) {
      const std::string word = next().kind == Token::Kind::name ? take(Token::Kind::name) : "";
      if (word == "on") take(Token::Kind::name);
      read = word.empty() || word == "on" ? Selection{Selection::Kind::inline_fragment}
                                          : Selection{Selection::Kind::spread, word};
    } else {
      read.name = take(Token::Kind::name);
      if (accept(":")) read.alias = std::exchange(read.name, take(Token::Kind::name));
      if (accept("(")) read.arguments = members(")", 0);
    }
    directives();
    if (read.kind == Selection::Kind::inline_fragment || (read.kind == Selection::Kind::field && sees("{")))
      read.below = selections(depth);
    return read;
  }

  std::vector<Selection> selections(int depth) {
    expect("{");
    std::vector<Selection> read{selection(deeper(depth))};
    while (!accept("}")) read.push_back(selection(depth + 1));
    return read;
  }

  const std::vector<Token>& tokens_;
  std::size_t at_ = 0;
};

}  // namespace

Document parse(std::string_view source) {
  Document document{tokens_of(source)};
  for (Parser parser(document.tokens); !parser.is_done();) document.definitions.push_back(parser.definition());
  return document;
}

std::string Document::text_of(const Definition& definition) const {
  std::string text;
  for (std::size_t at = definition.first_token; at < definition.end_token; ++at) {
    const auto& [kind, word] = tokens[at];
    const bool follows_word = at > definition.first_token && tokens[at - 1].kind != Token::Kind::sign;
    if (follows_word && (kind != Token::Kind::sign || word == "...")) text += ' ';
    text += kind == Token::Kind::string ? string_literal(word) : kind == Token::Kind::variable ? "$" + word : word;
  }
  return text;
}

}  // namespace sandcast::forge::graphql
