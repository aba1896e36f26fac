#include "targets/editing/toml_file.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "document/toml_statements.hpp"

namespace sandcast::targets {
namespace {

constexpr std::string_view bare_key_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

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
void add_items(std::string& content, const TomlStatement& statement, const Strings& items) {
  const bool empty = statement.items.empty();
  content.insert(empty ? statement.value_begin + 1 : statement.items.back().end,
                 (empty ? "" : ", ") + text::join(items, ", "));
}

const TomlStatement* find_pair(const std::vector<TomlStatement>& statements, const Strings& key) {
  const auto found = std::find_if(statements.begin(), statements.end(),
                                  [&](const TomlStatement& one) { return !one.is_header && one.key == key; });
  return found == statements.end() ? nullptr : &*found;
}

}  // namespace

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
  const auto statements = toml_statements(content_);
  bool has_changed = false;
  for (auto old = statements.rbegin(); old != statements.rend(); ++old) {
    if (old->is_header || old->key.size() != table.size() + 1 || !starts_with(old->key, table)) continue;
    const auto found = wanted.find(old->key.back());
    if (found == wanted.end()) continue;
    const auto written = std::string_view(content_).substr(old->value_begin, old->end - old->value_begin);
    const bool same = text::replace_all(written, "'", "\"") == found->second;
    if (!same) content_.replace(old->value_begin, written.size(), found->second);
    has_changed = has_changed || !same;
    wanted.erase(found);
  }
  Pairs fresh;
  for (const auto& pair : pairs) {
    if (wanted.erase(pair.first) != 0) fresh.push_back(pair);
  }
  if (fresh.empty()) return;
  if (has_changed) return insert(table, fresh, toml_statements(content_));
  insert(table, fresh, statements);
}

void TomlFile::insert(const Strings& table, const Pairs& pairs, const std::vector<TomlStatement>& statements) {
  const std::string line_end(line_end_of(content_));
  const TomlStatement* last = nullptr;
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
  Strings lines = assignments(table, table.size(), pairs);
  if (!table.empty()) lines.insert(lines.begin(), "[" + spelled(table, 0) + "]");
  append_tables(lines);
}

void TomlFile::append_tables(const Strings& lines) {
  const std::string line_end(line_end_of(content_));
  if (!text::without_bom(content_).empty()) {
    if (!content_.ends_with('\n')) content_ += line_end;
    if (!content_.ends_with(line_end + line_end)) content_ += line_end;
  }
  content_ += text::join(lines, line_end) + line_end;
}

void TomlFile::add_strings(const Strings& table, const std::string& name, const Strings& strings) {
  const auto statements = toml_statements(content_);
  const TomlStatement* old = find_pair(statements, extended(table, name));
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
  insert(table, {{name, "[" + line_end + "  " + text::join(fresh, "," + line_end + "  ") + "," + line_end + "]"}},
         statements);
}

void TomlFile::remove_strings(const Strings& key, const Strings& strings) {
  const auto statements = toml_statements(content_);
  const TomlStatement* old = find_pair(statements, key);
  if (old == nullptr || content_[old->value_begin] != '[') return;
  for (auto item = old->items.rbegin(); item != old->items.rend(); ++item) {
    const Node value = parse_toml(path_, "k=" + content_.substr(item->begin, item->end - item->begin))["k"];
    if (value.kind != Node::Kind::string || !text::is_one_of(value.text, strings)) continue;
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
  const auto statements = toml_statements(content_);
  const TomlStatement* old = find_pair(statements, key);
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

void TomlFile::remove_if_empty(const Strings& table) {
  const auto statements = toml_statements(content_);
  const auto is_inside = [&](const TomlStatement& one) { return one.key != table && starts_with(one.key, table); };
  if (std::any_of(statements.begin(), statements.end(), is_inside)) return;
  const auto header = std::find_if(statements.begin(), statements.end(),
                                   [&](const TomlStatement& one) { return one.is_header && one.key == table; });
  if (header == statements.end()) return remove(table);
  const std::size_t stop = line_stop(content_, header->end);
  if (text::contains(std::string_view(content_).substr(header->end, stop - header->end), "#")) {
    content_.erase(header->start, content_.find('#', header->end) - header->start);
    return;
  }
  // The blank line that set it off goes with it.
  const std::string line_end(line_end_of(content_));
  std::size_t begin = line_start(content_, header->start);
  if (std::string_view(content_).substr(0, begin).ends_with(line_end + line_end)) begin -= line_end.size();
  content_.erase(begin, std::min(content_.find('\n', stop), content_.size() - 1) + 1 - begin);
}

}  // namespace sandcast::targets
