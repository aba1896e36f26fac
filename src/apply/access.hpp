// How what an enforcer allows differs between two of its configs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/enforced.hpp"

namespace sandcast::apply {

// A kind of entry that an enforcer holds. From `hidden` on they deny; the others allow.
enum class Facet : std::uint8_t {
  any_host,
  host,
  write,
  read,
  listen,
  connect,
  socket,
  system,
  outside,
  unprompted,
  retry,
  auto_allow,
  hidden,
  read_only,
  denied_host,
  unset_variable,
  asked,
};

struct AccessChange {
  Facet facet = Facet::host;
  bool added = true;  // else removed
  Strings values;     // empty for a switch

  bool denies() const { return facet >= Facet::hidden; }
  bool widens() const { return added != denies(); }
};

// Empty when the two enforce the same.
std::vector<AccessChange> access_changes(const Enforced& before, const Enforced& after);

// The config whose entry allows what a grant would; nothing if none does, or the enforcer allows it by itself.
std::optional<std::string> file_that_allows(const Rule& grant, const Enforced& enforced, const Site& site);

}  // namespace sandcast::apply
