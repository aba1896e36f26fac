#include "net/stream.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"

namespace sandcast::net {
namespace {

constexpr std::size_t piece_bytes = std::size_t{64} << 10U;

}  // namespace

bool Stream::wait_for_more() {
  buffer_.erase(0, std::exchange(taken_, 0));
  std::array<char, piece_bytes> piece;
  const std::size_t got = receive(piece.data(), piece.size());
  buffer_.append(piece.data(), got);
  return got > 0;
}

std::string Stream::take(std::size_t count) {
  while (waiting().size() < count) {
    if (!wait_for_more()) throw StreamError("the connection ended early");
  }
  std::string taken(waiting().substr(0, count));
  drop(count);
  return taken;
}

std::size_t Stream::take_some(char* into, std::size_t most) {
  if (waiting().empty()) return receive(into, most);
  const std::size_t count = waiting().copy(into, most);
  drop(count);
  return count;
}

std::size_t FdStream::receive(char* into, std::size_t most) {
  for (;;) {
    const auto got = ::read(in_.get(), into, most);
    if (got >= 0) return static_cast<std::size_t>(got);
    if (errno != EINTR) throw StreamError(SystemError("read from the connection", errno).what());
  }
}

void FdStream::write(std::string_view bytes) {
  if (!write_all(is_socket_ ? in_.get() : out_.get(), bytes))
    throw StreamError(SystemError("write to the connection", errno).what());
}

void FdStream::finish() {
  if (is_socket_) ::shutdown(in_.get(), SHUT_WR);
  out_.reset();
}

std::size_t TextStream::receive(char* into, std::size_t most) {
  const std::size_t count = input_.copy(into, most, at_);
  at_ += count;
  return count;
}

void copy(Stream& from, Stream& to) {
  std::array<char, piece_bytes> piece;
  while (const std::size_t got = from.take_some(piece.data(), piece.size())) to.write({piece.data(), got});
}

}  // namespace sandcast::net
