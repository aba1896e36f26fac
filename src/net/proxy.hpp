// The egress proxy: HTTP, CONNECT and SOCKS5 on one port. It also carries the streams of granted loopback ports.
// Its thread starts with its first job, so a command that never connects does not pay for it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>

#include "base/unique_fd.hpp"
#include "net/egress.hpp"
#include "net/observation.hpp"
#include "net/sockets.hpp"

namespace sandcast::net {

struct ProxySettings {
  NetworkRules rules;
  Routes routes;
  Observer observer = [](const Observation&) {};
  std::size_t max_connections = 4096;                               // more are refused
  std::chrono::milliseconds setup_time = std::chrono::seconds(30);  // for the request, and for each address
  std::chrono::milliseconds idle_time = std::chrono::minutes(10);

  std::function<Strings(const std::string&)> resolve = resolve_name;
  // Where an address that has passed every check is really dialled. Tests keep their traffic on loopback with it.
  std::function<Endpoint(const Endpoint&)> dial_at = [](const Endpoint& address) { return address; };
};

// Safe to share between threads. All descriptors are TCP sockets.
class Proxy {
 public:
  explicit Proxy(ProxySettings settings);
  // Closes every connection.
  ~Proxy();

  // Answers the proxy's clients on a listening socket.
  void serve(UniqueFd listener);
  // Joins two connected sockets.
  void relay(UniqueFd one, UniqueFd other);
  // Joins each client of `listener` to a socket from `dial`, which must not block.
  void forward(UniqueFd listener, std::function<UniqueFd()> dial);

  const NetworkRules& rules() const { return settings_.rules; }
  void report(const Observation& observation) const { settings_.observer(observation); }

 private:
  class Loop;
  Loop& loop();

  ProxySettings settings_;

  std::once_flag started_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sandcast::net
