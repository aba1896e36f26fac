// Job control: lets the user's shell treat sandcast and its command as one job.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>

#include "base/unique_fd.hpp"

namespace sandcast::sandbox {

// The signals that are passed on to a command which shares our streams.
inline constexpr std::array passed_signals{SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                                           SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP};

class Terminal {
 public:
  // Our controlling terminal, if we have one and it is `wanted`.
  explicit Terminal(bool wanted);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  // Takes it back if the command ended while holding it.
  ~Terminal();

  explicit operator bool() const { return static_cast<bool>(fd_); }
  // We are a job of our own, in no script and no pipeline, so nobody misses the terminal while the command has it.
  bool is_ours_alone() const { return is_ours_alone_; }

  // In the child: starts a process group, and gives it the terminal if that is ours alone. Does not allocate.
  bool start_group() const;
  // In the parent: names that group.
  void set_group(pid_t group) { group_ = group; }
  // If we hold the terminal, as after `fg`, hands it to that group. True if the group then has it.
  bool lend() const;

  // The command was stopped by this signal. Stops us too, so that the shell notices, and returns when the command is
  // to be continued. With `whole_job` the rest of our process group has not heard of a Ctrl-Z, and is told.
  void follow_stop(int signal, bool whole_job) const;

 private:
  void give_to(pid_t group) const;

  UniqueFd fd_;
  bool is_ours_alone_ = false;
  bool began_in_foreground_ = false;
  pid_t group_ = 0;  // 0: the command is in ours
};

}  // namespace sandcast::sandbox
