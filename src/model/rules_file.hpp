// The data files of rules/, which are compiled in.
#pragma once

#include <stdexcept>
#include <string>

#include "base/embedded.hpp"
#include "document/parse.hpp"

namespace sandcast {

inline std::string_view rules_text(const std::string& name) {
  for (const auto& file : embedded::model_files()) {
    if (file.name == name) return file.text;
  }
  throw std::logic_error("rules/" + name + " is not compiled in");
}

inline Node rules_file(const std::string& name) {
  return parse_toml(name, rules_text(name));
}

}  // namespace sandcast
