#include "targets/editing/toml_value.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/error.hpp"

namespace sandcast::targets {
namespace {

// The parser recurses once for each part of a dotted key, without a limit of its own.
constexpr std::ptrdiff_t max_dots_in_line = 2000;
constexpr int max_toml_depth = 100;

Value value_of_node(const toml::node& node, const std::string& path, int depth = 0) {
  if (depth > max_toml_depth) {
    throw InputError(fmt::format("{}:{}", path, node.source().begin.line),
                     fmt::format("is nested more than {} deep", max_toml_depth), "Remove that part of the file.");
  }
  Value value{.kind = Value::Kind::number, .origin = path};
  if (const auto* table = node.as_table()) {
    value.kind = Value::Kind::table;
    for (const auto& [key, item] : *table) {
      value.items.push_back(value_of_node(item, path, depth + 1));
      value.items.back().key = key.str();
    }
  } else if (const auto* array = node.as_array()) {
    value.kind = Value::Kind::list;
    for (const auto& item : *array) value.items.push_back(value_of_node(item, path, depth + 1));
  } else if (const auto* string = node.as_string()) {
    value.kind = Value::Kind::string;
    value.text = string->get();
  } else if (const auto* boolean = node.as_boolean()) {
    value.kind = Value::Kind::boolean;
    value.text = boolean->get() ? "true" : "false";
  } else if (const auto* integer = node.as_integer()) {
    value.text = std::to_string(integer->get());
  }
  return value;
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

}  // namespace sandcast::targets
