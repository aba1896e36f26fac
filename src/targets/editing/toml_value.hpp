// Reading a TOML config.
#pragma once

#include <string>
#include <string_view>

#include "targets/editing/value.hpp"

namespace sandcast::targets {

// An InputError unless the content is valid TOML. The keys of a table come in sorted order.
Value parse_toml(const std::string& path, std::string_view content);

}  // namespace sandcast::targets
