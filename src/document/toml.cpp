#include "document/parse.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

namespace sandcast {
namespace {

// The parser recurses once for each part of a dotted key, without a limit of its own.
constexpr std::ptrdiff_t max_dots_in_line = 2000;
constexpr int max_toml_depth = 100;

Node value_of_node(const toml::node& node, const std::string& path, int depth = 0) {
  if (depth > max_toml_depth) {
    throw InputError({path, node.source().begin.line}, fmt::format("is nested more than {} deep", max_toml_depth),
                     "Remove that part of the file.");
  }
  Node value{.kind = Node::Kind::number,
             .origin = path,
             .line = node.source().begin.line,
             .last_line = node.source().end.line};
  if (const auto* table = node.as_table()) {
    value.kind = Node::Kind::table;
    for (const auto& [key, item] : *table) {
      value.items.push_back(value_of_node(item, path, depth + 1));
      value.items.back().key = key.str();
      value.items.back().line = key.source().begin.line;
    }
  } else if (const auto* array = node.as_array()) {
    value.kind = Node::Kind::list;
    for (const auto& item : *array) value.items.push_back(value_of_node(item, path, depth + 1));
  } else if (const auto* string = node.as_string()) {
    value.kind = Node::Kind::string;
    value.text = string->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.kind = Node::Kind::boolean;
    value.text = boolean->get() ? "true" : "false";
  } else if (const auto* integer = node.as_integer()) {
    value.text = std::to_string(integer->get());
  }
  return value;
}

}  // namespace

Node parse_toml(const std::string& path, std::string_view content) {
  std::size_t number = 0;
  for (const auto line : text::split(content, '\n')) {
    ++number;
    if (std::count(line.begin(), line.end(), '.') > max_dots_in_line) {
      throw InputError({path, number}, fmt::format("has more than {} dots", max_dots_in_line), "Split that line.");
    }
  }
  try {
    return value_of_node(toml::parse(content), path);
  } catch (const toml::parse_error& error) {
    // The rest of the parser's message quotes the text, which may hold a secret.
    const std::string_view told = error.description();
    const auto problem = told.substr(0, text::contains(told, ": expected ") ? told.find(", saw ") : told.find(':'));
    const bool is_conflicted = text::contains(content, "\n<<<<<<< ") || content.starts_with("<<<<<<< ");
    throw InputError({path, error.source().begin.line}, fmt::format("is not valid TOML ({})", text::lower(problem)),
                     is_conflicted ? "Resolve the merge conflict in it." : "Mend that line.");
  }
}

}  // namespace sandcast
