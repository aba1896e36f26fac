// A process beside the supervisor that freezes the sandbox as soon as a guard is lifted, and follows the signals of
// those who call the mediator. It is outside the job, so that Ctrl-Z does not stop it, and outside the sandbox, which
// cannot see it. It knows the layout as it was at its start. Ending it thaws the sandbox.
#pragma once

#include <sys/types.h>

#include "sandbox/linux/channel.hpp"
#include "sandbox/linux/guard_watch.hpp"

namespace sandcast::sandbox {

class Warden {
 public:
  // It also ends with the calling thread.
  Warden(pid_t init, const GuardWatch& guards, const GuardEvents& events);
  Warden(const Warden&) = delete;
  Warden& operator=(const Warden&) = delete;
  ~Warden();

  // Gives `frozen` and `placeholder_changed`.
  int reports() const { return reports_.get(); }
  // See follow_process(). Returns when that is done.
  void follow(pid_t thread) const;

 private:
  pid_t pid_ = -1;
  UniqueFd reports_;
  UniqueFd orders_;
};

}  // namespace sandcast::sandbox
