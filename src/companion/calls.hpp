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
  std::string network_number;
};

bool can_tell_calls();
// Nothing unless it was started by one of these agents.
std::optional<RunningCall> call_in_network(const std::string& inode, const std::vector<Process>& agents);
std::optional<RunningCall> call_of_peer(int unix_socket, const std::vector<Process>& agents);
// A TCP socket that belongs to that network, or to ours if there is none.
UniqueFd socket_in(const UniqueFd& network, int family);

struct LoopbackServer {
  int port = 0;
  int family = 0;  // by which it is reached
};
// A socket through which servers_seen_by() looks into that network.
UniqueFd lookout_in(const UniqueFd& network);
// The TCP servers that answer on its loopback.
std::vector<LoopbackServer> servers_seen_by(const UniqueFd& lookout);

// A running call's view of the files.
struct MountSpace {
  UniqueFd space;
  int pid = 0;  // of a process in it
};
// Of all of these agents' calls, or of the one with that keeper.
std::vector<MountSpace> mount_spaces(const std::vector<Process>& agents, int keeper = 0);

// The number that names this process's own network; empty where there is none.
std::string own_network();

}  // namespace sandcast::companion
