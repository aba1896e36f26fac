#include "audit/document.hpp"

#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <map>

#include "targets/editing/json_file.hpp"
#include "targets/editing/toml_file.hpp"

namespace sandcast::audit {
namespace {

// An alias repeats a whole subtree, so a small file can stand for a huge tree.
constexpr std::size_t max_yaml_values = 100'000;
constexpr int max_yaml_depth = 64;

std::size_t line_at(std::string_view content, std::size_t offset) {
  const auto before = content.substr(0, offset);
  return 1 + static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'));
}

// Blanks out comments and trailing commas, so that every other byte keeps its place.
std::string strict_json(std::string json) {
  std::size_t comma = npos;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const std::string_view rest = std::string_view(json).substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      const std::size_t length = rest[1] == '/' ? rest.find('\n') : std::min(rest.find("*/", 2), rest.size()) + 2;
      const std::size_t end = at + std::min(length, rest.size());
      for (; at < end; ++at) json[at] = json[at] == '\n' ? '\n' : ' ';
      --at;
    } else if (rest[0] == '"') {
      for (++at; at < json.size() && json[at] != '"';) at += json[at] == '\\' ? 2 : 1;
      comma = npos;
    } else if (!text::contains(" \t\n", rest.substr(0, 1))) {
      if ((rest[0] == '}' || rest[0] == ']') && comma != npos) json[comma] = ' ';
      comma = rest[0] == ',' ? at : npos;
    }
  }
  return json;
}

std::string_view text_of(const yaml_char_t* characters) {
  return characters == nullptr ? "" : reinterpret_cast<const char*>(characters);
}

// Builds the tree from libyaml's events, which unlike its loader lets the limits stop a file early.
class YamlReader {
 public:
  YamlReader(const std::string& path, const std::string& content) : path_(path) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(content.data()), content.size());
    line_starts_.push_back(0);
    for (auto at = content.find('\n'); at != npos; at = content.find('\n', at + 1)) line_starts_.push_back(at + 1);
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  // Later documents in the file override earlier ones, as they do for Compose.
  Value read() {
    Value root;
    while (next() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      next();
      if (const Value document = value(0); document.kind == Value::Kind::table) root.merge(document);
    }
    return root;
  }

 private:
  struct Anchored {
    Value value;
    std::size_t weight = 0;
  };

  [[noreturn]] void fail(std::size_t line, std::string_view problem) const {
    throw InputError(fmt::format("{}:{}", path_, line + 1), problem, "Mend that part of the file.");
  }

  yaml_event_type_t next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) {
      fail(parser_.problem_mark.line, fmt::format("is not valid YAML ({})", parser_.problem ? parser_.problem : "?"));
    }
    return event_.type;
  }

  void weigh(std::size_t weight, int depth) {
    weight_ += weight;
    if (weight_ > max_yaml_values || depth > max_yaml_depth) {
      fail(event_.start_mark.line,
           fmt::format("has more than {} values or {} levels", max_yaml_values, max_yaml_depth));
    }
  }

  // The value that starts at the current event.
  Value value(int depth) {
    const std::size_t weight_before = weight_;
    weigh(1, depth);
    Value found;
    found.start = line_starts_[std::min(event_.start_mark.line, line_starts_.size() - 1)];
    std::string anchor;
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto known = anchors_.find(std::string(text_of(event_.data.alias.anchor)));
      if (known == anchors_.end()) fail(event_.start_mark.line, "uses an alias that is not defined");
      weigh(known->second.weight, depth);
      return known->second.value;
    }
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = text_of(event_.data.scalar.anchor);
      found.kind = Value::Kind::string;
      found.text = text_of(event_.data.scalar.value);
      weigh(found.text.size() / 256, depth);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(event_.data.sequence_start.anchor);
      found.kind = Value::Kind::list;
      while (next() != YAML_SEQUENCE_END_EVENT) found.items.push_back(value(depth + 1));
    } else {
      anchor = text_of(event_.data.mapping_start.anchor);
      found.kind = Value::Kind::table;
      while (next() != YAML_MAPPING_END_EVENT) pair(found, depth + 1);
    }
    if (!anchor.empty()) anchors_[anchor] = {found, weight_ - weight_before};
    return found;
  }

  void pair(Value& table, int depth) {
    const Value key = value(depth);
    next();
    Value item = value(depth);
    if (key.text != "<<") {
      item.key = key.text;
      item.start = key.start;
      table.items.push_back(std::move(item));
      return;
    }
    // Merged keys go in front, since of a repeated key the last counts.
    for (const auto& merged : item.kind == Value::Kind::list ? item.items : std::vector{item}) {
      table.items.insert(table.items.begin(), merged.items.begin(), merged.items.end());
    }
  }

  const std::string& path_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::vector<std::size_t> line_starts_;
  std::map<std::string, Anchored> anchors_;
  std::size_t weight_ = 0;
};

}  // namespace

Evidence Document::about(const Value& value, std::string text) const {
  if (!value.present()) return {std::move(text), path};
  if (!path.ends_with(".toml")) return {std::move(text), path, line_at(content, value.start)};
  return {std::move(text), path, line_with(content, value.key.empty() ? value.text : value.key)};
}

std::optional<Document> load_document(const Disk& disk, const std::string& path) {
  const auto bytes = disk.read_config(path);
  if (!bytes) return std::nullopt;
  Document document{.path = path, .content = text::clean(*bytes)};
  if (path.ends_with(".toml")) {
    document.root = targets::parse_toml(path, document.content);
  } else if (path.ends_with(".yml") || path.ends_with(".yaml")) {
    document.root = YamlReader(path, document.content).read();
  } else {
    document.root = targets::JsonFile(path, strict_json(document.content)).root();
  }
  return document;
}

std::optional<Document> load_document(const Disk& disk, const std::string& path, Findings& findings) {
  try {
    return load_document(disk, path);
  } catch (const InputError& error) {
    findings.add(Code::unreadable_file, evidence_from(error));
    return std::nullopt;
  }
}

Evidence evidence_from(const InputError& error) {
  const std::string_view message = text::split(error.what(), '\n').at(0);
  const auto end = message.find(": ");
  if (!message.starts_with('/') || end == npos) return {std::string(message)};
  const auto place = message.substr(0, end);
  const auto line = text::to_integer(place.substr(place.rfind(':') + 1));
  return {std::string(message.substr(end + 2)), std::string(line ? place.substr(0, place.rfind(':')) : place),
          static_cast<std::size_t>(line.value_or(0))};
}

std::size_t line_with(std::string_view content, std::string_view part) {
  if (part.empty()) return 0;
  for (const auto& spelling : {targets::string_literal(part), fmt::format("'{}'", part), std::string(part)}) {
    if (const auto at = content.find(spelling); at != npos) return line_at(content, at);
  }
  return 0;
}

}  // namespace sandcast::audit
