// The decisions on one command's connections. Safe to share between threads.
#pragma once

#include <mutex>
#include <vector>

#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

class ConnectionLog {
 public:
  // Of each result, this many distinct decisions are kept, so a flood of one kind cannot hide another.
  static constexpr std::size_t max_entries = 1000;

  void record(Connection connection);
  // Drops refusals of a loopback port: they were a client waiting for the command's own server.
  void forget_refusals_of(int loopback_port);
  std::vector<Connection> entries() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Connection> entries_;
};

}  // namespace sandcast::sandbox
