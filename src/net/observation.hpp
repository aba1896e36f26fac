// What the sandbox decides on a command's connections, told as it happens.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "model/verdict.hpp"

namespace sandcast::net {

struct Observation {
  enum class Result : std::uint8_t {
    allowed,
    unlisted,         // no rule allows it
    private_address,  // a listed name that resolves to an address that the policy does not list
    unreachable,      // allowed, but it could not be resolved or dialled
    direct,           // the client ignored the proxy, so it had no route; only Linux sees these
  };

  Endpoint to;  // as the command asked; a Unix socket has its path as the host, and no port
  Result result = Result::allowed;
  Entry rule;          // the one that allows or denies it; empty when none does
  std::string detail;  // the refused address, or the network's error
  Need need;           // its source is `observed`
  std::size_t count = 1;

  // Nothing unless the policy is why it failed, and the command can have missed it.
  std::optional<DeniedNeed> denial() const;
};
Observation of_connection(const Endpoint& to, Observation::Result result, const Entry* rule = nullptr,
                          std::string detail = "");
Observation of_listening(int port);

// Called from any thread, perhaps just after the run has ended, so it must own what it uses.
using Observer = std::function<void(const Observation&)>;

// The connections of one command, with identical ones counted. Safe to share between threads.
class ConnectionLog {
 public:
  // Of each result, this many distinct decisions are kept, so a flood of one kind cannot hide another.
  static constexpr std::size_t max_entries = 1000;

  void record(const Observation& observation);
  std::vector<Observation> entries() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Observation> entries_;
};

}  // namespace sandcast::net
