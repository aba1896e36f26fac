#include "broker/outside.hpp"

#include <algorithm>

#include "net/sockets.hpp"

namespace sandcast::broker {
namespace {

constexpr int max_redirects = 3;

Endpoint checked_address(const Endpoint& server, const std::string& forge) {
  Strings addresses = classify_host(server.host) == HostClass::metadata ? Strings() : net::resolve_name(server.host);
  const Strings own = net::resolve_name(parse_endpoint(forge).value_or(Endpoint()).host);
  std::erase_if(addresses, [&](const std::string& address) {
    return classify_host(address) != HostClass::public_address && !text::is_one_of(address, own);
  });
  if (addresses.empty()) throw net::StreamError(forge + " pointed to " + server.host + ", which has no public address");
  // IPv4 is the likelier to have a route.
  std::stable_partition(addresses.begin(), addresses.end(),
                        [](const std::string& one) { return !text::contains(one, ":"); });
  return {addresses.front(), server.port};
}

}  // namespace

bool is_redirect(const net::HttpsResponse& response) {
  return response.status / 100 == 3 && !net::header_of(response.headers, "location").empty();
}

net::HttpsResponse Outside::send_to_given(const std::string& url, const std::string& forge, net::HttpsRequest request,
                                          const net::BodyRouter& route) {
  std::string next = url;
  for (int hops = 0;; ++hops) {
    const auto given = parse_url(next);
    if (!given || given->scheme != "https" || !is_valid_host(given->endpoint.host) || hops > max_redirects)
      throw net::StreamError(forge + " pointed to an address that is not HTTPS, or redirects too often");
    request.server = given->endpoint;
    request.path = given->path.starts_with('/') ? given->path : "/" + given->path;
    const bool is_direct = net::upstream_setting(https.routes(), request.server, true).empty();
    if (!is_direct && classify_host(request.server.host) > HostClass::public_address)
      throw net::StreamError(forge + " pointed to an address that is not a public one");
    request.address = is_direct ? std::optional(checked_address(request.server, forge)) : std::nullopt;
    net::HttpsResponse response = https.send(request, [&](const net::HttpsResponse& head) {
      return route && !is_redirect(head) ? route(head) : net::BodySink();
    });
    if (!is_redirect(response) || request.method != "GET") return response;
    next = net::header_of(response.headers, "location");
    request.headers.clear();
  }
}

}  // namespace sandcast::broker
