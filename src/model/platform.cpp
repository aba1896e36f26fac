// Compiled by itself, so that the tests can link a build that takes this machine for a Mac.
#include "model/site.hpp"

namespace sandcast {

Platform this_platform() {
#ifdef __APPLE__
  return Platform::macos;
#else
  return Platform::linux_os;
#endif
}

}  // namespace sandcast
