// Whether a connection may leave, and by which way. The proxy and the Linux mediator act on these answers.
#pragma once

#include <optional>
#include <string>

#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

// Whether the command may reach this port of the host's loopback: by a `connect` rule, or a host rule that names it.
Decision reach_loopback(const NetworkRules& rules, int port);

// Whether the command may ask for this host at all. A name that passes is checked again once it is resolved.
Decision reach_host(const NetworkRules& rules, const Endpoint& to);

// Whether an address that an allowed host resolves to may be dialled. A loopback, private or link-local one must be
// listed itself, since anyone can point a name at it; a metadata address never may.
bool may_dial(const NetworkRules& rules, const Endpoint& address);

struct Upstream {
  Endpoint endpoint;
  std::string authorization;  // a header line, or empty
};

// The proxy to go through, if any. An InputError for one that is not a plain HTTP proxy.
std::optional<Upstream> upstream_for(const Routes& routes, const Endpoint& to, bool tunnel);

// Raises that error now, before the command runs, if the rules let any request get so far.
void check_upstreams(const Routes& routes, const NetworkRules& rules);

}  // namespace sandcast::sandbox
