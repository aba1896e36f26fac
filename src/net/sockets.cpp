#include "net/sockets.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>

namespace sandcast::net {
namespace {

enum class Role : bool { client, server };

template <class SocketAddress>
UniqueFd open_socket(int family, const SocketAddress& address, Role role) {
  UniqueFd socket(::socket(family, SOCK_STREAM, 0));
  if (!socket || ::fcntl(socket.get(), F_SETFD, FD_CLOEXEC) != 0) return {};
  const int on = 1;
  if (family == AF_INET6) ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  if (role == Role::server) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const bool is_open = role == Role::client ? ::connect(socket.get(), generic, sizeof address) == 0
                                            : ::bind(socket.get(), generic, sizeof address) == 0 &&
                                                  ::listen(socket.get(), SOMAXCONN) == 0;
  return is_open ? std::move(socket) : UniqueFd();
}

sockaddr_in loopback_at(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(static_cast<std::uint16_t>(port));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

bool at_own_loopback(int (*act)(int, const sockaddr*, socklen_t), int socket, int port) {
  sockaddr_in6 six{};
  socklen_t size = sizeof six;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&six), &size) != 0 || ::fcntl(socket, F_SETFL, O_NONBLOCK) != 0)
    return false;
  const sockaddr_in four = loopback_at(port);
  if (six.sin6_family != AF_INET6) return act(socket, reinterpret_cast<const sockaddr*>(&four), sizeof four) == 0;
  six.sin6_port = four.sin_port;
  six.sin6_addr = in6addr_loopback;
  return act(socket, reinterpret_cast<const sockaddr*>(&six), sizeof six) == 0;
}

UniqueFd open_port(int port, Role role) {
  return open_socket(AF_INET, loopback_at(port), role);
}

UniqueFd open_path(const std::string& path, Role role) {
  if (!fits_socket_address(path)) {
    errno = ENAMETOOLONG;
    return {};
  }
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, path.size());
  return open_socket(AF_UNIX, address, role);
}

}  // namespace

UniqueFd listen_on_loopback(int port) {
  return open_port(port, Role::server);
}

UniqueFd listen_on_all_ipv6(int port) {
  sockaddr_in6 address{};
  address.sin6_family = AF_INET6;
  address.sin6_port = htons(static_cast<std::uint16_t>(port));
  return open_socket(AF_INET6, address, Role::server);
}

UniqueFd listen_on_path(const std::string& path) {
  return open_path(path, Role::server);
}

int port_of(int socket) {
  // The port lies at the same place in both families.
  sockaddr_in address{};
  socklen_t size = sizeof address;
  return ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 ? ntohs(address.sin_port) : 0;
}

UniqueFd accept_from(int listener) {
#ifdef __linux__
  return UniqueFd(::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
#else
  UniqueFd client(::accept(listener, nullptr, nullptr));
  ::fcntl(client.get(), F_SETFD, FD_CLOEXEC);
  return client;
#endif
}

bool listen_there(int socket, int port) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return at_own_loopback(::bind, socket, port) && ::listen(socket, SOMAXCONN) == 0;
}

bool start_connecting_there(int socket, int port) {
  return at_own_loopback(::connect, socket, port) || errno == EINPROGRESS;
}

UniqueFd connect_to_loopback(int port) {
  return open_port(port, Role::client);
}

UniqueFd connect_to_path(const std::string& path) {
  return open_path(path, Role::client);
}

bool fits_socket_address(const std::string& path) {
  return path.size() < sizeof sockaddr_un{}.sun_path;
}

void limit_silence(int socket, std::chrono::milliseconds time) {
  const timeval limit{std::chrono::ceil<std::chrono::seconds>(time).count(), 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) ::setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
#ifdef SO_NOSIGPIPE
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
}

void ignore_broken_pipes() {
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

Strings resolve_name(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  Strings addresses;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return addresses;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    std::array<char, 128> address{};
    if (::getnameinfo(at->ai_addr, at->ai_addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      text::add_once(addresses, address.data());
    }
  }
  ::freeaddrinfo(found);
  return addresses;
}

}  // namespace sandcast::net
