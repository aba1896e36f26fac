#include "verify/platform.hpp"

#include <mach-o/dyld.h>

#include <array>
#include <cerrno>
#include <cstdint>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/process.hpp"

namespace sandcast::verify {

std::string own_executable() {
  std::array<char, 4096> buffer{};
  auto size = static_cast<std::uint32_t>(buffer.size());
  if (_NSGetExecutablePath(buffer.data(), &size) != 0) throw SystemError("find sandcast's own path", ENAMETOOLONG);
  return real_disk().resolve(path::join(current_directory(), buffer.data()));
}

// macOS has no network namespaces.
bool leave_the_network(const Strings& /*hosts*/, const std::string& /*scratch_folder*/) {
  return false;
}

}  // namespace sandcast::verify
