#include "base/error.hpp"

#include <fmt/core.h>

#include <system_error>

namespace sandcast {

InputError::InputError(std::string_view place, std::string_view problem, std::string_view remedy)
    : std::runtime_error(
          fmt::format("{}{}{}{}{}", place, place.empty() ? "" : ": ", problem, remedy.empty() ? "" : "\n  ", remedy)) {}

SystemError::SystemError(std::string_view action, int error_number)
    : std::runtime_error(fmt::format("cannot {}: {}", action, std::generic_category().message(error_number))),
      error_number_(error_number) {}

}  // namespace sandcast
