// A command's standard streams, from the side of the process that waits for it.
#pragma once

#include <array>
#include <chrono>

#include "base/unique_fd.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// Call before opening anything, which would otherwise take the place of a closed stream and be inherited.
void fill_closed_streams();

// The reading end, then the writing end; both close on exec.
std::array<UniqueFd, 2> make_pipe();

class Streams {
 public:
  // An InputError if one of our own streams is a folder, through which a command could reach the host's files.
  explicit Streams(bool capture);

  // In the child: makes them descriptors 0 to 2. False, with errno set, on failure. Does not allocate.
  bool adopt() const;

  // To poll: output, then errors; -1 when not captured.
  std::array<int, 2> readers() const { return {readers_[0].get(), readers_[1].get()}; }
  // Takes in what is waiting, without blocking. False when there was nothing.
  bool read_into(Outcome& outcome);

 private:
  std::array<UniqueFd, 3> childs_;
  std::array<UniqueFd, 2> readers_;
};

class Deadline {
 public:
  // 0 is none.
  explicit Deadline(int timeout_ms);
  bool passed() const { return std::chrono::steady_clock::now() >= at_; }

 private:
  std::chrono::steady_clock::time_point at_;
};

// Fills in the status and signal from what waitpid gave.
void set_wait_status(Outcome& outcome, int wait_status);

}  // namespace sandcast::sandbox
