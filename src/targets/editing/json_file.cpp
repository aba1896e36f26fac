#include "targets/editing/json_file.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"

namespace sandcast::targets {
namespace {

using Kind = Node::Kind;
constexpr std::string_view blanks = " \t\r\n";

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

JsonFile::JsonFile(std::string path, std::string content, JsonDialect dialect)
    : path_(std::move(path)), content_(std::move(content)), dialect_(dialect) {
  if (const auto body = text::without_bom(content_); body.find_first_not_of(blanks) == npos) {
    content_ = content_.substr(0, content_.size() - body.size()).append("{}").append(line_end_of(body));
  }
  root_ = parse_json(path_, content_, dialect_);
  if (root_.kind != Kind::table) throw InputError(place_of(root_), "is not a JSON object", "Put the settings in { }.");
}

void JsonFile::set(std::string_view key, std::string_view json) {
  if (const Node& old = root_.at(key); old.present()) {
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
    const Node& item = root_.at(key).items[index];
    if ((item.kind == Kind::string || item.kind == Kind::number) && text::is_one_of(item.text, texts)) {
      erase(root_.at(key), index);
    }
  }
}

void JsonFile::remove(std::string_view key) {
  while (root_.at(key).present()) {
    const Node& parent = parent_of(key).empty() ? root_ : root_.at(parent_of(key));
    erase(parent, static_cast<std::size_t>(&root_.at(key) - parent.items.data()));
  }
}

const Node& JsonFile::container(std::string_view key, Kind kind) {
  if (key.empty()) return root_;
  if (!root_.at(key).present()) set(key, kind == Kind::table ? "{}" : "[]");
  const Node& found = root_.at(key);
  if (found.kind != kind) {
    throw InputError(place_of(found), fmt::format("{} is not {}", key, kind == Kind::table ? "an object" : "a list"),
                     "Correct the value, or remove it.");
  }
  return found;
}

void JsonFile::insert(const Node& parent, const Strings& texts) {
  if (!parent.items.empty()) {
    const Node& last = parent.items.back();
    std::string separator = std::string(",").append(blanks_before(content_, last.start));
    if (separator == "," && parent.items.size() == 1) separator = ", ";
    // A comment beside the last item stays beside it.
    std::size_t end = last.end;
    if (dialect_ != JsonDialect::strict && text::contains(separator, "\n")) {
      const auto stop = as_strict_json(content_, dialect_).find_first_not_of(" \t", end);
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

void JsonFile::erase(const Node& parent, std::size_t index) {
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
  root_ = dialect_ == JsonDialect::strict
              ? parse_edited_json(path_, content_, std::move(root_), {begin, end, begin + replacement.size()})
              : parse_json(path_, content_, dialect_);
}

}  // namespace sandcast::targets
