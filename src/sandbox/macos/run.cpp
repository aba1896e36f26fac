// Runs the command through sandbox-exec, in a process group of its own, with the proxy on the machine's loopback.
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <optional>

#include "base/error.hpp"
#include "model/seatbelt.hpp"
#include "sandbox/environment.hpp"
#include "sandbox/proxy.hpp"
#include "sandbox/sandbox.hpp"
#include "sandbox/streams.hpp"

namespace sandcast::sandbox {
namespace {

constexpr const char* sandbox_exec = "/usr/bin/sandbox-exec";
constexpr int poll_interval_ms = 10;

// sandbox-exec's own failures must not pass for the command's, so this runs inside first and says that all is set up.
constexpr int ready_fd = 3;
constexpr const char* announce_and_exec = R"(printf ready >&3 && exec 3>&- && exec "$@")";

std::atomic<pid_t> signalled_process = 0;

class PassedSignals {
 public:
  explicit PassedSignals(pid_t command) {
    signalled_process = command;
    for (std::size_t i = 0; i < passed_signals.size(); ++i) {
      before_[i] = std::signal(passed_signals[i], [](int number) { ::kill(signalled_process, number); });
    }
  }
  PassedSignals(const PassedSignals&) = delete;
  PassedSignals& operator=(const PassedSignals&) = delete;
  ~PassedSignals() {
    for (std::size_t i = 0; i < passed_signals.size(); ++i) std::signal(passed_signals[i], before_[i]);
  }

 private:
  std::array<void (*)(int), passed_signals.size()> before_{};
};

void check_request(const Request& request) {
  if (request.argv.empty()) throw InputError("", "there is no command to run", "Give one after `--`.");
  if (request.ephemeral) throw InputError("--ephemeral", "works on Linux only", "Run it in a copy of the project.");
  if (request.limits.processes != 0 || request.limits.memory_bytes != 0) {
    throw InputError("", "macOS cannot limit one command's processes or memory", "Leave those limits out.");
  }
  if (::access(sandbox_exec, X_OK) != 0) {
    throw InputError(sandbox_exec, "is missing", "It comes with macOS; without it there is no sandbox.");
  }
}

Strings launch_words(Enforced enforced, const Request& request, int proxy_port) {
  enforced.files = seatbelt::with_links_followed(std::move(enforced.files), real_disk());
  Strings words{sandbox_exec,      "-p",      seatbelt::profile(enforced, proxy_port), "/bin/sh", "-c",
                announce_and_exec, "sandcast"};
  words.insert(words.end(), request.argv.begin(), request.argv.end());
  return words;
}

int highest_descriptor() {
  std::int64_t highest = 0;
  for (const auto& name : real_disk().list("/dev/fd")) highest = std::max(highest, text::to_integer(name).value_or(0));
  return static_cast<int>(highest);
}

pid_t start(const Request& request, const Streams& streams, ExecList& argv, ExecList& environment, int ready) {
  const int highest = highest_descriptor();
  const pid_t our_group = ::getpgrp();
  const pid_t child = ::fork();
  if (child < 0) throw SystemError("start " + request.argv[0], errno);
  if (child > 0) return child;
  const bool grouped = streams.shares_terminal() ? ::setpgid(0, 0) == 0 : ::setsid() >= 0;
  streams.move_terminal(our_group, ::getpid());
  std::signal(SIGPIPE, SIG_DFL);
  if (grouped && streams.adopt() && ::dup2(ready, ready_fd) >= 0 && ::fcntl(ready_fd, F_SETFD, 0) == 0 &&
      ::chdir(request.cwd.c_str()) == 0 && apply_limits(request.limits)) {
    for (int fd = ready_fd + 1; fd <= highest; ++fd) ::close(fd);
    ::execve(sandbox_exec, argv.get(), environment.get());
  }
  ::_exit(1);
}

// Ctrl-Z stops the command's group alone, so the user's shell must see us stop too.
void stop_with(pid_t command, const Streams& streams) {
  streams.move_terminal(command, ::getpgrp());
  ::raise(SIGTSTP);
  streams.move_terminal(::getpgrp(), command);
  ::kill(-command, SIGCONT);
}

void wait_for(pid_t command, const Request& request, Streams& streams, Outcome& outcome) {
  const Deadline deadline(request.timeout_ms);
  for (int status = 0;;) {
    const pid_t changed = ::waitpid(command, &status, WNOHANG | (streams.shares_terminal() ? WUNTRACED : 0));
    if (changed < 0 && errno != EINTR) throw SystemError("wait for the command", errno);
    if (changed > 0 && !WIFSTOPPED(status)) return set_wait_status(outcome, status);
    if (changed > 0) stop_with(command, streams);
    const auto readers = streams.readers();
    std::array<pollfd, 2> events{{{readers[0], POLLIN, 0}, {readers[1], POLLIN, 0}}};
    if (::poll(events.data(), events.size(), poll_interval_ms) > 0) streams.read_into(outcome);
    if (deadline.passed()) {
      outcome.timed_out = true;
      ::kill(-command, SIGKILL);
    }
  }
}

}  // namespace

Outcome run(const Enforced& enforced, const Request& request) {
  check_request(request);
  Streams streams(request.capture);
  Proxy proxy({enforced.network, request.routes});
  UniqueFd listener = listen_on_loopback(0);
  if (!listener) throw SystemError("open a port for the proxy", errno);
  const int port = port_of(listener.get());
  ExecList argv(launch_words(enforced, request, port));
  ExecList environment(command_environment(enforced, request.environment, port));
  const auto ready = make_pipe();
  ::fcntl(ready[0].get(), F_SETFL, O_NONBLOCK);
  proxy.serve(std::move(listener));

  const pid_t command = start(request, streams, argv, environment, ready[1].get());
  std::optional<PassedSignals> signals;
  if (!request.capture) signals.emplace(command);
  Outcome outcome;
  wait_for(command, request, streams, outcome);
  ::kill(-command, SIGKILL);
  streams.move_terminal(command, ::getpgrp());
  // A process that has left the group could write for ever.
  for (const Deadline last_words(1000); streams.read_into(outcome) && !last_words.passed();) {
  }
  if (char word = 0; ::read(ready[0].get(), &word, 1) != 1 && outcome.signal == 0) {
    throw InputError("", "sandbox-exec could not set up the sandbox" + (outcome.err.empty() ? "" : ": " + outcome.err),
                     "Run outside any other sandbox, as Seatbelt does not nest, and in a folder that exists.");
  }
  outcome.connections = proxy.log().entries();
  return outcome;
}

}  // namespace sandcast::sandbox
