#include "document/toml_statements.hpp"

#include <algorithm>

#include "document/parse.hpp"

namespace sandcast {
namespace {

class TomlScanner {
 public:
  explicit TomlScanner(std::string_view content)
      : content_(content), at_(content.size() - text::without_bom(content).size()) {}

  std::vector<TomlStatement> statements() {
    Strings section;
    while (next() != '\0') {
      if (peek() != '[') {
        pair(section, false);
        continue;
      }
      TomlStatement header{.is_header = true, .start = at_};
      skip("[");
      header.key = section = key();
      skip("]");
      header.end = at_;
      found_.push_back(std::move(header));
    }
    return std::move(found_);
  }

  std::map<std::size_t, std::string> comments() {
    std::map<std::size_t, std::string> found;
    std::size_t line = 1;
    while (peek() != '\0') {
      const std::size_t from = at_;
      skip_to("\"'#");
      const std::size_t mark = at_;
      if (peek() == '#') skip_to("\n");
      if (peek() == '"' || peek() == '\'') string();
      line += text::split(content_.substr(from, at_ - from), '\n').size() - 1;
      if (content_.substr(mark).starts_with('#')) found[line] = content_.substr(mark + 1, at_ - mark - 1);
    }
    return found;
  }

 private:
  char peek() const { return at_ < content_.size() ? content_[at_] : '\0'; }
  void skip(std::string_view letters) { at_ = std::min(content_.find_first_not_of(letters, at_), content_.size()); }
  void skip_to(std::string_view letters) { at_ = std::min(content_.find_first_of(letters, at_), content_.size()); }

  char next() {
    for (skip(" \t\r\n,"); peek() == '#'; skip(" \t\r\n,")) skip_to("\n");
    return peek();
  }

  std::string_view string() {
    const std::size_t begin = at_;
    const char quote = peek();
    const bool multiline = content_.substr(at_).starts_with(quote == '"' ? R"(""")" : "'''");
    const std::string_view fence = content_.substr(at_, multiline ? 3 : 1);
    at_ += fence.size();
    while (peek() != '\0' && (peek() != quote || content_.substr(at_, fence.size()) != fence))
      at_ += quote == '"' && peek() == '\\' ? 2 : 1;
    at_ += fence.size();
    while (multiline && peek() == quote) ++at_;
    return content_.substr(begin, at_ - begin);
  }

  std::string key_part() {
    if (peek() != '"' && peek() != '\'') {
      const std::size_t begin = at_;
      skip_to(" \t.=]");
      return std::string(content_.substr(begin, at_ - begin));
    }
    const auto token = string();
    if (token.find('\\') == npos) return std::string(token.substr(1, token.size() - 2));
    return parse_toml("", "k=" + std::string(token))["k"].text;
  }

  Strings key() {
    Strings parts;
    do {
      skip(" \t.");
      parts.push_back(key_part());
      skip(" \t");
    } while (peek() == '.');
    return parts;
  }

  void pair(const Strings& scope, bool is_inline) {
    TomlStatement statement{.key = scope, .scope = scope.size(), .is_inline = is_inline, .start = at_};
    for (auto& part : key()) statement.key.push_back(std::move(part));
    skip(" \t=");
    statement.value_begin = at_;
    statement.items = value(statement.key);
    statement.end = at_;
    found_.push_back(std::move(statement));
  }

  // Returns where its items lie.
  std::vector<TomlSpan> value(const Strings& name) {
    std::vector<TomlSpan> items;
    if (peek() == '{' || peek() == '[') {
      const char close = peek() == '{' ? '}' : ']';
      const std::size_t known = found_.size();
      for (++at_; next() != close && peek() != '\0'; items.back().end = at_) {
        items.push_back({at_});
        if (close == '}') {
          pair(name, true);
        } else {
          value({});
        }
      }
      ++at_;
      if (close == ']') found_.resize(known);  // keys within an array have no address
    } else if (peek() == '"' || peek() == '\'') {
      string();
    } else {
      ++at_;
      skip_to(",]}#\r\n");
      at_ = content_.find_last_not_of(" \t", at_ - 1) + 1;
    }
    return items;
  }

  std::string_view content_;
  std::size_t at_;
  std::vector<TomlStatement> found_;
};

}  // namespace

std::vector<TomlStatement> toml_statements(std::string_view content) {
  return TomlScanner(content).statements();
}

std::map<std::size_t, std::string> toml_comments(std::string_view content) {
  return TomlScanner(content).comments();
}

}  // namespace sandcast
