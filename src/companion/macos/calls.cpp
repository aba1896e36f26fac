#include "companion/calls.hpp"
#include "companion/mounting.hpp"

#include <csignal>

namespace sandcast::companion {

Process Process::with_id(int pid) {
  return {pid, ""};
}

bool Process::is_running() const {
  return pid > 0 && ::kill(pid, 0) == 0;
}

bool can_tell_calls() {
  return false;
}

std::optional<RunningCall> call_in_network(const std::string& /*inode*/, const std::vector<Process>& /*agents*/) {
  return std::nullopt;
}

std::optional<RunningCall> call_of_peer(int /*unix_socket*/, const std::vector<Process>& /*agents*/) {
  return std::nullopt;
}

UniqueFd socket_in(const UniqueFd& /*network*/, int /*family*/) {
  return {};
}

UniqueFd lookout_in(const UniqueFd& /*network*/) {
  return {};
}

std::vector<LoopbackServer> servers_seen_by(const UniqueFd& /*lookout*/) {
  return {};
}

std::vector<MountSpace> mount_spaces(const std::vector<Process>& /*agents*/, int /*keeper*/) {
  return {};
}

bool mount_worktree_rules(const MountSpace& /*call*/, const FileRules& /*rules*/) {
  return false;
}

void quieten_placeholders(const MountSpace& /*call*/, const std::string& /*project*/) {}

std::string own_network() {
  return "";
}

}  // namespace sandcast::companion
