// Shell arithmetic, as in $((...)): 64-bit integers that wrap around.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "shell/context.hpp"

namespace sandcast::shell {

// Nothing when the value depends on something unresolved, or the expression is wrong. Assignments take effect.
std::optional<std::int64_t> calculate(std::string_view expression, Context& context);

}  // namespace sandcast::shell
