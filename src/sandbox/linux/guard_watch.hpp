// Notices when something outside replaces, moves or creates a guarded path, which lifts its guard in the sandbox.
#pragma once

#include <set>
#include <string>

#include "base/unique_fd.hpp"
#include "sandbox/linux/layout.hpp"

namespace sandcast::sandbox {

// Between looks that nothing has prompted. They find what inotify misses, and everything where it cannot be had.
inline constexpr int watch_interval_ms = 50;

// Asks the sandbox's own view whether each guard is still a mount, which covers every way in which one can go.
struct GuardWatch {
  Layout layout;
  UniqueFd root;             // the sandbox's view of the files
  UniqueFd mount_table;      // poll it for POLLPRI
  UniqueFd mount_namespace;  // to put guards back in, and to know its processes by

  // These do not allocate.
  bool is_mounted(const std::string& place) const;
  bool is_lifted(const Layer& layer) const;
  bool all_hold() const;

  Strings lifted() const;
};

// Events in the folders that hold guards, and on the placeholder files.
class GuardEvents {
 public:
  // Call again for each new layout.
  void watch(const Layout& layout);
  int fd() const { return inotify_.get(); }

  struct News {
    bool of_guard = false;
    bool of_placeholder = false;
  };
  // Does not allocate.
  News take() const;

  // Returns once those folders have been left alone for a moment, or after two seconds.
  void wait_for_quiet() const;

 private:
  UniqueFd inotify_;
  std::set<std::string, std::less<>> names_;  // of the guards, and of the folders above them
};

}  // namespace sandcast::sandbox
