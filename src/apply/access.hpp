// How what an enforcer allows differs between two of its configs.
#pragma once

#include <string_view>
#include <vector>

#include "model/enforced.hpp"

namespace sandcast::apply {

// A kind of entry, or a switch, that an enforcer holds.
struct Facet {
  std::string_view code;  // stable
  Effect effect;
  std::optional<TargetForm> form;
  std::string_view added;  // for a person
  std::string_view removed;
};

struct AccessChange {
  Facet facet;
  bool added = true;  // else removed
  Strings values;     // empty for a switch

  bool widens() const { return added == (facet.effect == Effect::grant); }
};

// Empty when the two enforce the same.
std::vector<AccessChange> access_changes(const Enforced& before, const Enforced& after);

}  // namespace sandcast::apply
