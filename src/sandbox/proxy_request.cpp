#include "sandbox/proxy_request.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sandcast::sandbox {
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

bool is_token(std::string_view word) {
  return !word.empty() &&
         text::lower(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") == npos;
}

bool has_control(std::string_view line) {
  return std::any_of(line.begin(), line.end(), [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
}

// Refuses whatever two servers could read in two ways: folded lines, spaces before a colon, conflicting lengths.
bool parse_headers(const std::vector<std::string_view>& lines, ProxyRequest& request) {
  std::optional<std::int64_t> length;
  bool chunked = false;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto colon = lines[i].find(':');
    const std::string name = text::lower(lines[i].substr(0, colon));
    if (colon == npos || !is_token(name)) return false;
    if (name == "content-length") {
      if (length) return false;
      length = text::to_integer(text::trim(lines[i].substr(colon + 1)));
      if (length.value_or(-1) < 0) return false;
    }
    chunked = chunked || name == "transfer-encoding";
    if (name.starts_with("proxy-") || text::is_one_of(name, {"host", "connection", "keep-alive", "upgrade"})) continue;
    request.headers.append(lines[i]).append("\r\n");
  }
  if (!chunked) request.body_bytes = static_cast<std::uint64_t>(length.value_or(0));
  return !(chunked && length);
}

State parse_http(std::string_view bytes, ProxyRequest& request) {
  std::vector<std::string_view> lines;
  std::size_t size = 0;
  for (;;) {
    const auto end = bytes.substr(0, max_head_bytes).find('\n', size);
    if (end == npos) return bytes.size() >= max_head_bytes ? State::too_large : State::incomplete;
    auto line = bytes.substr(size, end - size);
    if (line.ends_with('\r')) line.remove_suffix(1);
    size = end + 1;
    if (line.empty()) break;
    if (has_control(line)) return State::malformed;
    lines.push_back(line);
  }
  const auto words = text::split(lines.empty() ? "" : lines[0], ' ');
  if (words.size() != 3 || !is_token(words[0]) || text::contains(words[1], "\t") ||
      !text::is_one_of(words[2], {"HTTP/1.0", "HTTP/1.1"}) || !parse_headers(lines, request)) {
    return State::malformed;
  }
  if (text::lower(words[0]) == "connect") {
    request.protocol = ProxyRequest::Protocol::connect;
    return aim_at(request, parse_endpoint(words[1]), size);
  }
  const auto url = text::lower(words[1]).starts_with("http://") ? parse_url(words[1]) : std::nullopt;
  if (!url) return State::malformed;
  request.method = words[0];
  request.path = url->path.starts_with('/') ? url->path : "/" + url->path;
  request.version = words[2];
  return aim_at(request, url->endpoint, size);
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
                     absolute ? "http://" + authority : "", request.path, request.version, authority, request.headers,
                     more_headers);
}

}  // namespace sandcast::sandbox
