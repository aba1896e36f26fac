// Ctrl-C must leave neither a replica nor a running enforcer behind.
#pragma once

#include <array>
#include <csignal>

namespace sandcast::verify {

// While one exists, the signals that would end us are only noted. Its end, after that of all made later, obeys them.
class DeferredInterruption {
 public:
  DeferredInterruption();
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;
  ~DeferredInterruption();

  static bool is_pending();

 private:
  static constexpr std::array signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  std::array<void (*)(int), signals.size()> before_{};
};

}  // namespace sandcast::verify
