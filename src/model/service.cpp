#include "model/service.hpp"

#include <array>

namespace sandcast {
namespace {

// In the order of Service, after `none`.
constexpr std::array<ServiceTraits, 1> service_table{{
    {Service::git_config, "git-config", "record upstream branches and submodules in git's config",
     "commands can change which branch of your remotes a branch follows, but no setting that runs a program"},
}};

}  // namespace

std::span<const ServiceTraits> services() {
  return service_table;
}

const ServiceTraits& traits_of(Service service) {
  return service_table.at(static_cast<std::size_t>(service) - 1);
}

std::optional<Service> service_named(std::string_view name) {
  for (const auto& row : service_table) {
    if (row.name == name) return row.service;
  }
  return std::nullopt;
}

}  // namespace sandcast
