#include <fmt/format.h>
#include <yaml.h>

#include <map>

#include "document/parse.hpp"

namespace sandcast {
namespace {

// An alias repeats a whole subtree, so a small file can stand for a huge tree.
constexpr std::size_t max_yaml_values = 100'000;
constexpr int max_yaml_depth = 64;

std::string_view text_of(const yaml_char_t* characters) {
  return characters == nullptr ? "" : reinterpret_cast<const char*>(characters);
}

// Builds the tree from libyaml's events, which unlike its loader lets the limits stop a file early.
class YamlReader {
 public:
  YamlReader(const std::string& path, std::string_view content) : path_(path) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(content.data()), content.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Node read() {
    Node root;
    while (next() != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      next();
      if (const Node document = value(0); document.kind == Node::Kind::table) root.merge(document);
    }
    return root;
  }

 private:
  struct Anchored {
    Node value;
    std::size_t weight = 0;
  };

  [[noreturn]] void fail(std::size_t line, std::string_view problem) const {
    throw InputError({path_, line + 1}, problem, "Mend that part of the file.");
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
  Node value(int depth) {
    const std::size_t weight_before = weight_;
    weigh(1, depth);
    Node found;
    found.line = event_.start_mark.line + 1;
    std::string anchor;
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto known = anchors_.find(std::string(text_of(event_.data.alias.anchor)));
      if (known == anchors_.end()) fail(event_.start_mark.line, "uses an alias that is not defined");
      weigh(known->second.weight, depth);
      return known->second.value;
    }
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = text_of(event_.data.scalar.anchor);
      found.kind = Node::Kind::string;
      found.text = text_of(event_.data.scalar.value);
      weigh(found.text.size() / 256, depth);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(event_.data.sequence_start.anchor);
      found.kind = Node::Kind::list;
      while (next() != YAML_SEQUENCE_END_EVENT) found.items.push_back(value(depth + 1));
    } else {
      anchor = text_of(event_.data.mapping_start.anchor);
      found.kind = Node::Kind::table;
      while (next() != YAML_MAPPING_END_EVENT) pair(found, depth + 1);
    }
    if (!anchor.empty()) anchors_[anchor] = {found, weight_ - weight_before};
    return found;
  }

  void pair(Node& table, int depth) {
    const Node key = value(depth);
    next();
    Node item = value(depth);
    if (key.text != "<<") {
      item.key = key.text;
      item.line = key.line;
      table.items.push_back(std::move(item));
      return;
    }
    // Merged keys go in front, since of a repeated key the last counts.
    for (const auto& merged : item.kind == Node::Kind::list ? item.items : std::vector{item}) {
      table.items.insert(table.items.begin(), merged.items.begin(), merged.items.end());
    }
  }

  const std::string& path_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};

  std::map<std::string, Anchored> anchors_;
  std::size_t weight_ = 0;
};

}  // namespace

Node parse_yaml(const std::string& path, std::string_view content) {
  return content.empty() ? Node() : YamlReader(path, content).read();
}

}  // namespace sandcast
