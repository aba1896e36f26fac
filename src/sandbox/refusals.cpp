#include "sandbox/refusals.hpp"

#include "base/path.hpp"

namespace sandcast::sandbox {
namespace {

// The C library tries these for any lookup of a user or a name, and carries on without them.
bool is_optional_service(std::string_view socket) {
  return text::contains(socket, "/run/nscd/") || text::contains(socket, "/run/systemd/") ||
         text::contains(socket, "/sss/");
}

}  // namespace

std::vector<Need> refused_needs(const std::vector<Connection>& connections) {
  std::vector<Need> needs;
  for (const auto& [to, result, detail, count] : connections) {
    if (result == Connection::Result::allowed || result == Connection::Result::unreachable ||
        is_optional_service(to.host))
      continue;
    Need need{.kind = NeedKind::host, .target = to.host, .port = to.port, .source = Source::output};
    need.direct = result == Connection::Result::direct;
    if (result == Connection::Result::private_address) {
      need.target = detail;
      need.because = to.host + " is at this address, which is not a public one";
    }
    if (path::is_absolute(need.target)) {
      need.kind = NeedKind::socket;
    } else if (!need.direct && classify_host(need.target) == HostClass::loopback) {
      need.kind = NeedKind::connect;
      need.target = std::to_string(need.port);
      need.port = 0;
    }
    needs.push_back(std::move(need));
  }
  return needs;
}

}  // namespace sandcast::sandbox
