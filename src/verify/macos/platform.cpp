#include "verify/platform.hpp"

namespace sandcast::verify {

// macOS has no network namespaces.
bool leave_the_network(const Strings& /*hosts*/, const std::string& /*scratch_folder*/) {
  return false;
}

}  // namespace sandcast::verify
