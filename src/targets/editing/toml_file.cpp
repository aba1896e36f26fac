#include "targets/editing/toml_file.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace sandcast::targets {
namespace {

using Kind = Value::Kind;
constexpr std::string_view bare_key_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
// The parser recurses once for each part of a dotted key, without a limit of its own.
constexpr std::ptrdiff_t max_dots_in_line = 2000;
constexpr int max_toml_depth = 100;

Value value_of_node(const toml::node& node, const std::string& path, int depth = 0) {
  if (depth > max_toml_depth) {
    throw InputError(fmt::format("{}:{}", path, node.source().begin.line),
                     fmt::format("is nested more than {} deep", max_toml_depth), "Remove that part of the file.");
  }
  Value value{.kind = Kind::number, .origin = path};
  if (const auto* table = node.as_table()) {
    value.kind = Kind::table;
    for (const auto& [key, item] : *table) {
      value.items.push_back(value_of_node(item, path, depth + 1));
      value.items.back().key = key.str();
    }
  } else if (const auto* array = node.as_array()) {
    value.kind = Kind::list;
    for (const auto& item : *array) value.items.push_back(value_of_node(item, path, depth + 1));
  } else if (const auto* string = node.as_string()) {
    value.kind = Kind::string;
    value.text = string->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.kind = Kind::boolean;
    value.text = boolean->get() ? "true" : "false";
  } else if (const auto* integer = node.as_integer()) {
    value.text = std::to_string(integer->get());
  }
  return value;
}

struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A header, or a key with its value.
struct Statement {
  Strings key;            // in full, from the top of the file
  std::size_t scope = 0;  // how many of its parts come from the header or inline table around it
  bool is_header = false;
  bool is_inline = false;  // it lies in an inline table
  std::size_t start = 0;
  std::size_t value_begin = 0;
  std::size_t end = 0;
  std::vector<Span> items;  // of an array or inline table
};

// Finds the statements of text that is known to be valid, in order of their ends.
class TomlScanner {
 public:
  explicit TomlScanner(std::string_view content)
      : content_(content), at_(content.size() - text::without_bom(content).size()) {}

  std::vector<Statement> statements() {
    Strings section;
    while (next() != '\0') {
      if (peek() != '[') {
        pair(section, false);
        continue;
      }
      Statement header{.is_header = true, .start = at_};
      skip("[");
      header.key = section = key();
      skip("]");
      header.end = at_;
      found_.push_back(std::move(header));
    }
    return std::move(found_);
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
    const bool multiline = content_.substr(at_, 3) == std::string(3, quote);
    const std::string fence(multiline ? 3 : 1, quote);
    at_ += fence.size();
    while (peek() != '\0' && content_.substr(at_, fence.size()) != fence) at_ += quote == '"' && peek() == '\\' ? 2 : 1;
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
    Statement statement{.key = scope, .scope = scope.size(), .is_inline = is_inline, .start = at_};
    for (auto& part : key()) statement.key.push_back(std::move(part));
    skip(" \t=");
    statement.value_begin = at_;
    statement.items = value(statement.key);
    statement.end = at_;
    found_.push_back(std::move(statement));
  }

  // Returns where its items lie.
  std::vector<Span> value(const Strings& name) {
    std::vector<Span> items;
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
  std::vector<Statement> found_;
};

bool starts_with(const Strings& key, const Strings& prefix) {
  return key.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), key.begin());
}

Strings extended(Strings key, const std::string& part) {
  key.push_back(part);
  return key;
}

// The key from its part `from` on, as TOML.
std::string spelled(const Strings& key, std::size_t from) {
  Strings parts;
  for (std::size_t i = from; i < key.size(); ++i) {
    parts.push_back(!key[i].empty() && key[i].find_first_not_of(bare_key_letters) == npos ? key[i]
                                                                                          : string_literal(key[i]));
  }
  return text::join(parts, ".");
}

Strings assignments(const Strings& table, std::size_t from, const TomlFile::Pairs& pairs) {
  Strings lines;
  for (const auto& [name, value] : pairs) lines.push_back(spelled(extended(table, name), from) + " = " + value);
  return lines;
}

std::size_t line_start(std::string_view content, std::size_t offset) {
  return std::max(content.rfind('\n', offset) + 1, content.size() - text::without_bom(content).size());
}

std::size_t line_stop(std::string_view content, std::size_t offset) {
  return std::min(content.find_first_of("\r\n", offset), content.size());
}

std::string toml_indent_at(std::string_view content, std::size_t offset) {
  const std::size_t line = line_start(content, offset);
  return std::string(content.substr(line, content.find_first_not_of(" \t", line) - line));
}

// Adds items to an array or inline table, on the line of its last one.
void add_items(std::string& content, const Statement& statement, const Strings& items) {
  const bool empty = statement.items.empty();
  content.insert(empty ? statement.value_begin + 1 : statement.items.back().end,
                 (empty ? "" : ", ") + text::join(items, ", "));
}

const Statement* find_pair(const std::vector<Statement>& statements, const Strings& key) {
  const auto found = std::find_if(statements.begin(), statements.end(),
                                  [&](const Statement& one) { return !one.is_header && one.key == key; });
  return found == statements.end() ? nullptr : &*found;
}

}  // namespace

Value parse_toml(const std::string& path, std::string_view content) {
  std::size_t number = 0;
  for (const auto line : text::split(content, '\n')) {
    ++number;
    if (std::count(line.begin(), line.end(), '.') > max_dots_in_line) {
      throw InputError(fmt::format("{}:{}", path, number), fmt::format("has more than {} dots", max_dots_in_line),
                       "Split that line.");
    }
  }
  try {
    return value_of_node(toml::parse(content), path);
  } catch (const toml::parse_error& error) {
    // The rest of the parser's message quotes the text, which may hold a secret.
    const auto problem = error.description().substr(0, error.description().find(':'));
    throw InputError(fmt::format("{}:{}", path, error.source().begin.line),
                     fmt::format("is not valid TOML ({})", text::lower(problem)), "Mend that line.");
  }
}

TomlFile::TomlFile(std::string path, std::string content)
    : path_(std::move(path)), content_(std::move(content)), original_(parse_toml(path_, content_)) {}

const std::string& TomlFile::checked_content() const {
  try {
    parse_toml(path_, content_);
  } catch (const InputError&) {
    throw InputError(path_, "has a plain value or an array where a table belongs", "Correct the value, or remove it.");
  }
  return content_;
}

void TomlFile::set(const Strings& table, const Pairs& pairs) {
  if (pairs.empty()) return;
  std::map<std::string, std::string> wanted(pairs.begin(), pairs.end());
  const auto statements = TomlScanner(content_).statements();
  for (auto old = statements.rbegin(); old != statements.rend(); ++old) {
    if (old->is_header || old->key.size() != table.size() + 1 || !starts_with(old->key, table)) continue;
    const auto found = wanted.find(old->key.back());
    if (found == wanted.end()) continue;
    const auto written = std::string_view(content_).substr(old->value_begin, old->end - old->value_begin);
    const bool same = text::replace_all(written, "'", "\"") == found->second;
    if (!same) content_.replace(old->value_begin, written.size(), found->second);
    wanted.erase(found);
  }
  Pairs fresh;
  for (const auto& pair : pairs) {
    if (wanted.erase(pair.first) != 0) fresh.push_back(pair);
  }
  if (!fresh.empty()) insert(table, fresh);
}

void TomlFile::insert(const Strings& table, const Pairs& pairs) {
  const auto statements = TomlScanner(content_).statements();
  const std::string line_end(line_end_of(content_));
  const Statement* last = nullptr;
  for (const auto& statement : statements) {
    // Inner statements come first, so this is the innermost inline table.
    if (!statement.is_header && starts_with(table, statement.key) && content_[statement.value_begin] == '{') {
      add_items(content_, statement, assignments(table, statement.key.size(), pairs));
      return;
    }
    const bool belongs = statement.is_header ? statement.key == table
                                             : statement.scope <= table.size() && starts_with(statement.key, table);
    if (belongs && !statement.is_inline) last = &statement;
  }
  if (last != nullptr) {
    const std::string lead = line_end + toml_indent_at(content_, last->start);
    const Strings lines = assignments(table, last->is_header ? table.size() : last->scope, pairs);
    content_.insert(line_stop(content_, last->end), lead + text::join(lines, lead));
    return;
  }
  const std::string block = text::join(assignments(table, table.size(), pairs), line_end) + line_end;
  if (table.empty() && !statements.empty()) {
    // Above the first header and the comment that goes with it, but below a schema line.
    std::size_t at = line_start(content_, statements.front().start);
    while (at > line_start(content_, 0) && at > 1) {
      const std::size_t above = line_start(content_, at - 2);
      if (above == at || content_[above] != '#' || content_.compare(above, 2, "#:") == 0) break;
      at = above;
    }
    content_.insert(at, block + line_end);
    return;
  }
  if (!text::without_bom(content_).empty()) {
    if (!content_.ends_with('\n')) content_ += line_end;
    if (!content_.ends_with(line_end + line_end)) content_ += line_end;
  }
  content_ += (table.empty() ? "" : "[" + spelled(table, 0) + "]" + line_end) + block;
}

void TomlFile::add_strings(const Strings& table, const std::string& name, const Strings& strings) {
  const auto statements = TomlScanner(content_).statements();
  const Statement* old = find_pair(statements, extended(table, name));
  const std::string written = old == nullptr ? "[]" : content_.substr(old->value_begin, old->end - old->value_begin);
  if (!written.starts_with('[')) {
    throw InputError(path_, spelled(extended(table, name), 0) + " is not an array", "Correct the value, or remove it.");
  }
  const Strings listed = parse_toml(path_, "k=" + written)["k"].strings();
  Strings fresh;
  for (const auto& string : strings) {
    if (!text::is_one_of(string, listed)) text::add_once(fresh, string_literal(string));
  }
  if (fresh.empty()) return;
  if (old != nullptr) {
    add_items(content_, *old, fresh);
    return;
  }
  const std::string line_end(line_end_of(content_));
  insert(table, {{name, "[" + line_end + "  " + text::join(fresh, "," + line_end + "  ") + "," + line_end + "]"}});
}

void TomlFile::remove_strings(const Strings& key, const Strings& strings) {
  const auto statements = TomlScanner(content_).statements();
  const Statement* old = find_pair(statements, key);
  if (old == nullptr || content_[old->value_begin] != '[') return;
  for (auto item = old->items.rbegin(); item != old->items.rend(); ++item) {
    const Value value = parse_toml(path_, "k=" + content_.substr(item->begin, item->end - item->begin))["k"];
    if (value.kind != Kind::string || !text::is_one_of(value.text, strings)) continue;
    std::size_t after = content_.find_first_not_of(" \t\r\n", item->end);
    while (content_[after] == '#') after = content_.find_first_not_of(" \t\r\n", content_.find('\n', after));
    if (content_[after] == ',') content_.erase(after, 1);
    const std::size_t begin = content_.find_last_not_of(" \t", item->begin - 1) + 1;
    content_.erase(begin, item->end - begin);
    if (content_[begin - 1] == '\n' && line_stop(content_, begin) == begin)
      content_.erase(begin, content_.find('\n', begin) + 1 - begin);
  }
}

void TomlFile::remove(const Strings& key) {
  const auto statements = TomlScanner(content_).statements();
  const Statement* old = find_pair(statements, key);
  if (old == nullptr) return;
  std::size_t begin = old->start;
  std::size_t end = std::min(content_.find_first_not_of(" \t", old->end), content_.size());
  if (old->is_inline) {
    const std::size_t before = content_.find_last_not_of(" \t", begin - 1);
    if (content_[end] == ',') {
      end = content_.find_first_not_of(" \t", end + 1);
    } else if (content_[before] == ',') {
      begin = before;
      end = old->end;
    }
  } else if (content_[end] != '#') {  // a comment stays, on a line of its own
    begin = line_start(content_, begin);
    end = std::min(content_.find('\n', end), content_.size() - 1) + 1;
  }
  content_.erase(begin, end - begin);
}

}  // namespace sandcast::targets
