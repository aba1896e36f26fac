#include "net/observation.hpp"

#include <utility>

#include "base/path.hpp"

namespace sandcast::net {
namespace {

// The C library tries these for any lookup of a user or a name, and carries on without them.
bool is_optional_service(std::string_view socket) {
  return text::contains(socket, "/run/nscd/") || text::contains(socket, "/run/systemd/") ||
         text::contains(socket, "/sss/");
}

}  // namespace

Observation of_connection(const Endpoint& to, Observation::Result result, const Entry* rule, std::string detail) {
  Need need{.kind = NeedKind::host, .target = to.host, .port = to.port, .source = Source::observed};
  need.direct = result == Observation::Result::direct;
  if (result == Observation::Result::private_address) {
    need.target = detail;
    need.because = to.host + " is at this address, which is not a public one";
  }
  if (path::is_absolute(need.target)) {
    need.kind = NeedKind::socket;
  } else if (!need.direct && classify_host(need.target) == HostClass::loopback) {
    need.kind = NeedKind::connect;
    need.target = std::to_string(std::exchange(need.port, 0));
  }
  return {to, result, rule != nullptr ? *rule : Entry(), std::move(detail), std::move(need)};
}

Observation of_listening(int port) {
  return {.to = {"localhost", port},
          .need = {.kind = NeedKind::listen, .target = std::to_string(port), .source = Source::observed}};
}

std::optional<DeniedNeed> Observation::denial() const {
  if (result == Result::allowed || result == Result::unreachable || is_optional_service(to.host)) return std::nullopt;
  if (result == Result::direct) return DeniedNeed{need, Cause::inexpressible, Barrier::proxy_only};
  if (!rule.value.empty()) return DeniedNeed{need, Cause::guard, Barrier::entry, rule};
  const bool is_metadata = need.kind == NeedKind::host && classify_host(need.target) == HostClass::metadata;
  return is_metadata ? DeniedNeed{need, Cause::guard, Barrier::metadata_address} : DeniedNeed{need};
}

void ConnectionLog::record(const Observation& observation) {
  const std::lock_guard lock(mutex_);
  if (observation.need.kind == NeedKind::listen) {
    // Those were a client waiting for the command's own server.
    std::erase_if(entries_, [&](const Observation& entry) {
      return entry.result == Observation::Result::unlisted && entry.to == observation.to;
    });
    return;
  }
  std::size_t alike = 0;
  for (auto& entry : entries_) {
    if (entry.result != observation.result) continue;
    ++alike;
    if (entry.to == observation.to && entry.rule == observation.rule && entry.detail == observation.detail) {
      ++entry.count;
      return;
    }
  }
  if (alike < max_entries) entries_.push_back(observation);
}

std::vector<Observation> ConnectionLog::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

}  // namespace sandcast::net
