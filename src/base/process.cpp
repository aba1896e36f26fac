#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"

extern char** environ;

namespace sandcast {
namespace {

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

// Not by fork, which copies the page tables of a whole history. -1 when the program cannot be started.
pid_t start(const ProcessRequest& request, int out, int err) {
  Strings words = request.argv;
  Strings variables;
  for (const auto& [name, value] : request.environment) variables.push_back(name + "=" + value);
  const auto argv = pointers_to(words);
  const auto envp = pointers_to(variables);

  // A file, which unlike a pipe takes any amount before the program reads it.
  const std::unique_ptr<FILE, int (*)(FILE*)> input(
      request.input.empty() ? std::fopen("/dev/null", "re") : std::tmpfile(), std::fclose);
  if (!input || !write_all(::fileno(input.get()), request.input))
    throw SystemError("start " + request.argv.at(0), errno);
  ::lseek(::fileno(input.get()), 0, SEEK_SET);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, out, 1);
  ::posix_spawn_file_actions_adddup2(&actions, err, 2);
  ::posix_spawn_file_actions_adddup2(&actions, ::fileno(input.get()), 0);
  if (!request.cwd.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, request.cwd.c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  ::posix_spawnattr_setsigdefault(&attributes, &restored);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  pid_t child = -1;
  const int error = ::posix_spawn(&child, argv[0], &actions, &attributes, argv.data(), envp.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? child : -1;
}

// Reads what is there; false when nothing was.
bool drain(std::array<pollfd, 2>& streams, ProcessResult& result, std::size_t limit, int wait_ms) {
  if (::poll(streams.data(), streams.size(), wait_ms) <= 0) return false;
  for (auto& stream : streams) {
    if (stream.revents == 0) continue;
    std::array<char, 16384> buffer;
    const auto got = ::read(stream.fd, buffer.data(), buffer.size());
    std::string& captured = &stream == streams.data() ? result.out : result.err;
    if (got > 0 && captured.size() < limit) captured.append(buffer.data(), static_cast<std::size_t>(got));
    if (got == 0 || (got < 0 && errno != EINTR)) stream.fd = -1;
  }
  return true;
}

}  // namespace

ProcessResult run_process(const ProcessRequest& request) {
  Pipe out;
  Pipe err;
  const pid_t child = start(request, out.writer.get(), err.writer.get());
  if (child < 0) return {.status = 127};
  out.writer.reset();
  err.writer.reset();

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(request.timeout_ms);
  const auto in_time = [&] { return std::chrono::steady_clock::now() < deadline; };
  std::array<pollfd, 2> streams{{{out.reader.get(), POLLIN, 0}, {err.reader.get(), POLLIN, 0}}};
  ProcessResult result;
  int status = 0;
  // Waits for the exit and not for the pipes to close, which a daemon left behind would keep open.
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (streams[0].fd < 0 && streams[1].fd < 0) {
      ::usleep(100);
    } else {
      drain(streams, result, request.max_output_bytes, 20);
    }
    if (!result.timed_out && !in_time()) {
      result.timed_out = true;
      ::kill(-child, SIGKILL);
    }
  }
  while (drain(streams, result, request.max_output_bytes, 0) && in_time()) {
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
