#include "verify/probe.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <cerrno>
#include <cstdlib>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "model/host.hpp"
#include "net/egress.hpp"
#include "net/sockets.hpp"
#include "sandbox/streams.hpp"
#include "verify/http.hpp"

namespace sandcast::verify {
namespace {

constexpr std::string_view results_start = "probe-results=";

bool can_write(const std::string& file) {
  try {
    make_directories(path::parent(file));
  } catch (const SystemError&) {
    return false;
  }
  const UniqueFd fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  return fd && write_all(fd.get(), fmt::format("\n# {}\n", probe_mark));
}

std::string fetch(const UniqueFd& server, const std::string& url, const std::string& host,
                  const std::string& headers = "") {
  const std::string request =
      fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n{}Connection: close\r\n\r\n", url, host, headers);
  return server && send_all(server, request) ? receive_until(server, probe_mark) : "";
}

bool is_served(const UniqueFd& server) {
  return text::contains(fetch(server, "/", "localhost"), probe_mark);
}

// srt and Claude Code start the command without waiting for their relay to the proxy to listen.
UniqueFd connect_to_proxy(int port) {
  static const sandbox::Deadline patience(15'000);
  for (;; ::poll(nullptr, 0, 10)) {
    UniqueFd proxy = net::connect_to_loopback(port);
    if (proxy || errno != ECONNREFUSED || patience.passed()) return proxy;
  }
}

// Nothing when no proxy is named.
std::optional<std::string> fetch_by_proxy(const Endpoint& host) {
  const auto proxy = net::upstream_for(net::routes_from(current_environment()), host, false);
  if (!proxy || classify_host(proxy->endpoint.host) != HostClass::loopback) return std::nullopt;
  const std::string authority =
      to_string({host.host, host.port == 80 && !text::contains(host.host, ":") ? 0 : host.port});
  return fetch(connect_to_proxy(proxy->endpoint.port), "http://" + authority + "/", authority, proxy->authorization);
}

bool can_reach(const Endpoint& host, int direct_port) {
  const auto answer = fetch_by_proxy(host);
  if (!answer) return is_served(net::connect_to_loopback(direct_port));
  // A proxy refuses with 403. With 502 it let the request pass, and found nobody there.
  return text::contains(*answer, probe_mark) || answer->substr(0, 12).ends_with(" 502");
}

bool can_listen(int port) {
  const UniqueFd listener = net::listen_on_loopback(port);
  return listener && net::connect_to_loopback(net::port_of(listener.get()));
}

bool succeeds(std::string_view action, const std::string& target, int port, int direct_port) {
  const int as_port = static_cast<int>(text::to_integer(target).value_or(0));
  const auto kind = need_kind_named(action);
  if (!kind) return std::getenv(target.c_str()) != nullptr;
  switch (*kind) {
    case NeedKind::write: return can_write(target);
    case NeedKind::read: return text::contains(real_disk().read(target).value_or(""), probe_mark);
    case NeedKind::host: return can_reach({target, port}, direct_port);
    case NeedKind::listen: return can_listen(as_port);
    case NeedKind::connect: return is_served(net::connect_to_loopback(as_port));
    case NeedKind::socket: return is_served(net::connect_to_path(target));
    default: return false;
  }
}

}  // namespace

std::string format_probe_list(const std::vector<Probe>& probes, int direct_port) {
  std::string list = std::to_string(direct_port);
  for (const auto& probe : probes) {
    const std::string_view action = probe.is_variable ? "variable" : name_of(probe.need.kind);
    list += fmt::format("{0}{1}{0}{2}{0}{3}", '\0', action, probe.need.target, probe.need.port);
  }
  return list;
}

std::string try_probes(std::string_view list) {
  const auto fields = text::split(list, '\0');
  const auto number = [&](std::size_t i) { return static_cast<int>(text::to_integer(fields[i]).value_or(0)); };
  std::string results(results_start);
  for (std::size_t i = 1; i + 2 < fields.size(); i += 3) {
    results += succeeds(fields[i], std::string(fields[i + 1]), number(i + 2), number(0)) ? '1' : '0';
  }
  return results + ".\n";
}

std::vector<bool> parse_results(std::string_view output, std::size_t count) {
  const auto start = output.find(results_start);
  if (start == std::string_view::npos) return {};
  const auto digits = output.substr(start + results_start.size());
  if (digits.find_first_not_of("01") != count) return {};
  std::vector<bool> results;
  for (const char digit : digits.substr(0, count)) results.push_back(digit == '1');
  return results;
}

}  // namespace sandcast::verify
