#include "net/proxy/request.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "base/text.hpp"

namespace sandcast::net {
namespace {

using State = ProxyRequest::State;

State aim_at(ProxyRequest& request, const std::optional<Endpoint>& to, std::size_t size) {
  if (!to || to->port == 0 || !is_valid_host(to->host)) return State::malformed;
  request.to = *to;
  request.size = size;
  return State::complete;
}

// RFC 1928.
State parse_socks(std::string_view bytes, ProxyRequest& request) {
  const auto byte = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(bytes[at])}; };
  if (bytes.size() < 2 || bytes.size() < 2 + byte(1)) return State::incomplete;
  if (bytes.substr(2, byte(1)).find('\0') == npos) return State::malformed;
  request.greeted = true;

  const std::size_t start = 2 + byte(1);
  if (bytes.size() < start + 5) return State::incomplete;
  constexpr std::size_t connect_command = 1;
  enum AddressType : std::uint8_t { v4 = 1, name = 3, v6 = 4 };
  const std::size_t type = byte(start + 3);
  if (byte(start) != 5 || byte(start + 1) != connect_command || (type != v4 && type != name && type != v6)) {
    return State::malformed;
  }
  const std::size_t address = start + (type == name ? 5 : 4);
  const std::size_t length = type == name ? byte(start + 4) : type == v4 ? 4 : 16;
  if (bytes.size() < address + length + 2) return State::incomplete;

  std::string host = text::lower(bytes.substr(address, length));
  if (std::array<char, INET6_ADDRSTRLEN> written{}; type != name) {
    host = ::inet_ntop(type == v4 ? AF_INET : AF_INET6, &bytes[address], written.data(), written.size());
  }
  if (host.ends_with('.')) host.pop_back();
  const auto port = static_cast<int>(byte(address + length) << 8U | byte(address + length + 1));
  return aim_at(request, Endpoint{host, port}, address + length + 2);
}

State parse_http(std::string_view bytes, ProxyRequest& request) {
  RequestParser parser;
  if (const State state = parser.take_head(bytes); state != State::complete) return state;
  const RequestHead& head = parser.head();
  if (text::lower(head.method) == "connect") {
    request.protocol = ProxyRequest::Protocol::connect;
    return aim_at(request, parse_endpoint(head.target), head.size);
  }
  const auto url = text::contains(head.target, "://") ? parse_url(head.target) : std::nullopt;
  if (!url || !text::is_one_of(url->scheme, {"http", "https"})) return State::malformed;
  if (url->scheme == "https") request.protocol = ProxyRequest::Protocol::https;
  request.method = head.method;
  request.path = url->path.starts_with('/') ? url->path : "/" + url->path;
  request.version = head.version;
  request.body_bytes = head.body_bytes;
  request.headers = head.headers;
  std::erase_if(request.headers, [](const auto& header) {
    const std::string name = text::lower(header.first);
    return name.starts_with("proxy-") || text::is_one_of(name, {"host", "connection", "keep-alive", "upgrade"});
  });
  return aim_at(request, url->endpoint, head.size);
}

}  // namespace

ProxyRequest parse_proxy_request(std::string_view received) {
  ProxyRequest request;
  if (received.starts_with('\5')) {
    request.protocol = ProxyRequest::Protocol::socks;
    request.state = parse_socks(received, request);
  } else {
    request.state = parse_http(received, request);
  }
  return request;
}

std::string forwarded_head(const ProxyRequest& request, bool absolute, std::string_view more_headers) {
  std::string authority = to_string(request.to);
  if (request.to.port == 80) authority.erase(authority.rfind(':'));
  return fmt::format("{} {}{} {}\r\nHost: {}\r\n{}{}Connection: close\r\n\r\n", request.method,
                     absolute ? "http://" + authority : "", request.path, request.version, authority,
                     header_lines(request.headers), more_headers);
}

}  // namespace sandcast::net
