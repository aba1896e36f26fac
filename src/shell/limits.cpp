#include "shell/limits.hpp"

#include "base/text.hpp"

namespace sandcast::shell {

LimitPassed::LimitPassed(std::size_t limit, std::string_view unit)
    : std::runtime_error("more than " + text::with_commas(limit) + " " + std::string(unit)) {}

}  // namespace sandcast::shell
