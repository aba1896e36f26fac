#include "model/verdict.hpp"

namespace sandcast {

std::string_view name_of(Verdict verdict) {
  constexpr std::array names{"outside", "blocked", "breaks", "unknown", "degrades", "works"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Cause cause) {
  constexpr std::array names{"inexpressible", "guard", "credentials", "ungranted"};
  return names.at(static_cast<std::size_t>(cause));
}

std::string_view name_of(Recovery recovery) {
  constexpr std::array names{"rewrite", "approve", "none"};
  return names.at(static_cast<std::size_t>(recovery));
}

}  // namespace sandcast
