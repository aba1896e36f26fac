#include "model/host.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace sandcast {
namespace {

int default_port(std::string_view scheme) {
  if (text::is_one_of(scheme, {"https", "wss"})) return 443;
  if (text::is_one_of(scheme, {"http", "ws"})) return 80;
  if (scheme == "ssh" || scheme == "sftp") return 22;
  if (scheme == "git") return 9418;
  return scheme == "ftp" ? 21 : 0;
}

HostClass classify_v4(std::uint32_t address) {
  const auto within = [&](std::uint32_t network, unsigned bits) { return (address ^ network) >> (32 - bits) == 0; };
  // Instance metadata and credential endpoints of AWS (three), Alibaba, Azure and Oracle.
  constexpr std::array metadata{0xA9FEA9FEU, 0xA9FEAA02U, 0xA9FEAA17U, 0x646464C8U, 0xA83F8110U, 0xC00000C0U};
  if (std::find(metadata.begin(), metadata.end(), address) != metadata.end()) return HostClass::metadata;
  if (within(0x7F000000, 8) || within(0, 8)) return HostClass::loopback;
  if (within(0xA9FE0000, 16)) return HostClass::link_local;
  const bool inner = within(0x0A000000, 8) || within(0xAC100000, 12) || within(0xC0A80000, 16) ||
                     within(0x64400000, 10) || within(0xC0000000, 24) || within(0xC6120000, 15) ||
                     within(0xE0000000, 3);
  return inner ? HostClass::private_address : HostClass::public_address;
}

HostClass classify_v6(const std::array<std::uint8_t, 16>& bytes) {
  const auto word = [&](std::size_t at) {
    return std::uint32_t{bytes[at]} << 24U | std::uint32_t{bytes[at + 1]} << 16U | std::uint32_t{bytes[at + 2]} << 8U |
           bytes[at + 3];
  };
  // Mapped, compatible (which covers :: and ::1), NAT64 and 6to4 addresses carry an IPv4 one.
  if (word(0) == 0 && word(4) == 0 && (word(8) == 0 || word(8) == 0xFFFF)) return classify_v4(word(12));
  if (word(0) == 0x0064FF9B) return classify_v4(word(12));
  if (word(0) >> 16U == 0x2002) return classify_v4(word(2));
  if (word(0) == 0xFD000EC2 || word(0) == 0xFD2000CE) return HostClass::metadata;
  if (word(0) >> 22U == 0xFE80U >> 6U) return HostClass::link_local;
  return bytes[0] >= 0xFC ? HostClass::private_address : HostClass::public_address;
}

std::optional<HostClass> classify_address(std::string_view host) {
  if (host.empty() || host.find_first_not_of("0123456789abcdefxABCDEFX.:") != npos) return std::nullopt;
  const std::string terminated(host);
  if (in_addr v4{}; ::inet_aton(terminated.c_str(), &v4) != 0) return classify_v4(ntohl(v4.s_addr));
  if (std::array<std::uint8_t, 16> v6{}; ::inet_pton(AF_INET6, terminated.c_str(), v6.data()) == 1) {
    return classify_v6(v6);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Endpoint> parse_endpoint(std::string_view text) {
  std::string_view host = text;
  std::string_view port;
  if (text.starts_with('[')) {
    const auto close = text.find(']');
    if (close == npos || (close + 1 < text.size() && text[close + 1] != ':')) return std::nullopt;
    host = text.substr(1, close - 1);
    port = text.substr(std::min(close + 2, text.size()));
  } else if (const auto colon = text.find(':'); colon != npos && colon == text.rfind(':')) {
    host = text.substr(0, colon);
    port = text.substr(colon + 1);
  }
  if (host.ends_with('.')) host.remove_suffix(1);
  const auto number = port.empty() ? 0 : text::to_integer(port).value_or(-1);
  if (host.empty() || number < 0 || number > 65535) return std::nullopt;
  return Endpoint{text::lower(host), static_cast<int>(number)};
}

std::string to_string(const Endpoint& endpoint) {
  if (endpoint.port == 0) return endpoint.host;
  const std::string host = text::contains(endpoint.host, ":") ? "[" + endpoint.host + "]" : endpoint.host;
  return host + ":" + std::to_string(endpoint.port);
}

std::optional<Url> parse_url(std::string_view text) {
  Url url;
  std::string_view authority;
  if (const auto separator = text.find("://"); separator != npos) {
    url.scheme = text::lower(text.substr(0, separator));
    url.scheme.erase(0, url.scheme.rfind('+') + 1);  // git+https
    if (url.scheme.empty() || url.scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != npos) return {};
    const auto rest = text.substr(separator + 3);
    authority = rest.substr(0, rest.find_first_of("/?#\\"));
    url.path = rest.substr(authority.size());
  } else if (const auto colon = text.find(':'); colon != npos && text.find('@') < colon && text.find('/') > colon) {
    url.scheme = "ssh";
    authority = text.substr(0, colon);
    url.path = text.substr(colon + 1);
  }
  const auto endpoint = parse_endpoint(authority.substr(authority.rfind('@') + 1));
  if (!endpoint) return std::nullopt;
  url.endpoint = {endpoint->host, endpoint->port != 0 ? endpoint->port : default_port(url.scheme)};
  return url;
}

std::string percent_decoded(std::string_view encoded) {
  std::string decoded;
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    unsigned value = 0;
    const char* digits = encoded.data() + i + 1;
    const bool escape =
        encoded[i] == '%' && i + 2 < encoded.size() && std::from_chars(digits, digits + 2, value, 16).ptr == digits + 2;
    decoded += escape ? static_cast<char>(value) : encoded[i];
    if (escape) i += 2;
  }
  return decoded;
}

std::string percent_encoded(std::string_view plain) {
  std::string encoded;
  for (const char c : plain) {
    const bool is_safe = text::consists_of({&c, 1}, "-._~");
    encoded += is_safe ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

bool is_valid_host(std::string_view host) {
  if (classify_address(host)) return true;
  if (host.size() > 253) return false;
  const auto labels = text::split(host, '.');
  return std::all_of(labels.begin(), labels.end(), [](std::string_view label) {
    return !label.empty() && label.size() <= 63 && label[0] != '-' &&
           label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == npos;
  });
}

HostClass classify_host(std::string_view host) {
  if (const auto address = classify_address(host)) return *address;
  if (host == "localhost" || host.ends_with(".localhost")) return HostClass::loopback;
  const bool metadata = text::is_one_of(host, {"metadata", "metadata.google.internal", "metadata.goog", "instance-data",
                                               "instance-data.ec2.internal", "metadata.tencentyun.com"});
  return metadata ? HostClass::metadata : HostClass::name;
}

bool host_matches(std::string_view pattern, std::string_view host, int port) {
  const auto rule = parse_endpoint(pattern);
  if (!rule || (rule->port != 0 && port != 0 && rule->port != port)) return false;
  const std::string_view name = rule->host;
  if (name == "*" || name == host) return true;
  if (!name.starts_with('*') || classify_address(host)) return false;
  if (name.starts_with("**.")) return host == name.substr(3) || host.ends_with(name.substr(2));
  return name.starts_with("*.") && host.ends_with(name.substr(1));
}

}  // namespace sandcast
