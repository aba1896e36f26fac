// Which call of an agent's a process belongs to, and the way into that call's network. Only Linux can tell; on macOS a
// call is known by the ticket that it shows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.hpp"

namespace sandcast::companion {

// Where a shim finds the broker inside a Linux call. Above the ports that the kernel hands out.
inline constexpr int call_port = 61'983;

// A process, told apart from a later one with the same number.
struct Process {
  int pid = 0;
  std::string started;

  static Process with_id(int pid);
  bool is_running() const;
  bool operator==(const Process&) const = default;
};

struct RunningCall {
  Process keeper;      // the client's last process outside the sandbox, which no command can change
  std::string ticket;  // from that process's arguments or variables; empty when the call has none of its own
  UniqueFd network;    // its namespace; unset when it shares ours
};

bool can_tell_calls();
// Nothing unless it was started by one of these agents.
std::optional<RunningCall> call_in_network(const std::string& inode, const std::vector<Process>& agents);
std::optional<RunningCall> call_of_peer(int unix_socket, const std::vector<Process>& agents);
// A TCP socket that belongs to that network.
UniqueFd socket_in(const UniqueFd& network, int family);

// The number that names this process's own network; empty where there is none.
std::string own_network();

}  // namespace sandcast::companion
