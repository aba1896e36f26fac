#include "sandbox/terminal.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>

namespace sandcast::sandbox {
namespace {

// Returns the mask that was in force.
sigset_t mask_signal(int how, int number) {
  sigset_t one;
  sigset_t before;
  sigemptyset(&one);
  sigaddset(&one, number);
  ::pthread_sigmask(how, &one, &before);
  return before;
}

// As Ctrl-Z would, had we not been holding or handling its signal.
void suspend(bool whole_job) {
  const auto handler = std::signal(SIGTSTP, SIG_IGN);
  const sigset_t before = mask_signal(SIG_UNBLOCK, SIGTSTP);
  std::signal(SIGTSTP, SIG_DFL);
  // In one call, or the shell could see the others stop, and continue the job, before we have stopped.
  ::kill(whole_job ? 0 : ::getpid(), SIGTSTP);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  std::signal(SIGTSTP, handler);
}

}  // namespace

Terminal::Terminal(bool wanted) : fd_(wanted ? ::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1) {
  if (!fd_) return;
  is_ours_alone_ = ::getpgrp() == ::getpid() && ::isatty(0) != 0 && ::isatty(1) != 0 && ::isatty(2) != 0;
  began_in_foreground_ = ::tcgetpgrp(fd_.get()) == ::getpgrp();
}

Terminal::~Terminal() {
  const pid_t holder = fd_ ? ::tcgetpgrp(fd_.get()) : -1;
  if (holder > 0 && (holder == group_ || (::kill(-holder, 0) != 0 && errno == ESRCH))) give_to(::getpgrp());
}

void Terminal::give_to(pid_t group) const {
  const sigset_t before = mask_signal(SIG_BLOCK, SIGTTOU);
  ::tcsetpgrp(fd_.get(), group);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool Terminal::start_group() const {
  if (::setpgid(0, 0) != 0) return false;
  if (is_ours_alone_ && began_in_foreground_) give_to(::getpgrp());
  return true;
}

bool Terminal::lend() const {
  if (!fd_ || group_ == 0) return false;
  if (::tcgetpgrp(fd_.get()) == ::getpgrp()) give_to(group_);
  return ::tcgetpgrp(fd_.get()) == group_;
}

void Terminal::follow_stop(int signal, bool whole_job) const {
  const bool wants_terminal = signal == SIGTTIN || signal == SIGTTOU;
  if (wants_terminal && lend()) return;
  if (signal == SIGTSTP) {
    suspend(whole_job);
  } else {
    // Not the same signal, which the kernel drops once our shell has gone; the command would be continued for ever.
    // A job that wants the terminal stops as a whole, and the kernel has told only the command's group.
    ::kill(wants_terminal && group_ != 0 ? 0 : ::getpid(), SIGSTOP);
  }
  if (is_ours_alone_ || wants_terminal) lend();
}

}  // namespace sandcast::sandbox
