#include "sandbox/linux/warden.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "sandbox/linux/namespaces.hpp"
#include "sandbox/linux/tracing.hpp"
#include "sandbox/streams.hpp"

namespace sandcast::sandbox {
namespace {

// Cloned from a process with threads, so it does not allocate.
struct WardenProcess {
  pid_t supervisor;
  pid_t init;
  const GuardWatch& guards;
  const GuardEvents& events;
  int reports;
  int orders;

  [[noreturn]] void run() const {
    sigset_t signals;
    ::sigfillset(&signals);
    ::sigprocmask(SIG_SETMASK, &signals, nullptr);
    ::signal(SIGCHLD, SIG_DFL);
    ::setsid();
    // Gone with the supervisor, after which `init` could be anyone's number.
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) != 0 || ::getppid() != supervisor) exit_now(1);
    // A copy of a connection or of a lock would keep it open.
    std::array kept{reports,    orders, guards.root.get(), guards.mount_table.get(), guards.mount_namespace.get(),
                    events.fd()};
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGCHLD);
    const UniqueFd stops(close_all_but(kept) ? ::signalfd(-1, &signals, SFD_NONBLOCK) : -1);
    if (!stops) exit_now(1);

    watch(stops.get());
    freeze_sandbox(guards.mount_namespace, init);
    send_message(reports, {Message::Kind::frozen});
    for (;;) send_message(orders, next_order());
  }

  Message next_order() const {
    UniqueFd none;
    const auto order = receive_message(orders, none);
    if (!order) exit_now(0);
    return *order;
  }

  // Returns when a guard is lifted.
  void watch(int stops) const {
    Deadline next_look(watch_interval_ms);
    for (bool must_look = true; !must_look || guards.all_hold();) {
      if (must_look) next_look = Deadline(watch_interval_ms);
      std::array<pollfd, 4> ready{
          {{guards.mount_table.get(), POLLPRI, 0}, {events.fd(), POLLIN, 0}, {stops, POLLIN, 0}, {orders, POLLIN, 0}}};
      const bool is_idle = ::poll(ready.data(), ready.size(), watch_interval_ms) == 0;
      const auto news = ready[1].revents != 0 ? events.take() : GuardEvents::News();
      must_look = is_idle || ready[0].revents != 0 || news.of_guard || next_look.passed();
      // Never waited for: a suspended supervisor takes no reports, and one in the queue is enough.
      if (pollfd room{reports, POLLOUT, 0}; news.of_placeholder && ::poll(&room, 1, 0) > 0)
        send_message(reports, {Message::Kind::placeholder_changed});
      if (signalfd_siginfo info{}; ready[2].revents != 0 && ::read(stops, &info, sizeof info) > 0) serve_followed();
      if (ready[3].revents != 0) {
        const Message order = next_order();
        follow_process(order.number);
        send_message(orders, order);
      }
    }
  }
};

}  // namespace

Warden::Warden(pid_t init, const GuardWatch& guards, const GuardEvents& events) {
  auto reports = make_channel();
  auto orders = make_channel();
  const WardenProcess process{::getpid(), init, guards, events, reports[1].get(), orders[1].get()};
  pid_ = clone_process(0);
  if (pid_ == 0) process.run();
  if (pid_ < 0) throw SystemError("watch the guards", errno);
  reports_ = std::move(reports[0]);
  orders_ = std::move(orders[0]);
}

Warden::~Warden() {
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void Warden::follow(pid_t thread) const {
  UniqueFd none;
  if (send_message(orders_.get(), {Message::Kind::follow, thread})) receive_message(orders_.get(), none);
}

}  // namespace sandcast::sandbox
