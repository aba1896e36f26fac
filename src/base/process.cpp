#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"

extern char** environ;

namespace sandcast {
namespace {

constexpr std::size_t max_captured_bytes = std::size_t{16} << 20U;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) throw SystemError("create a pipe", errno);
    reader.reset(ends[0]);
    writer.reset(ends[1]);
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  }
  UniqueFd reader;
  UniqueFd writer;
};

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t start(const ProcessRequest& request, int out, int err) {
  Strings words = request.argv;
  Strings variables;
  for (const auto& [name, value] : request.environment) variables.push_back(name + "=" + value);
  const auto argv = pointers_to(words);
  const auto envp = pointers_to(variables);

  const pid_t child = ::fork();
  if (child < 0) throw SystemError("start " + request.argv.at(0), errno);
  if (child > 0) return child;
  ::setsid();
  ::signal(SIGPIPE, SIG_DFL);
  const int null = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (::dup2(null, 0) >= 0 && ::dup2(out, 1) >= 0 && ::dup2(err, 2) >= 0 &&
      (request.cwd.empty() || ::chdir(request.cwd.c_str()) == 0)) {
    ::execve(argv[0], argv.data(), envp.data());
  }
  ::_exit(127);
}

// Reads what is there; false when nothing was.
bool drain(std::array<pollfd, 2>& streams, ProcessResult& result, int wait_ms) {
  if (::poll(streams.data(), streams.size(), wait_ms) <= 0) return false;
  for (auto& stream : streams) {
    if (stream.revents == 0) continue;
    std::array<char, 16384> buffer;
    const auto got = ::read(stream.fd, buffer.data(), buffer.size());
    std::string& captured = &stream == streams.data() ? result.out : result.err;
    if (got > 0 && captured.size() < max_captured_bytes) captured.append(buffer.data(), static_cast<std::size_t>(got));
    if (got == 0 || (got < 0 && errno != EINTR)) stream.fd = -1;
  }
  return true;
}

}  // namespace

ProcessResult run_process(const ProcessRequest& request) {
  Pipe out;
  Pipe err;
  const pid_t child = start(request, out.writer.get(), err.writer.get());
  out.writer.reset();
  err.writer.reset();

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(request.timeout_ms);
  const auto in_time = [&] { return std::chrono::steady_clock::now() < deadline; };
  std::array<pollfd, 2> streams{{{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}}};
  ProcessResult result;
  int status = 0;
  // Waits for the exit and not for the pipes to close, which a daemon left behind would keep open.
  while (::waitpid(child, &status, WNOHANG) == 0) {
    drain(streams, result, streams[0].fd < 0 && streams[1].fd < 0 ? 1 : 20);
    if (!result.timed_out && !in_time()) {
      result.timed_out = true;
      ::kill(-child, SIGKILL);
    }
  }
  while (drain(streams, result, 0) && in_time()) {
  }
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

std::optional<std::string> find_program(std::string_view name, std::string_view search_path, const Strings& avoid) {
  for (const auto folder : text::split(search_path, ':')) {
    if (!path::is_absolute(folder)) continue;
    const std::string candidate = path::join(folder, name);
    if (::access(candidate.c_str(), X_OK) != 0 || !real_disk().is_file(candidate)) continue;
    const std::string real = real_disk().resolve(candidate);
    const auto holds_it = [&](const std::string& root) {
      return path::is_within(candidate, root) || path::is_within(real, root);
    };
    if (std::none_of(avoid.begin(), avoid.end(), holds_it)) return candidate;
  }
  return std::nullopt;
}

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    if (const auto equals = pair.find('='); equals != std::string_view::npos) {
      environment.emplace(pair.substr(0, equals), pair.substr(equals + 1));
    }
  }
  return environment;
}

std::string current_directory() {
  std::array<char, 4096> buffer{};
  if (::getcwd(buffer.data(), buffer.size()) == nullptr) throw SystemError("find the current folder", errno);
  return buffer.data();
}

}  // namespace sandcast
