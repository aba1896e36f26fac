#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "document/parse.hpp"

namespace sandcast {
namespace {

using Kind = Node::Kind;
constexpr int max_json_depth = 100;

std::size_t line_ends_in(std::string_view text) {
  return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
}

void require_valid(const std::string& path, const std::string& content) {
  if (simdjson::dom::parser quick; quick.parse(content).error() == simdjson::SUCCESS) return;
  // Only this slower parser says where the fault is. It takes a NUL byte for the end of the text.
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
  throw InputError({path, 1 + line_ends_in(std::string_view(content).substr(0, offset))}, "is not valid JSON",
                   "Mend that line; JSON takes no comments and no trailing commas.");
}

// The differences may have wrapped round.
void move_by(Node& node, std::size_t bytes, std::size_t lines) {
  node.start += bytes;
  node.begin += bytes;
  node.end += bytes;
  node.line += lines;
  for (Node& item : node.items) move_by(item, bytes, lines);
}

// Finds where each value lies in text that is known to be valid.
class JsonScanner {
 public:
  JsonScanner(const std::string& path, std::string_view content, JsonEdit edit = {})
      : path_(path), content_(content), edit_(edit), at_(content.size() - text::without_bom(content).size()) {}

  // `old` is what stood here before the edit. Its items that the edit did not touch are taken over.
  Node value(int depth = 0, Node* old = nullptr) {
    if (depth > max_json_depth) {
      throw InputError({path_, line_}, fmt::format("is nested more than {} deep", max_json_depth),
                       "Remove that part of the file.");
    }
    Node found;
    const char first = next();
    found.start = found.begin = at_;
    found.line = line_;
    if (first == '{' || first == '[') {
      found.kind = first == '{' ? Kind::table : Kind::list;
      ++at_;
      found.items.reserve(old != nullptr ? old->items.size() + 1 : 0);
      while (next() != '}' && content_[at_] != ']') found.items.push_back(item(found.kind, depth, old));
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
    for (;; ++at_) {
      const char c = content_[at_];
      if (c > ' ' && c != ',' && c != ':') return c;
      line_ += c == '\n' ? 1 : 0;
    }
  }

  // The item of `parent` that started here before the edit, if any.
  Node* earlier_item(Node* parent) const {
    if (parent == nullptr || (at_ >= edit_.begin && at_ < edit_.new_end)) return nullptr;
    const std::size_t start = at_ < edit_.begin ? at_ : at_ - edit_.new_end + edit_.old_end;
    const auto found = std::partition_point(parent->items.begin(), parent->items.end(),
                                            [&](const Node& one) { return one.start < start; });
    return found != parent->items.end() && found->start == start ? &*found : nullptr;
  }

  Node item(Kind parent, int depth, Node* old_parent) {
    const std::size_t start = at_;
    const std::size_t line = line_;
    Node* old = earlier_item(old_parent);
    if (old != nullptr && (old->end <= edit_.begin || old->start >= edit_.old_end)) {
      Node kept = std::move(*old);
      if (kept.start != start || kept.line != line) move_by(kept, start - kept.start, line - kept.line);
      at_ = kept.end;
      line_ += kept.line_ends;
      return kept;
    }
    std::string key = parent == Kind::table ? string() : "";
    Node found = value(depth + 1, old);
    found.key = std::move(key);
    found.start = start;
    found.line = line;
    found.line_ends = line_ - line;
    return found;
  }

  std::string string() {
    const std::size_t begin = at_;
    at_ = content_.find('"', begin + 1) + 1;
    if (const auto plain = content_.substr(begin + 1, at_ - begin - 2); plain.find('\\') == npos)
      return std::string(plain);
    for (at_ = begin + 1; content_[at_] != '"';) at_ += content_[at_] == '\\' ? 2 : 1;
    return nlohmann::json::parse(std::string(content_.substr(begin, ++at_ - begin))).get<std::string>();
  }

  const std::string& path_;
  std::string_view content_;
  JsonEdit edit_;
  std::size_t at_;
  std::size_t line_ = 1;
};

}  // namespace

std::string as_strict_json(std::string_view content, JsonDialect dialect) {
  std::string json(content);
  std::size_t comma = npos;
  for (std::size_t at = 0; dialect != JsonDialect::strict && at < json.size(); ++at) {
    const std::string_view rest = content.substr(at);
    if (rest.starts_with("//") || (rest.starts_with("/*") && rest.find("*/", 2) != npos)) {
      const std::size_t length = rest[1] == '/' ? rest.find_first_of("\r\n") : rest.find("*/", 2) + 2;
      const std::size_t end = at + std::min(length, rest.size());
      for (; at < end; ++at) json[at] = json[at] == '\n' ? '\n' : ' ';
      --at;
    } else if (rest[0] == '"') {
      for (++at; at < json.size() && json[at] != '"';) at += json[at] == '\\' ? 2 : 1;
      comma = npos;
    } else if (rest.starts_with("/*")) {
      break;
    } else if (!text::contains(" \t\r\n", rest.substr(0, 1))) {
      if ((rest[0] == '}' || rest[0] == ']') && comma != npos) json[comma] = ' ';
      comma = rest[0] == ',' && dialect == JsonDialect::trailing_commas ? at : npos;
    }
  }
  return json;
}

Node parse_json(const std::string& path, std::string_view content, JsonDialect dialect) {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF"))
    throw InputError(path, "is saved as UTF-16", "Save it as UTF-8.");
  const std::string json = as_strict_json(content, dialect);
  require_valid(path, json);
  return JsonScanner(path, json).value();
}

Node parse_edited_json(const std::string& path, const std::string& content, Node before, JsonEdit edit) {
  require_valid(path, content);
  return JsonScanner(path, content, edit).value(0, &before);
}

}  // namespace sandcast
