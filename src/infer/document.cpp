#include "infer/document.hpp"

#include <toml++/toml.h>
#include <yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace sandcast::infer {
namespace {

// Nothing of interest lies deeper, and it bounds the recursion.
constexpr int max_document_depth = 12;

Node from_json(const nlohmann::json& value, int depth) {
  Node node;
  if (value.is_string()) node.text = value.get<std::string>();
  if (value.is_boolean()) node.text = value.get<bool>() ? "true" : "false";
  if (!value.is_structured() || depth > max_document_depth) return node;
  for (auto item = value.begin(); item != value.end(); ++item) {
    node.children.push_back(from_json(*item, depth + 1));
    if (value.is_object()) node.children.back().key = item.key();
  }
  return node;
}

Node from_toml(const toml::node& value, int depth) {
  Node node{.text = value.value_or(std::string())};
  if (const auto* flag = value.as_boolean()) node.text = flag->get() ? "true" : "false";
  if (const auto* number = value.as_integer()) node.text = std::to_string(number->get());
  if (depth > max_document_depth) return node;
  if (const auto* list = value.as_array()) {
    for (const toml::node& item : *list) node.children.push_back(from_toml(item, depth + 1));
  } else if (const auto* table = value.as_table()) {
    for (const auto& [key, item] : *table) {
      node.children.push_back(from_toml(item, depth + 1));
      node.children.back().key = key.str();
    }
  }
  return node;
}

// Builds the tree from events. An alias is left empty, since following them can multiply a file's size.
class YamlReader {
 public:
  explicit YamlReader(std::string_view text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() { yaml_parser_delete(&parser_); }

  Node document() {
    Node root;
    return read(root, 0) && !failed_ ? root : Node();
  }

 private:
  // False at the end of a list, map or document.
  bool read(Node& node, int depth) {
    yaml_event_t event;
    failed_ = failed_ || depth > 2 * max_document_depth || yaml_parser_parse(&parser_, &event) == 0;
    if (failed_) return false;
    const yaml_event_type_t type = event.type;
    if (type == YAML_SCALAR_EVENT) {
      node.text.assign(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length);
    }
    yaml_event_delete(&event);
    if (type == YAML_STREAM_START_EVENT || type == YAML_DOCUMENT_START_EVENT) return read(node, depth);
    if (type != YAML_SEQUENCE_START_EVENT && type != YAML_MAPPING_START_EVENT) {
      return type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT;
    }
    for (;;) {
      Node key;
      Node child;
      if ((type == YAML_MAPPING_START_EVENT && !read(key, depth + 1)) || !read(child, depth + 1)) return true;
      child.key = std::move(key.text);
      node.children.push_back(std::move(child));
    }
  }

  yaml_parser_t parser_{};
  bool failed_ = false;
};

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found =
      std::find_if(children.begin(), children.end(), [&](const Node& child) { return child.key == name; });
  return found == children.end() ? nullptr : &*found;
}

const Node& Node::operator[](std::string_view name) const {
  static const Node missing;
  const Node* found = find(name);
  return found != nullptr ? *found : missing;
}

Strings Node::texts() const {
  Strings found;
  if (!text.empty()) found.push_back(text);
  for (const Node& child : children) {
    if (child.key.empty() && !child.text.empty()) found.push_back(child.text);
  }
  return found;
}

Node parse_json(std::string_view text) {
  return from_json(nlohmann::json::parse(text, nullptr, false, true), 0);
}

Node parse_toml(std::string_view text) {
  try {
    return from_toml(toml::parse(text), 0);
  } catch (const toml::parse_error&) {
    return {};
  }
}

Node parse_yaml(std::string_view text) {
  return text.empty() ? Node() : YamlReader(text).document();
}

}  // namespace sandcast::infer
