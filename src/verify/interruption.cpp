#include "verify/interruption.hpp"

#include <atomic>

namespace sandcast::verify {
namespace {

std::atomic<int> pending_signal = 0;

}  // namespace

DeferredInterruption::DeferredInterruption() {
  for (std::size_t i = 0; i < signals.size(); ++i) {
    before_[i] = std::signal(signals[i], [](int number) { pending_signal = number; });
    if (before_[i] == SIG_IGN) std::signal(signals[i], SIG_IGN);
  }
}

DeferredInterruption::~DeferredInterruption() {
  for (std::size_t i = 0; i < signals.size(); ++i) std::signal(signals[i], before_[i]);
  if (const int number = pending_signal.exchange(0); number != 0) std::raise(number);
}

bool DeferredInterruption::is_pending() {
  return pending_signal != 0;
}

}  // namespace sandcast::verify
