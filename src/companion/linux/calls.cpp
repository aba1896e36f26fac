#include "companion/calls.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/disk.hpp"
#include "companion/tickets.hpp"
#include "net/stream.hpp"

namespace sandcast::companion {
namespace {

constexpr int max_ancestors = 512;

std::string proc_file(int pid, std::string_view name) {
  UniqueFd file(::open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
  net::FdStream stream(std::move(file));
  try {
    while (stream.wait_for_more()) {
    }
  } catch (const net::StreamError&) {
    return "";
  }
  return std::string(stream.waiting());
}

struct Status {
  int parent = 0;
  std::string started;  // empty once it has ended
};

Status status_of(int pid) {
  // The name in brackets may hold anything.
  const std::string line = proc_file(pid, "stat");
  const Strings fields = text::words(std::string_view(line).substr(line.rfind(')') + 1));
  constexpr std::size_t start_time = 19;
  if (fields.size() <= start_time || fields[0] == "Z") return {};
  return {static_cast<int>(text::to_integer(fields[1]).value_or(0)), fields[start_time]};
}

std::string namespace_of(const std::string& process, std::string_view kind) {
  struct stat facts {};
  return ::stat(fmt::format("/proc/{}/ns/{}", process, kind).c_str(), &facts) == 0 ? std::to_string(facts.st_ino) : "";
}

std::string ticket_of(int keeper) {
  const std::string variables = '\0' + proc_file(keeper, "environ");
  const std::string name = fmt::format("{}{}=", '\0', codex_call_variable);
  // Only the last argument holds the command. Others name files of the project, which a command can choose.
  const std::string arguments = proc_file(keeper, "cmdline");
  const std::string marker = std::string(ticket_marker) + " ";
  if (const auto at = variables.find(name); at != npos)
    return variables.substr(at + name.size(), variables.find('\0', at + 1) - at - name.size());
  const auto at = arguments.find(marker, arguments.rfind('\0', arguments.size() - 2) + 1);
  return at == npos ? "" : arguments.substr(at + marker.size(), arguments.find(';', at) - at - marker.size());
}

std::optional<RunningCall> call_of(int pid, const std::vector<Process>& agents) {
  RunningCall call;
  const std::string own_processes = namespace_of("self", "pid");
  // One that shares our processes runs in no sandbox of the client's.
  if (namespace_of(std::to_string(pid), "pid") == own_processes) return std::nullopt;
  for (int steps = 0; pid > 0 && steps < max_ancestors; ++steps) {
    const Status status = status_of(pid);
    const Process process{pid, status.started};
    if (std::find(agents.begin(), agents.end(), process) != agents.end()) {
      call.ticket = ticket_of(call.keeper.pid);
      return call.keeper.is_running() ? std::optional(std::move(call)) : std::nullopt;
    }
    if (call.keeper.pid == 0 && namespace_of(std::to_string(pid), "pid") == own_processes) call.keeper = process;
    pid = status.parent;
  }
  return std::nullopt;
}

UniqueFd open_namespace(int pid, std::string_view kind) {
  return UniqueFd(::open(fmt::format("/proc/{}/ns/{}", pid, kind).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string number_of(const UniqueFd& space) {
  struct stat facts {};
  return ::fstat(space.get(), &facts) == 0 ? std::to_string(facts.st_ino) : "none";
}

std::optional<RunningCall> call_with_network(int pid, const std::vector<Process>& agents) {
  UniqueFd network = open_namespace(pid, "net");
  auto call = call_of(pid, agents);
  // The number may have gone to another process meanwhile.
  if (!call || number_of(network) != namespace_of(std::to_string(pid), "net")) return std::nullopt;
  call->network_number = number_of(network);
  if (call->network_number != own_network()) call->network = std::move(network);
  return call;
}

}  // namespace

Process Process::with_id(int pid) {
  return {pid, status_of(pid).started};
}

bool Process::is_running() const {
  return !started.empty() && status_of(pid).started == started;
}

bool can_tell_calls() {
  return true;
}

std::optional<RunningCall> call_in_network(const std::string& inode, const std::vector<Process>& agents) {
  if (inode.empty() || inode == own_network()) return std::nullopt;
  for (const auto& name : real_disk().list("/proc")) {
    const auto pid = text::to_integer(name);
    if (!pid || namespace_of(name, "net") != inode) continue;
    if (auto call = call_with_network(static_cast<int>(*pid), agents); call && call->network_number == inode)
      return call;
  }
  return std::nullopt;
}

std::optional<RunningCall> call_of_peer(int unix_socket, const std::vector<Process>& agents) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(unix_socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? call_with_network(peer.pid, agents)
                                                                               : std::nullopt;
}

std::vector<MountSpace> mount_spaces(const std::vector<Process>& agents, int keeper) {
  std::vector<MountSpace> found;
  Strings seen{"", namespace_of("self", "mnt")};
  for (const auto& name : real_disk().list("/proc")) {
    const int pid = static_cast<int>(text::to_integer(name).value_or(0));
    const std::string inode = pid == 0 ? "" : namespace_of(name, "mnt");
    if (text::is_one_of(inode, seen)) continue;
    UniqueFd space = open_namespace(pid, "mnt");
    const auto call = call_of(pid, agents);
    if (!call || number_of(space) != namespace_of(name, "mnt")) continue;
    seen.push_back(inode);
    if (keeper == 0 || call->keeper.pid == keeper) found.push_back({std::move(space), pid});
  }
  return found;
}

std::string own_network() {
  return namespace_of("self", "net");
}

}  // namespace sandcast::companion
