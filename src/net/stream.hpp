// A connection that one thread reads and another may write, blocking. For the broker and its clients.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/unique_fd.hpp"

namespace sandcast::net {

// The other side has gone, is silent for too long, or has broken the protocol.
struct StreamError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // What has arrived and is not taken yet.
  std::string_view waiting() const { return std::string_view(buffer_).substr(taken_); }
  // Waits for more; false at the end.
  bool wait_for_more();
  void drop(std::size_t count) { taken_ += count; }

  std::string take(std::size_t count);
  // At least one byte, or none at the end.
  std::size_t take_some(char* into, std::size_t most);

  virtual void write(std::string_view bytes) = 0;
  // Tells the reader that nothing more comes.
  virtual void finish() = 0;

 private:
  virtual std::size_t receive(char* into, std::size_t most) = 0;

  std::string buffer_;
  std::size_t taken_ = 0;
};

// On a socket, or on a pair of pipes.
class FdStream : public Stream {
 public:
  explicit FdStream(UniqueFd socket) : in_(std::move(socket)) {}
  FdStream(UniqueFd in, UniqueFd out) : in_(std::move(in)), out_(std::move(out)), is_socket_(false) {}

  int fd() const { return in_.get(); }
  void write(std::string_view bytes) override;
  void finish() override;

 private:
  std::size_t receive(char* into, std::size_t most) override;

  UniqueFd in_;
  UniqueFd out_;
  bool is_socket_ = true;
};

// Given text to read, and keeps what is written.
class TextStream : public Stream {
 public:
  explicit TextStream(std::string input) : input_(std::move(input)) {}

  void write(std::string_view bytes) override { written += bytes; }
  void finish() override {}

  std::string written;

 private:
  std::size_t receive(char* into, std::size_t most) override;

  std::string input_;
  std::size_t at_ = 0;
};

// Until `from` ends.
void copy(Stream& from, Stream& to);

}  // namespace sandcast::net
