// Notices when something outside replaces, moves or creates a guarded path, which lifts its guard in the sandbox.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/unique_fd.hpp"
#include "sandbox/linux/layout.hpp"

namespace sandcast::sandbox {

// Replacing or deleting a guard changes the mount table at once; moving one aside is seen at the next look.
inline constexpr int watch_interval_ms = 50;

struct GuardWatch {
  const Layout& layout;
  UniqueFd root;         // the sandbox's view of the files
  UniqueFd mount_table;  // poll it for POLLPRI

  // Null while all hold. Does not allocate.
  const std::string* first_lifted() const;

  // Has another process watch, and kill `init`, while `pause` keeps this one from it. Returns what it found.
  const std::string* delegate(pid_t init, const std::function<void()>& pause) const;
};

}  // namespace sandcast::sandbox
