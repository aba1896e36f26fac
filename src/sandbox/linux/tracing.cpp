#include "sandbox/linux/tracing.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>

#include "base/disk.hpp"
#include "sandbox/linux/processes.hpp"

namespace sandcast::sandbox {
namespace {

bool trace(long request, pid_t thread, long data = 0) {
  return ::syscall(SYS_ptrace, request, thread, 0L, data) == 0;
}

#ifdef __x86_64__
constexpr bool can_restart_calls = true;

void restart_mediated_call(pid_t thread) {
  // The kernel's own results: restart if the handler has SA_RESTART, and restart in any case.
  constexpr auto restart_if_asked = static_cast<unsigned long long>(-512);
  constexpr auto restart_always = static_cast<unsigned long long>(-513);
  user_regs_struct registers{};
  if (::ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0 || registers.rax != restart_if_asked) return;
  if (registers.orig_rax != SYS_connect && registers.orig_rax != SYS_listen) return;
  registers.rax = restart_always;
  ::ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}
#else
// Other architectures decide on the restart from a value that no tracer can change.
constexpr bool can_restart_calls = false;

void restart_mediated_call(pid_t) {}
#endif

// Before Linux 5.19 a signal also interrupts a call that the mediator has made, which must not be made twice.
bool taken_calls_are_safe() {
  constexpr unsigned long set_filter = 1;
  constexpr unsigned long listener_with_killable_wait = 1UL << 3U | 1UL << 5U;
  return ::syscall(SYS_seccomp, set_filter, listener_with_killable_wait, nullptr) != 0 && errno == EFAULT;
}

std::uint64_t status_field(std::string_view status, std::string_view label) {
  std::uint64_t value = 0;
  if (const auto at = status.find(label); at != npos)
    std::from_chars(status.data() + at + label.size(), status.data() + status.size(), value, 16);
  return value;
}

}  // namespace

void freeze_sandbox(const UniqueFd& mount_namespace, pid_t init) {
  // A thread may start another before it is held, so it takes a round that finds nobody new.
  constexpr int most_rounds = 100;
  bool found_new = true;
  for (int round = 0; round < most_rounds && (found_new || round < 2); ++round) {
    found_new = false;
    for_each_process(mount_namespace, init, [&](pid_t process) {
      for_each_number_in(ProcPath(process, "task").get(), [&](pid_t thread) {
        found_new = trace(PTRACE_SEIZE, thread) || found_new;
        trace(PTRACE_INTERRUPT, thread);
      });
    });
    ::usleep(1000);
  }
}

bool needs_following(pid_t thread) {
  static const bool is_possible = can_restart_calls && taken_calls_are_safe();
  if (!is_possible) return false;
  std::uint64_t routine = ~std::uint64_t{0} << static_cast<unsigned>(SIGRTMIN - 1);
  for (const int number : {SIGCHLD, SIGALRM, SIGVTALRM, SIGPROF, SIGUSR1, SIGUSR2, SIGIO, SIGURG, SIGWINCH, SIGHUP}) {
    routine |= std::uint64_t{1} << static_cast<unsigned>(number - 1);
  }
  const std::string status = real_disk().read(ProcPath(thread, "status").get()).value_or("");
  return (status_field(status, "\nSigCgt:\t") & routine) != 0 && status_field(status, "\nTracerPid:\t") == 0;
}

void follow_process(pid_t thread) {
  for_each_number_in(ProcPath(thread, "task").get(),
                     [](pid_t each) { trace(PTRACE_SEIZE, each, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC); });
}

void serve_followed() {
  // A few at a time, so that a storm of signals cannot keep the warden from the guards.
  constexpr int batch = 16;
  for (int served = 0; served < batch; ++served) {
    // A stop is only looked at: its signal is then still delivered should we be ended here.
    siginfo_t info{};
    if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || info.si_pid == 0) return;
    const pid_t thread = info.si_pid;
    const int number = info.si_status & 0xFF;
    const int event = info.si_status >> 8;
    if (info.si_code != CLD_TRAPPED) {
      ::waitpid(thread, nullptr, WNOHANG | __WALL);
    } else if (event == 0) {
      restart_mediated_call(thread);
      trace(PTRACE_CONT, thread, number);
    } else if (event == PTRACE_EVENT_EXEC) {
      // The kernel takes no request until this stop has been collected, if the thread's number has changed.
      ::waitpid(thread, nullptr, WNOHANG | __WALL);
      trace(PTRACE_DETACH, thread);
    } else {
      const bool job_stops = event == PTRACE_EVENT_STOP && number != SIGTRAP;
      trace(job_stops ? PTRACE_LISTEN : PTRACE_CONT, thread);
    }
  }
  ::kill(::getpid(), SIGCHLD);
}

}  // namespace sandcast::sandbox
