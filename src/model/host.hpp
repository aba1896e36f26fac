// Host names, addresses and URLs as text. Nothing here resolves a name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sandcast {

struct Endpoint {
  std::string host;  // lower case, no trailing dot, IPv6 without brackets
  int port = 0;      // 0: not given

  bool operator==(const Endpoint&) const = default;
};

// "host", "host:443", "[::1]:80" or "::1". The host is not validated.
std::optional<Endpoint> parse_endpoint(std::string_view text);
std::string to_string(const Endpoint& endpoint);

struct Url {
  std::string scheme;
  Endpoint endpoint;  // the port is the scheme's own when the URL gives none
  std::string path;   // user name and password are dropped
};

// "scheme://[user@]host[:port]/path", or git's "user@host:path", whose scheme is "ssh".
std::optional<Url> parse_url(std::string_view text);

// A malformed escape stays as it is.
std::string percent_decoded(std::string_view encoded);
// Leaves only letters, digits and "-._~" as they are.
std::string percent_encoded(std::string_view plain);

// A DNS name or an IP address; no wildcard.
bool is_valid_host(std::string_view host);

enum class HostClass : std::uint8_t { name, public_address, loopback, private_address, link_local, metadata };

// Knows every spelling that inet_aton takes, IPv4 within IPv6, "localhost", and the clouds' metadata names.
// Multicast and reserved ranges count as private; the documentation ranges count as public.
HostClass classify_host(std::string_view host);

// "a.example" is exact, "*.a.example" is subdomains, "**.a.example" adds the apex, "*" is everything.
// No wildcard but the last matches an address. A ":port" suffix limits the port, unless `port` is 0.
bool host_matches(std::string_view pattern, std::string_view host, int port);

}  // namespace sandcast
