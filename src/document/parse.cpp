#include "document/parse.hpp"

namespace sandcast {

Node parse_document(const std::string& path, std::string_view content) {
  if (path.ends_with(".toml")) return parse_toml(path, content);
  if (path.ends_with(".yml") || path.ends_with(".yaml")) return parse_yaml(path, content);
  return parse_json(path, content, JsonDialect::trailing_commas);
}

Node parse_if_valid(const std::string& path, std::string_view content) {
  try {
    return content.empty() ? Node() : parse_document(path, content);
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace sandcast
