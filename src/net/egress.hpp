// Whether a connection may leave, and by which way. The proxy and the Linux mediator act on these answers.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/enforced.hpp"
#include "model/host.hpp"

namespace sandcast::net {

// How a host that the policy allows is reached.
struct Routes {
  std::string http_upstream;   // "http://[user:password@]host:port"; empty: dial directly
  std::string https_upstream;  // the same, for tunnels
  Strings bypass;              // entries of NO_PROXY
  // Host names that are served by a stand-in on this port of 127.0.0.1, and never resolved; "*" is every other host.
  // The policy still decides first. This is how probes pass the proxy with no internet.
  std::map<std::string, int, std::less<>> stand_ins;
  std::string authorities;  // a file of certificates to trust in place of the system's
};

// What these variables name: HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY in either case, and SSL_CERT_FILE.
Routes routes_from(const Environment& environment);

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

// The proxy to go through, as the user spelled it; empty when there is none.
std::string upstream_setting(const Routes& routes, const Endpoint& to, bool tunnel);
// The same, parsed. An InputError for one that is not a plain HTTP proxy.
std::optional<Upstream> upstream_for(const Routes& routes, const Endpoint& to, bool tunnel);

// Raises that error now, before the command runs, if the rules let any request get so far.
void check_upstreams(const Routes& routes, const NetworkRules& rules);

}  // namespace sandcast::net
