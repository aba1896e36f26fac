// What a client asks of the proxy, in HTTP or SOCKS5. All of it is hostile input; nothing here does I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/host.hpp"
#include "net/http.hpp"

namespace sandcast::net {

struct ProxyRequest {
  // With `https` the client asks in plain HTTP, and the proxy speaks TLS to the server.
  enum class Protocol : std::uint8_t { http, https, connect, socks };
  using State = Progress;

  Protocol protocol = Protocol::http;
  State state = State::incomplete;
  bool greeted = false;  // SOCKS: the client has offered to go on without authentication, and awaits the answer
  Endpoint to;           // a valid host, and a port above 0
  std::size_t size = 0;  // how many bytes it took; the rest is for the server

  // Of a request that is no tunnel.
  std::string method;
  std::string path;
  std::string version;
  Headers headers;                          // those to pass on
  std::optional<std::uint64_t> body_bytes;  // nothing when the body comes in chunks
};

// `received` is everything that the client has sent so far.
ProxyRequest parse_proxy_request(std::string_view received);

// A plain request's head as the server gets it or, with `absolute`, as an upstream proxy does. Its Host is the one
// that was judged, whatever the client said, and it ends the connection.
std::string forwarded_head(const ProxyRequest& request, bool absolute, std::string_view more_headers);

}  // namespace sandcast::net
