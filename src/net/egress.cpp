#include "net/egress.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "net/http.hpp"

namespace sandcast::net {
namespace {

using AddressBytes = std::array<std::uint8_t, 16>;

// IPv4 in its mapped form, so that all spellings of one address compare equal.
std::optional<AddressBytes> address_bytes(const std::string& host) {
  AddressBytes bytes{};
  const std::string mapped = text::contains(host, ":") ? host : "::ffff:" + host;
  return ::inet_pton(AF_INET6, mapped.c_str(), bytes.data()) == 1 ? std::optional(bytes) : std::nullopt;
}

template <class Matches>
const Entry* listed(const NetworkRules& rules, int port, Matches matches) {
  if (rules.mode != NetworkRules::Mode::listed) return nullptr;
  for (const auto& entry : rules.allowed) {
    const auto rule = parse_endpoint(entry.value);
    if (rule && (rule->port == 0 || rule->port == port) && matches(rule->host)) return &entry;
  }
  return nullptr;
}

bool in_network(const std::string& host, const std::string& network) {
  const auto slash = network.find('/');
  const auto address = address_bytes(host);
  const auto base = address_bytes(network.substr(0, slash));
  const auto bits = text::to_integer(network.substr(slash + 1)).value_or(-1);
  const auto length = bits + (text::contains(network, ":") ? 0 : 96);
  if (!address || !base || bits < 0 || length > 128) return false;
  for (std::size_t bit = 0; bit < static_cast<std::size_t>(length); ++bit) {
    if ((((*address)[bit / 8] ^ (*base)[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool bypasses(std::string entry, const Endpoint& to) {
  if (text::contains(entry, "/")) return in_network(to.host, entry);
  if (entry == "*") return true;
  entry.erase(0, entry.find_first_not_of("*."));
  return host_matches(entry, to.host, to.port) || host_matches("*." + entry, to.host, to.port);
}

// Lower case wins, as it does for curl.
std::string either_case(const Environment& environment, std::string_view name) {
  const std::string value = value_of(environment, text::lower(name));
  return value.empty() ? value_of(environment, name) : value;
}

Upstream parse_upstream(const std::string& setting, bool tunnel) {
  const std::string spelled = text::contains(setting, "://") ? setting : "http://" + setting;
  const auto url = parse_url(spelled);
  if (!url || url->scheme != "http" || !is_valid_host(url->endpoint.host)) {
    // The value is not repeated, as it may hold a password.
    throw InputError(tunnel ? "HTTPS_PROXY or ALL_PROXY" : "HTTP_PROXY or ALL_PROXY", "is not an http:// proxy",
                     "Set it to http://HOST:PORT, unset it, or give --offline.");
  }
  const auto start = spelled.find("://") + 3;
  const std::string authority = spelled.substr(start, spelled.size() - url->path.size() - start);
  const auto at = authority.rfind('@');
  if (at == std::string::npos) return {url->endpoint, ""};
  return {url->endpoint, "Proxy-Authorization: " + basic_login(percent_decoded(authority.substr(0, at))) + "\r\n"};
}

}  // namespace

Routes routes_from(const Environment& environment) {
  Routes routes{either_case(environment, "HTTP_PROXY"), either_case(environment, "HTTPS_PROXY")};
  for (std::string* upstream : {&routes.http_upstream, &routes.https_upstream}) {
    if (upstream->empty()) *upstream = either_case(environment, "ALL_PROXY");
  }
  routes.bypass = text::words(text::replace_all(text::lower(either_case(environment, "NO_PROXY")), ",", " "));
  routes.authorities = value_of(environment, "SSL_CERT_FILE");
  return routes;
}

Decision reach_loopback(const NetworkRules& rules, int port) {
  if (const Decision by_port = rules.connecting(std::to_string(port)); by_port.allowed) return by_port;
  const Entry* entry =
      listed(rules, port, [](const std::string& host) { return classify_host(host) == HostClass::loopback; });
  return {entry != nullptr, entry};
}

Decision reach_host(const NetworkRules& rules, const Endpoint& to) {
  const HostClass kind = classify_host(to.host);
  if (kind == HostClass::metadata) return {};
  return kind == HostClass::loopback ? reach_loopback(rules, to.port) : rules.host(to.host, to.port);
}

bool may_dial(const NetworkRules& rules, const Endpoint& address) {
  const HostClass kind = classify_host(address.host);
  if (kind == HostClass::public_address) return true;
  if (kind == HostClass::loopback) return reach_loopback(rules, address.port).allowed;
  const auto bytes = address_bytes(address.host);
  return bytes && kind != HostClass::metadata &&
         listed(rules, address.port, [&](const std::string& host) { return address_bytes(host) == bytes; }) != nullptr;
}

std::string upstream_setting(const Routes& routes, const Endpoint& to, bool tunnel) {
  const auto bypassed = [&](const std::string& entry) { return bypasses(entry, to); };
  if (classify_host(to.host) == HostClass::loopback ||
      std::any_of(routes.bypass.begin(), routes.bypass.end(), bypassed))
    return "";
  return tunnel ? routes.https_upstream : routes.http_upstream;
}

std::optional<Upstream> upstream_for(const Routes& routes, const Endpoint& to, bool tunnel) {
  const std::string setting = upstream_setting(routes, to, tunnel);
  return setting.empty() ? std::nullopt : std::optional(parse_upstream(setting, tunnel));
}

void check_upstreams(const Routes& routes, const NetworkRules& rules) {
  if (rules.mode != NetworkRules::Mode::open && (rules.mode == NetworkRules::Mode::closed || rules.allowed.empty())) {
    return;
  }
  if (!routes.http_upstream.empty()) parse_upstream(routes.http_upstream, false);
  if (!routes.https_upstream.empty()) parse_upstream(routes.https_upstream, true);
}

}  // namespace sandcast::net
