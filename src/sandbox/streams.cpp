#include "sandbox/streams.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"

namespace sandcast::sandbox {
namespace {

constexpr std::size_t max_captured_bytes = std::size_t{16} << 20U;

}  // namespace

std::array<UniqueFd, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) throw SystemError("create a pipe", errno);
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

void fill_closed_streams() {
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) < 0) throw SystemError("open /dev/null", errno);
  }
}

Streams::Streams(bool capture) {
  for (int fd = 0; fd <= 2 && !capture; ++fd) {
    if (struct stat status{}; ::fstat(fd, &status) == 0 && S_ISDIR(status.st_mode)) {
      throw InputError("", "a standard stream is a folder, which would lead out of the sandbox",
                       "Redirect it from a file or a pipe.");
    }
  }
  if (!capture) return;
  // A pipe with no writer reads as /dev/null does, and is no handle on the host's device.
  childs_[0] = std::move(make_pipe()[0]);
  for (std::size_t i = 0; i < readers_.size(); ++i) {
    auto ends = make_pipe();
    ::fcntl(ends[0].get(), F_SETFL, O_NONBLOCK);
    readers_[i] = std::move(ends[0]);
    childs_[i + 1] = std::move(ends[1]);
  }
}

bool Streams::adopt() const {
  for (std::size_t fd = 0; fd < childs_.size(); ++fd) {
    if (childs_[fd] && ::dup2(childs_[fd].get(), static_cast<int>(fd)) < 0) return false;
  }
  return true;
}

bool Streams::read_into(Outcome& outcome) {
  bool any = false;
  for (auto& reader : readers_) {
    if (!reader) continue;
    std::array<char, 65536> buffer;
    const auto got = ::read(reader.get(), buffer.data(), buffer.size());
    std::string& captured = &reader == readers_.data() ? outcome.out : outcome.err;
    if (got > 0 && captured.size() < max_captured_bytes) captured.append(buffer.data(), static_cast<std::size_t>(got));
    any = any || got > 0;
  }
  return any;
}

Deadline::Deadline(int timeout_ms)
    : at_(timeout_ms == 0 ? std::chrono::steady_clock::time_point::max()
                          : std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms)) {}

void set_wait_status(Outcome& outcome, int wait_status) {
  outcome.signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  outcome.status = outcome.signal != 0 ? 128 + outcome.signal : WEXITSTATUS(wait_status);
}

}  // namespace sandcast::sandbox
