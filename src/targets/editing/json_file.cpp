#include "targets/editing/json_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"

namespace sandcast::targets {
namespace {

using Kind = Value::Kind;
constexpr std::string_view blanks = " \t\r\n";
constexpr int max_depth = 100;

std::string place_in(const std::string& path, std::string_view content, std::size_t offset) {
  const auto before = content.substr(0, offset);
  return fmt::format("{}:{}", path, 1 + std::count(before.begin(), before.end(), '\n'));
}

void require_valid(const std::string& path, const std::string& content) {
  // The parser takes a NUL byte for the end of the text.
  std::size_t offset = content.find('\0');
  if (offset == npos && nlohmann::json::accept(content)) return;
  try {
    const auto drop = [](int, nlohmann::json::parse_event_t, nlohmann::json&) { return false; };
    [[maybe_unused]] const auto nothing = nlohmann::json::parse(content, drop);
  } catch (const nlohmann::json::parse_error& error) {
    offset = error.byte - 1;
  } catch (const nlohmann::json::out_of_range&) {
    offset = 0;
  }
  // The parser's own message would quote the text, which may hold a secret.
  throw InputError(place_in(path, content, offset), "is not valid JSON",
                   "Mend that line; JSON takes no comments and no trailing commas.");
}

// Finds where each value lies in text that is known to be valid.
class JsonScanner {
 public:
  JsonScanner(const std::string& path, std::string_view content)
      : path_(path), content_(content), at_(content.size() - text::without_bom(content).size()) {}

  Value value(int depth = 0) {
    if (depth > max_depth) {
      throw InputError(place_in(path_, content_, at_), fmt::format("is nested more than {} deep", max_depth),
                       "Remove that part of the file.");
    }
    Value found;
    const char first = next();
    found.start = found.begin = at_;
    if (first == '{' || first == '[') {
      found.kind = first == '{' ? Kind::table : Kind::list;
      ++at_;
      while (next() != '}' && content_[at_] != ']') found.items.push_back(item(found.kind, depth));
      ++at_;
    } else if (first == '"') {
      found.kind = Kind::string;
      found.text = string();
    } else {
      at_ = std::min(content_.find_first_of(",]} \t\r\n", at_), content_.size());
      found.text = content_.substr(found.begin, at_ - found.begin);
      found.kind = first == 'n' ? Kind::null : first == 't' || first == 'f' ? Kind::boolean : Kind::number;
    }
    found.end = at_;
    return found;
  }

 private:
  char next() {
    at_ = content_.find_first_not_of(" \t\r\n,:", at_);
    return content_[at_];
  }

  Value item(Kind parent, int depth) {
    const std::size_t start = at_;
    std::string key = parent == Kind::table ? string() : "";
    Value found = value(depth + 1);
    found.key = std::move(key);
    found.start = start;
    return found;
  }

  std::string string() {
    const std::size_t begin = at_++;
    while (content_[at_] != '"') at_ += content_[at_] == '\\' ? 2 : 1;
    const auto token = content_.substr(begin, ++at_ - begin);
    if (token.find('\\') == npos) return std::string(token.substr(1, token.size() - 2));
    return nlohmann::json::parse(std::string(token)).get<std::string>();
  }

  const std::string& path_;
  std::string_view content_;
  std::size_t at_;
};

std::string_view blanks_before(std::string_view content, std::size_t offset) {
  const std::size_t begin = content.find_last_not_of(blanks, offset - 1) + 1;
  return content.substr(begin, offset - begin);
}

std::string_view indent_at(std::string_view content, std::size_t offset) {
  const std::size_t line = content.rfind('\n', offset) + 1;
  return content.substr(line, content.find_first_not_of(" \t", line) - line);
}

std::string_view parent_of(std::string_view key) {
  return key.substr(0, key.rfind('.') == npos ? 0 : key.rfind('.'));
}

}  // namespace

JsonFile::JsonFile(std::string path, std::string content, Comments comments)
    : path_(std::move(path)), content_(std::move(content)), comments_(comments) {
  if (content_.starts_with("\xFF\xFE") || content_.starts_with("\xFE\xFF"))
    throw InputError(path_, "is saved as UTF-16", "Save it as UTF-8.");
  if (const auto body = text::without_bom(content_); body.find_first_not_of(blanks) == npos) {
    content_ = content_.substr(0, content_.size() - body.size()).append("{}").append(line_end_of(body));
  }
  require_valid(path_, plain());
  root_ = JsonScanner(path_, plain()).value();
  if (root_.kind != Kind::table) throw InputError(place_of(root_), "is not a JSON object", "Put the settings in { }.");
}

std::string JsonFile::plain() const {
  std::string json = content_;
  for (std::size_t at = 0; comments_ == Comments::allowed && at < json.size(); ++at) {
    if (json[at] == '"') {
      for (++at; at < json.size() && json[at] != '"';) at += json[at] == '\\' ? 2U : 1U;
    } else if (json.compare(at, 2, "//") == 0) {
      for (; at < json.size() && json[at] != '\r' && json[at] != '\n'; ++at) json[at] = ' ';
    } else if (json.compare(at, 2, "/*") == 0) {
      const std::size_t close = json.find("*/", at + 2);
      if (close == npos) break;
      for (std::size_t inside = at; inside < close + 2; ++inside) json[inside] = json[inside] == '\n' ? '\n' : ' ';
    }
  }
  return json;
}

std::string JsonFile::place_of(const Value& value) const {
  return place_in(path_, content_, value.start);
}

void JsonFile::set(std::string_view key, std::string_view json) {
  if (const Value& old = root_.at(key); old.present()) {
    splice(old.begin, old.end, json);
  } else {
    insert(container(parent_of(key), Kind::table),
           {string_literal(key.substr(key.rfind('.') + 1)).append(": ").append(json)});
  }
}

void JsonFile::append(std::string_view key, const Strings& json) {
  if (!json.empty()) insert(container(key, Kind::list), json);
}

void JsonFile::add_strings(std::string_view key, const Strings& strings) {
  const Strings old = root_.at(key).strings();
  std::set<std::string_view> seen(old.begin(), old.end());
  Strings fresh;
  for (const auto& string : strings) {
    if (seen.insert(string).second) fresh.push_back(string_literal(string));
  }
  append(key, fresh);
}

void JsonFile::remove_items(std::string_view key, const Strings& texts) {
  if (texts.empty() || root_.at(key).kind != Kind::list) return;
  for (std::size_t index = root_.at(key).items.size(); index-- > 0;) {
    const Value& item = root_.at(key).items[index];
    if ((item.kind == Kind::string || item.kind == Kind::number) && text::is_one_of(item.text, texts)) {
      erase(root_.at(key), index);
    }
  }
}

void JsonFile::remove(std::string_view key) {
  while (root_.at(key).present()) {
    const Value& parent = parent_of(key).empty() ? root_ : root_.at(parent_of(key));
    erase(parent, static_cast<std::size_t>(&root_.at(key) - parent.items.data()));
  }
}

const Value& JsonFile::container(std::string_view key, Kind kind) {
  if (key.empty()) return root_;
  if (!root_.at(key).present()) set(key, kind == Kind::table ? "{}" : "[]");
  const Value& found = root_.at(key);
  if (found.kind != kind) {
    throw InputError(place_of(found), fmt::format("{} is not {}", key, kind == Kind::table ? "an object" : "a list"),
                     "Correct the value, or remove it.");
  }
  return found;
}

void JsonFile::insert(const Value& parent, const Strings& texts) {
  if (!parent.items.empty()) {
    const Value& last = parent.items.back();
    std::string separator = std::string(",").append(blanks_before(content_, last.start));
    if (separator == "," && parent.items.size() == 1) separator = ", ";
    // A comment beside the last item stays beside it.
    std::size_t end = last.end;
    if (comments_ == Comments::allowed && text::contains(separator, "\n")) {
      const auto stop = plain().find_first_not_of(" \t", end);
      if (content_[stop] == '\r' || content_[stop] == '\n') end = stop;
    }
    const std::string beside = content_.substr(last.end, end - last.end);
    const bool opens_comment = beside.rfind("/*") != npos && beside.find("*/", beside.rfind("/*")) == npos;
    splice(last.end, opens_comment ? last.end : end,
           "," + (opens_comment ? "" : beside) + separator.substr(1) + text::join(texts, separator));
    return;
  }
  if (content_.find_first_not_of(blanks, parent.begin + 1) != parent.end - 1) {  // it holds only a comment
    splice(parent.begin + 1, parent.begin + 1, text::join(texts, ", "));
    return;
  }
  const std::string_view lead = root_.items.empty() ? "\n  " : blanks_before(content_, root_.items.front().start);
  if (lead.find('\n') == npos) {
    splice(parent.begin + 1, parent.end - 1, text::join(texts, ", "));
    return;
  }
  const std::string outer = std::string(line_end_of(content_)).append(indent_at(content_, parent.begin));
  const std::string inner = outer + std::string(lead.substr(lead.rfind('\n') + 1));
  splice(parent.begin + 1, parent.end - 1, inner + text::join(texts, "," + inner) + outer);
}

void JsonFile::erase(const Value& parent, std::size_t index) {
  if (parent.items.size() == 1) {
    splice(parent.begin + 1, parent.end - 1, "");
  } else if (index == 0) {
    splice(parent.items[0].start, parent.items[1].start, "");
  } else {
    splice(parent.items[index - 1].end, parent.items[index].end, "");
  }
}

void JsonFile::splice(std::size_t begin, std::size_t end, std::string_view replacement) {
  content_.replace(begin, end - begin, replacement);
  root_ = JsonScanner(path_, plain()).value();
}

}  // namespace sandcast::targets
