// One connection through the proxy, from its request to the end of its stream. Private to the proxy.
#pragma once

#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <memory>
#include <mutex>

#include "sandbox/proxy.hpp"

namespace sandcast::sandbox {

// Lookups cannot be cancelled, so they run on threads that nobody waits for, and may outlive the loop.
struct Mailbox {
  std::mutex mutex;
  asio::io_context* io = nullptr;
};

// What every session shares. Only the loop's thread touches it.
struct Sessions {
  const ProxySettings& settings;

  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  std::size_t count = 0;

  bool is_full() const { return count >= settings.max_connections; }
};

// Reads the client's request, judges it, and carries or refuses it.
void serve_client(Sessions& sessions, asio::ip::tcp::socket client);
// Carries the streams of a granted port.
void relay_client(Sessions& sessions, asio::ip::tcp::socket client, UniqueFd server);

// Gives a descriptor to Asio. If that fails, the socket stays closed.
template <class Socket>
void adopt(Socket& socket, UniqueFd fd) {
  asio::ip::tcp::endpoint local;
  auto size = static_cast<socklen_t>(local.capacity());
  ::getsockname(fd.get(), local.data(), &size);
  asio::error_code error;
  socket.assign(local.protocol(), fd.get(), error);
  if (!error) fd.release();
}

}  // namespace sandcast::sandbox
