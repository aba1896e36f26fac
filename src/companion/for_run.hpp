// The broker for one `sandcast run`. It lives in that process, and only that sandbox may use its socket.
#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/files.hpp"
#include "companion/server.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::companion {

class BrokerForRun {
 public:
  // Changes `enforced` and `job` so that the command finds it. `confirms` is asked about verbs that a person confirms.
  BrokerForRun(const Policy& policy, Enforced& enforced, sandbox::Job& job,
               const std::function<bool(const std::string&)>& confirms);
  BrokerForRun(const BrokerForRun&) = delete;
  BrokerForRun& operator=(const BrokerForRun&) = delete;
  ~BrokerForRun();

 private:
  Tickets tickets_;
  std::string id_ = new_ticket_id();
  std::optional<TempDir> folder_;
  std::optional<TempDir> short_folder_;
  std::string socket_;
  UniqueFd listener_;
  std::atomic<bool> is_ending_ = false;
  std::thread thread_;
};

}  // namespace sandcast::companion
