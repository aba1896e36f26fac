// The "{{...}}" of just, Task and mise.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace sandcast::infer {

inline std::string fill_braces(std::string_view text, const std::function<std::string(std::string_view)>& value_for) {
  constexpr std::size_t max_length = std::size_t{1} << 20U;
  std::string filled;
  for (;;) {
    const auto open = text.find("{{");
    const auto close = text.find("}}", open);
    if (close == std::string_view::npos || filled.size() > max_length) return filled.append(text);
    filled.append(text.substr(0, open)).append(value_for(text::trim(text.substr(open + 2, close - open - 2))));
    text.remove_prefix(close + 2);
  }
}

}  // namespace sandcast::infer
