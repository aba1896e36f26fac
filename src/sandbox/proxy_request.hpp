// What a client asks of the proxy, in HTTP or SOCKS5. All of it is hostile input; nothing here does I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/host.hpp"

namespace sandcast::sandbox {

inline constexpr std::size_t max_head_bytes = std::size_t{32} << 10U;

struct ProxyRequest {
  enum class Protocol : std::uint8_t { http, connect, socks };
  enum class State : std::uint8_t { incomplete, complete, malformed, too_large };

  Protocol protocol = Protocol::http;
  State state = State::incomplete;
  bool greeted = false;  // SOCKS: the client has offered to go on without authentication, and awaits the answer
  Endpoint to;           // a valid host, and a port above 0
  std::size_t size = 0;  // how many bytes it took; the rest is for the server

  // Plain HTTP only.
  std::string method;
  std::string path;
  std::string version;
  std::string headers;                      // those to pass on, each ending in CRLF
  std::optional<std::uint64_t> body_bytes;  // nothing when the body comes in chunks
};

// `received` is everything that the client has sent so far.
ProxyRequest parse_proxy_request(std::string_view received);

// A plain request's head as the server gets it or, with `absolute`, as an upstream proxy does. Its Host is the one
// that was judged, whatever the client said, and it ends the connection.
std::string forwarded_head(const ProxyRequest& request, bool absolute, std::string_view more_headers);

}  // namespace sandcast::sandbox
