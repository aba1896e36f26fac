#include "base/error.hpp"

#include <fmt/format.h>

#include <system_error>

namespace sandcast {

std::string Place::with(std::string_view problem) const {
  if (name.empty()) return std::string(problem);
  return line == 0 ? fmt::format("{}: {}", name, problem) : fmt::format("{}:{}: {}", name, line, problem);
}

InputError::InputError(Place place, std::string_view problem, std::string_view remedy)
    : std::runtime_error(fmt::format("{}{}{}", place.with(problem), remedy.empty() ? "" : "\n  ", remedy)),
      place_(std::move(place)),
      problem_(problem),
      remedy_(remedy) {}

SystemError::SystemError(std::string_view action, int error_number)
    : std::runtime_error(fmt::format("cannot {}: {}", action, std::generic_category().message(error_number))),
      error_number_(error_number) {}

}  // namespace sandcast
