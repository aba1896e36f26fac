// JSON, TOML and YAML project files as one plain tree, so that only one source file meets the three libraries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::infer {

struct Node {
  std::string key;   // empty for an item of a list
  std::string text;  // of a scalar
  std::vector<Node> children;

  bool empty() const { return text.empty() && children.empty(); }
  const Node* find(std::string_view name) const;
  // An empty node when there is no such key.
  const Node& operator[](std::string_view name) const;
  // A scalar's text, or that of each scalar in a list.
  Strings texts() const;
};

// Each gives an empty node for text that does not parse.
Node parse_json(std::string_view text);
Node parse_toml(std::string_view text);
Node parse_yaml(std::string_view text);

}  // namespace sandcast::infer
