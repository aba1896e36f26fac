#include "verify/observe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <cerrno>
#include <set>

#include "base/error.hpp"
#include "base/path.hpp"
#include "net/sockets.hpp"
#include "verify/http.hpp"
#include "verify/interruption.hpp"
#include "verify/platform.hpp"

namespace sandcast::verify {
namespace {

constexpr std::size_t max_output_quoted = 600;

// The servers that the probes try to reach. A probe whose port belongs to someone else is dropped, never aimed at it.
struct StandIns {
  StandIns(const std::vector<Probe>& probes, bool is_isolated) {
    listeners.push_back(net::listen_on_loopback(0));
    if (!listeners[0]) throw SystemError("listen on loopback", errno);
    port = net::port_of(listeners[0].get());
    std::set<int> web_ports;
    for (const auto& probe : probes) {
      const Need& need = probe.need;
      const int as_port = static_cast<int>(text::to_integer(need.target).value_or(0));
      bool is_possible = true;
      if (need.kind == NeedKind::host && is_isolated && web_ports.insert(need.port).second) {
        listeners.push_back(net::listen_on_all_ipv6(need.port));
      } else if (need.kind == NeedKind::listen) {
        is_possible = static_cast<bool>(net::listen_on_loopback(as_port));
      } else if (need.kind == NeedKind::connect || need.kind == NeedKind::socket) {
        if (need.kind == NeedKind::socket) prepare_socket(need.target);
        listeners.push_back(need.kind == NeedKind::socket ? net::listen_on_path(need.target)
                                                          : net::listen_on_loopback(as_port));
        is_possible = static_cast<bool>(listeners.back());
      }
      possible.push_back(is_possible);
    }
    std::erase_if(listeners, [](const UniqueFd& listener) { return !listener; });
  }

  static void prepare_socket(const std::string& path) {
    make_directories(path::parent(path));
    remove_tree(path);
  }

  std::vector<UniqueFd> listeners;
  std::vector<bool> possible;
  int port = 0;
};

// A write into a hidden folder can succeed and then be lost, so only what reached the disk counts.
bool took_effect(const Probe& probe) {
  return probe.is_variable || probe.need.kind != NeedKind::write ||
         text::contains(real_disk().read(probe.need.target).value_or(""), probe_mark);
}

std::string observe_here(const std::vector<Probe>& probes, const Replica& replica, ProbeRun launch,
                         const std::string& title, const std::function<std::string(const ProbeRun&)>& run) {
  Strings hosts;
  for (const auto& probe : probes) {
    if (probe.is_variable) launch.environment[probe.need.target] = probe_mark;
    if (probe.need.kind == NeedKind::host) hosts.push_back(probe.need.target);
  }
  const bool is_isolated = leave_the_network(hosts, replica.root());
  StandIns stand_ins(probes, is_isolated);
  std::vector<Probe> tried;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    if (stand_ins.possible[i]) tried.push_back(probes[i]);
  }
  const std::string list = replica.root() + "/probes";
  write_atomically(list, format_probe_list(tried, stand_ins.port));
  launch.argv = {own_program(), probe_option, list};
  launch.stand_in_port = stand_ins.port;
  if (!is_isolated && !launch.program.empty()) {
    // The enforcer's own proxy is asked to hand every request on to the stand-in.
    for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY"})
      launch.environment[name] = fmt::format("http://127.0.0.1:{}", stand_ins.port);
    launch.environment["NO_PROXY"] = "127.0.0.1,localhost";
  }

  const HttpServer server(std::move(stand_ins.listeners), [](std::string_view, std::string_view) {
    return HttpServer::Answer{"text/plain", std::string(probe_mark)};
  });
  const std::string output = run(launch);
  const auto results = parse_results(output, tried.size());
  if (results.empty()) {
    const std::string said(text::trim(output).substr(0, max_output_quoted));
    throw InputError("", "the probes did not run under " + title,
                     said.empty() ? "It printed nothing." : "It said: " + said);
  }
  std::string observed;
  for (std::size_t i = 0, next = 0; i < probes.size(); ++i) {
    const Observed result = !stand_ins.possible[i]                      ? Observed::port_in_use
                            : results[next++] && took_effect(probes[i]) ? Observed::allowed
                                                                        : Observed::denied;
    observed += static_cast<char>(result);
  }
  return observed;
}

// An enforcer runs in a session of its own, where Ctrl-C does not reach it.
int wait_for_probes(pid_t child, const std::string& group_file) {
  int status = 0;
  for (bool ended = false; ::waitpid(child, &status, WNOHANG) == 0; ::poll(nullptr, 0, 5)) {
    if (ended || !DeferredInterruption::is_pending()) continue;
    const auto group = text::to_integer(text::trim(real_disk().read(group_file).value_or(""))).value_or(0);
    ended = group > 1 && ::kill(-static_cast<pid_t>(group), SIGKILL) == 0;
  }
  return status;
}

}  // namespace

std::string in_child(const Replica& replica, ProbeRun launch, const std::function<std::string(ProbeRun)>& work) {
  launch.site = &replica.site();
  launch.environment.insert(replica.site().environment.begin(), replica.site().environment.end());
  launch.group_file = replica.root() + "/group";
  const std::string group_file = launch.group_file;
  const std::string answer_file = replica.root() + "/answer";
  const pid_t child = ::fork();
  if (child < 0) throw SystemError("start the probes", errno);
  if (child == 0) {
    std::string answer;
    int status = 0;
    try {
      answer = work(std::move(launch));
    } catch (const std::exception& error) {
      answer = error.what();
      status = 1;
    }
    const UniqueFd file(::open(answer_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    ::_exit(file && write_all(file.get(), answer) ? status : 1);
  }
  const int status = wait_for_probes(child, group_file);
  if (DeferredInterruption::is_pending()) throw InputError("", "the probes were interrupted", "");
  std::string answer = real_disk().read(answer_file).value_or("the probes were interrupted");
  if (status != 0) throw InputError("", answer, "");
  return answer;
}

std::vector<Observed> observe(const std::vector<Probe>& probes, const Replica& replica, ProbeRun launch,
                              const std::string& title, const std::function<std::string(const ProbeRun&)>& run) {
  const std::string answer = in_child(replica, std::move(launch), [&](ProbeRun ready) {
    return observe_here(probes, replica, std::move(ready), title, run);
  });
  if (answer.size() != probes.size()) throw InputError("", answer, "");
  std::vector<Observed> observed;
  for (const char result : answer) observed.push_back(static_cast<Observed>(result));
  return observed;
}

}  // namespace sandcast::verify
