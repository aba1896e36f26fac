// The first steps in new namespaces, and what to do when this machine refuses them.
#pragma once

#include <sys/types.h>

#include <span>
#include <string>

#include "base/disk.hpp"

namespace sandcast::sandbox {

// Not fork(): that runs handlers which take locks, and another thread may have held one when we were cloned.
// The child must not allocate.
pid_t clone_process(unsigned long flags);
// Not _exit(), which sanitizers hook to wait for threads that were not cloned with us.
[[noreturn]] void exit_now(int status);

// Closes every descriptor above 2 that is not among `kept`, which it sorts. Does not allocate.
bool close_all_but(std::span<int> kept);

// Our user and group, noted before entering a user namespace.
class Identity {
 public:
  Identity();
  // Inside it: stay who we were. False, with errno set, on failure. Does not allocate.
  bool keep() const;

 private:
  std::string user_map_;
  std::string group_map_;
};

// False, with errno set, on failure. Does not allocate.
bool raise_loopback();

// Names the switch under /proc/sys that is in the way, if one is.
std::string namespace_remedy(const Disk& disk);

}  // namespace sandcast::sandbox
