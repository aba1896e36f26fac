#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

extern char** environ;

namespace sandcast {
namespace {

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
#ifdef __linux__
    // Another thread's child must not inherit an end in the moment before it is marked.
    const int failed = ::pipe2(ends.data(), O_CLOEXEC);
#else
    const int failed = ::pipe(ends.data());
#endif
    if (failed != 0) throw SystemError("create a pipe", errno);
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

Strings assignments_of(const Environment& environment) {
  Strings variables;
  for (const auto& [name, value] : environment) variables.push_back(name + "=" + value);
  return variables;
}

// With no name, so nothing else can open it.
UniqueFd file_holding(std::string_view content) {
#ifdef __linux__
  UniqueFd file(::memfd_create("input", MFD_CLOEXEC));
#else
  // Not tmpfile(), which ignores TMPDIR, the only such folder that a sandbox may leave writable.
  const TempDir folder;
  UniqueFd file(::open((folder.path() + "/input").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
#endif
  if (!file || !write_all(file.get(), content)) throw SystemError("make a temporary file", errno);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string start_of(const UniqueFd& file, std::size_t most) {
  std::string start(most, '\0');
  start.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), start.data(), most, 0), 0)));
  return start;
}

int exit_status_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

UniqueFd null_device() {
  return UniqueFd(::open("/dev/null", O_RDWR | O_CLOEXEC));
}

// Not by fork, which copies the page tables of a whole history. -1 when the program cannot be started.
pid_t start(const ProcessRequest& request, int in, int out, int err, int session = POSIX_SPAWN_SETSID) {
  Strings words = request.argv;
  Strings variables = assignments_of(request.environment);
  const auto argv = pointers_to(words);
  const auto envp = pointers_to(variables);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, out, 1);
  ::posix_spawn_file_actions_adddup2(&actions, err, 2);
  ::posix_spawn_file_actions_adddup2(&actions, in, 0);
  if (!request.cwd.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, request.cwd.c_str());
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  ::posix_spawnattr_setsigdefault(&attributes, &restored);
  sigemptyset(&restored);
  ::posix_spawnattr_setsigmask(&attributes, &restored);
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(session | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK));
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
  // A file, which unlike a pipe takes any amount before the program reads it.
  const UniqueFd in = request.input.empty() ? null_device() : file_holding(request.input);
  const pid_t child = start(request, in.get(), out.writer.get(), err.writer.get());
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
  result.status = exit_status_of(status);
  return result;
}

RunningProcess::RunningProcess(const ProcessRequest& request) : errors_(file_holding("")) {
  Pipe in;
  Pipe out;
  pid_ = start(request, in.reader.get(), out.writer.get(), errors_.get());
  if (pid_ < 0) throw SystemError("start " + request.argv.at(0), ENOENT);
  input = std::move(in.writer);
  output = std::move(out.reader);
}

RunningProcess::~RunningProcess() {
  kill();
  ::waitpid(pid_, nullptr, 0);
}

void RunningProcess::kill() const {
  ::kill(-pid_, SIGKILL);
}

std::string RunningProcess::errors() const {
  return start_of(errors_, 2048);
}

int run_attached(const Strings& argv, const Environment& environment, std::string* errors) {
  const UniqueFd kept = errors != nullptr ? file_holding("") : UniqueFd();
  const pid_t child = start({argv, "", environment}, STDIN_FILENO, STDOUT_FILENO, kept ? kept.get() : STDERR_FILENO, 0);
  if (child < 0) return 127;
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (errors != nullptr) *errors = start_of(kept, std::size_t{1} << 20U);
  return exit_status_of(status);
}

void start_detached(const ProcessRequest& request) {
  const UniqueFd nothing = null_device();
  if (start(request, nothing.get(), nothing.get(), nothing.get()) < 0)
    throw SystemError("start " + request.argv.at(0), ENOENT);
}

void replace_process(const std::string& program, Strings argv, const Environment& environment) {
  Strings variables = assignments_of(environment);
  ::execve(program.c_str(), pointers_to(argv).data(), pointers_to(variables).data());
  throw SystemError("run " + program, errno);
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

std::string own_program() {
#ifdef __APPLE__
  std::array<char, 4096> buffer{};
  auto size = static_cast<std::uint32_t>(buffer.size());
  if (_NSGetExecutablePath(buffer.data(), &size) != 0) throw SystemError("find sandcast's own path", ENAMETOOLONG);
  return real_disk().resolve(path::join(current_directory(), buffer.data()));
#else
  return real_disk().resolve("/proc/self/exe");
#endif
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
  return real_disk().spelled(buffer.data());
}

}  // namespace sandcast
