#include "sandbox/linux/guard_watch.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "sandbox/linux/namespaces.hpp"
#include "sandbox/streams.hpp"

namespace sandcast::sandbox {

// Asks the sandbox's own view whether each guard is still a mount, which covers every way in which one can go.
const std::string* GuardWatch::first_lifted() const {
  if (!root) return nullptr;
  struct statx status {};
  const auto exists = [&](const std::string& place) {
    constexpr int as_it_is = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
    return ::statx(root.get(), place.c_str() + 1, as_it_is, 0, &status) == 0;
  };
  for (const auto& layer : layout.layers) {
    if (!layer.is_guard) continue;
    const bool holds =
        exists(layer.path) ? (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 : layer.around != Access::writable;
    if (!holds) return &layer.path;
  }
  for (const auto& secret : layout.absent_secrets) {
    if (exists(secret)) return &secret;
  }
  return nullptr;
}

const std::string* GuardWatch::delegate(pid_t init, const std::function<void()>& pause) const {
  const auto finding = make_pipe();
  ::fcntl(finding[0].get(), F_SETFL, O_NONBLOCK);
  const std::string* lifted = nullptr;  // the same address in both processes
  const pid_t supervisor = ::getpid();
  const pid_t watcher = clone_process(0);
  if (watcher < 0) throw SystemError("watch the guards during a suspension", errno);
  if (watcher == 0) {
    // Out of the job, so that nothing stops it; and gone with us, after which `init` could be anyone's number.
    ::setsid();
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || ::getppid() != supervisor) exit_now(1);
    pollfd change{mount_table.get(), POLLPRI, 0};
    for (lifted = first_lifted(); lifted == nullptr; lifted = first_lifted()) ::poll(&change, 1, watch_interval_ms);
    const bool told = ::write(finding[1].get(), &lifted, sizeof(void*)) > 0;
    ::kill(init, SIGKILL);
    exit_now(told ? 0 : 1);
  }
  pause();
  ::kill(watcher, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(watcher, nullptr, 0));
  return ::read(finding[0].get(), &lifted, sizeof(void*)) > 0 ? lifted : nullptr;
}

}  // namespace sandcast::sandbox
