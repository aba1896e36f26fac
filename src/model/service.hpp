// What the companion does for commands besides brokering. Each is a `companion:` rule that the user can refuse.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace sandcast {

enum class Service : std::uint8_t { none, git_config, worktrees, guarded_files, ports, signing, notes };

struct ServiceTraits {
  Service service;
  std::string_view name;  // as in ids
  std::string_view purpose;
  std::string_view risk;
  bool is_linux_only = false;  // it works in a call's own namespaces
  bool works_under_run = true;
};
std::span<const ServiceTraits> services();
const ServiceTraits& traits_of(Service service);
std::optional<Service> service_named(std::string_view name);

}  // namespace sandcast
