// Puts lifted guards back into a running sandbox. A short-lived process does the mounting from outside, so that
// nothing inside ever holds the right to.
#pragma once

#include <sys/types.h>

#include "sandbox/linux/guard_watch.hpp"
#include "sandbox/linux/placeholders.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// Why a guard cannot be put back, so that the command must be stopped.
struct LostGuard {
  std::string path;
  std::string reason;
};

struct Restorer {
  const Enforced& enforced;
  const Job& job;
  PlaceholderLease& placeholders;
  GuardWatch& guards;
  const GuardEvents& events;
  pid_t init;

  // Call while the sandbox is frozen. Plans the layout anew and mounts what the sandbox lacks of it. Adds to `exposed`
  // what the command could have reached meanwhile.
  std::optional<LostGuard> restore(std::vector<Exposure>& exposed) const;

  // Those of `places` that hold anything, and so could have been read or written while they had no guard.
  std::vector<Exposure> exposures(const Strings& places) const;

 private:
  std::optional<LostGuard> find_planted_link(const Strings& lifted) const;
  std::optional<LostGuard> find_lost_grant(const Layout& planned, const Strings& lifted) const;
  std::optional<LostGuard> find_writer(const Strings& restored) const;
  void mount(const Layout& before, const std::vector<Layer>& layers) const;
};

}  // namespace sandcast::sandbox
