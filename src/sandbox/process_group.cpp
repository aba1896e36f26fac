#include "sandbox/process_group.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <optional>

#include "base/error.hpp"
#include "sandbox/environment.hpp"
#include "sandbox/streams.hpp"
#include "sandbox/terminal.hpp"

namespace sandcast::sandbox {
namespace {

constexpr int poll_interval_ms = 10;

// The wrapper's own failures must not pass for the command's, so this runs inside first and says that all is set up.
constexpr int ready_fd = 3;
constexpr const char* announce_and_exec = R"(printf ready >&3 && exec 3>&- && exec "$@")";

std::atomic<std::uint64_t> noted_signals = 0;

// Notes the signals that are to be passed on, from before the command starts. One that we ignore, it ignores too.
class NotedSignals {
 public:
  NotedSignals() {
    for (std::size_t i = 0; i < passed_signals.size(); ++i) {
      before_[i] = std::signal(passed_signals[i], [](int number) { noted_signals |= std::uint64_t{1} << number; });
      if (before_[i] == SIG_IGN) std::signal(passed_signals[i], SIG_IGN);
    }
  }
  NotedSignals(const NotedSignals&) = delete;
  NotedSignals& operator=(const NotedSignals&) = delete;
  ~NotedSignals() {
    for (std::size_t i = 0; i < passed_signals.size(); ++i) std::signal(passed_signals[i], before_[i]);
  }

 private:
  std::array<void (*)(int), passed_signals.size()> before_{};
};

int highest_descriptor() {
  std::int64_t highest = 0;
  for (const auto& name : real_disk().list("/dev/fd")) highest = std::max(highest, text::to_integer(name).value_or(0));
  return static_cast<int>(highest);
}

class Group {
 public:
  explicit Group(const Job& job) : job_(job), streams_(job.capture), terminal_(!job.capture) {
    if (!job.capture) signals_.emplace();
  }

  bool run(ExecList& argv, ExecList& environment, Outcome& outcome) {
    const auto ready = make_pipe();
    ::fcntl(ready[0].get(), F_SETFL, O_NONBLOCK);
    start(argv, environment, ready[1].get());
    wait(outcome);
    ::kill(-command_, SIGKILL);
    outcome.interrupted = outcome.signal == SIGINT && terminal_;
    // A process that has left the group could write for ever.
    for (const Deadline last_words(1000); streams_.read_into(outcome) && !last_words.passed();) {
    }
    char word = 0;
    return ::read(ready[0].get(), &word, 1) == 1;
  }

 private:
  void start(ExecList& argv, ExecList& environment, int ready) {
    const int highest = highest_descriptor();
    command_ = ::fork();
    if (command_ < 0) throw SystemError("start " + job_.argv[0], errno);
    if (command_ > 0) {
      // On both sides of the fork, so that the group is there whichever runs first.
      if (terminal_) ::setpgid(command_, command_);
      return terminal_.set_group(command_);
    }
    std::signal(SIGPIPE, SIG_DFL);
    if ((terminal_ ? terminal_.start_group() : ::setsid() >= 0) && streams_.adopt() && ::dup2(ready, ready_fd) >= 0 &&
        ::fcntl(ready_fd, F_SETFD, 0) == 0 && ::chdir(job_.cwd.c_str()) == 0 && apply_limits(job_.limits)) {
      for (int fd = ready_fd + 1; fd <= highest; ++fd) ::close(fd);
      ::execve(argv.get()[0], argv.get(), environment.get());
    }
    ::_exit(1);
  }

  // The terminal's signals are for the whole group, as they would be without us.
  void pass_on() {
    const std::uint64_t noted = signals_ ? noted_signals.exchange(0) : 0;
    for (const int number : passed_signals) {
      if ((noted >> number & 1U) == 0) continue;
      const bool is_for_all = number == SIGINT || number == SIGQUIT || number == SIGWINCH || number == SIGTSTP;
      ::kill(is_for_all && terminal_ ? -command_ : command_, number);
      heard_of_stop_ = heard_of_stop_ || number == SIGTSTP;
    }
  }

  // A Ctrl-Z counts even if the command had stopped for the terminal just before.
  void stop_with_command(int number) {
    do {
      const bool heard = std::exchange(heard_of_stop_, false);
      terminal_.follow_stop(heard ? SIGTSTP : number, !heard);
      pass_on();
    } while (heard_of_stop_);
    ::kill(-command_, SIGCONT);
  }

  void wait(Outcome& outcome) {
    const Deadline deadline(job_.timeout_ms);
    for (int status = 0;;) {
      const pid_t changed = ::waitpid(command_, &status, WNOHANG | (terminal_ ? WUNTRACED : 0));
      if (changed < 0 && errno != EINTR) throw SystemError("wait for the command", errno);
      if (changed > 0 && !WIFSTOPPED(status)) return set_wait_status(outcome, status);
      pass_on();
      if (changed > 0) stop_with_command(WSTOPSIG(status));
      if (terminal_.is_ours_alone()) terminal_.lend();
      const auto readers = streams_.readers();
      std::array<pollfd, 2> events{{{readers[0], POLLIN, 0}, {readers[1], POLLIN, 0}}};
      if (::poll(events.data(), events.size(), poll_interval_ms) > 0) streams_.read_into(outcome);
      if (deadline.passed()) {
        outcome.timed_out = true;
        ::kill(-command_, SIGKILL);
      }
    }
  }

  const Job& job_;
  Streams streams_;
  Terminal terminal_;
  std::optional<NotedSignals> signals_;
  pid_t command_ = -1;
  bool heard_of_stop_ = false;
};

}  // namespace

bool run_in_process_group(Strings wrapper, const Environment& environment, const Job& job, Outcome& outcome) {
  wrapper.insert(wrapper.end(), {"/bin/sh", "-c", announce_and_exec, "sandcast"});
  wrapper.insert(wrapper.end(), job.argv.begin(), job.argv.end());
  ExecList argv(std::move(wrapper));
  ExecList variables(environment);
  return Group(job).run(argv, variables, outcome);
}

}  // namespace sandcast::sandbox
