// One connection through the proxy, and the stages that it passes. Private to the proxy.
#pragma once

#include <sys/socket.h>

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <limits>
#include <memory>
#include <mutex>

#include "net/proxy.hpp"
#include "net/proxy/request.hpp"

namespace sandcast::net {

using Tcp = asio::ip::tcp;

// Lookups cannot be cancelled, so they run on threads that nobody waits for, and may outlive the loop.
struct Mailbox {
  std::mutex mutex;
  asio::io_context* io = nullptr;
};

// What all connections share. Only the loop's thread touches it.
struct Connections {
  const ProxySettings& settings;
  std::size_t limit = 0;  // the settings', or less if the system allows fewer open files
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  std::size_t count = 0;
};

// Pending handlers keep it alive, so a step that is handed to one may refer to it.
struct Connection : std::enable_shared_from_this<Connection> {
  using Step = std::function<void()>;

  Connection(Connections& shared, Tcp::socket accepted);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --all.count; }

  // Replaces the deadline.
  void allow(std::chrono::milliseconds time, Step late);
  void send(Tcp::socket& to, std::string bytes, Step then);
  void receive(Tcp::socket& from, std::string& into, Step then);
  void close();

  // Tells the client why, in its own protocol.
  void refuse(std::string_view status, const std::string& why);
  // Reports that too.
  void fail(Observation::Result result, const std::string& detail);
  // The words for a connection past the limit; empty within it.
  std::string excess() const;
  bool is_tunnel() const { return request.protocol >= ProxyRequest::Protocol::connect; }

  Connections& all;
  const ProxySettings& settings = all.settings;
  Tcp::socket client;
  Tcp::socket server;
  asio::steady_timer timer;
  std::string from_client;  // received before the streams are joined
  std::string from_server;
  std::uint64_t allowance = std::numeric_limits<std::uint64_t>::max();  // of bytes from the client to the server
  bool has_idle_limit = false;

  ProxyRequest request;
  const Entry* rule = nullptr;
  std::optional<Upstream> upstream;
  std::vector<Endpoint> addresses;  // checked, and still to try
  bool is_looked_up = false;
};

// Each stage calls the next, or refuses.
void handshake(Connection& connection);  // reads the request
void authorise(Connection& connection);  // judges the host, and then its addresses
void dial(Connection& connection);       // reaches one of those, or the upstream proxy
void relay(Connection& connection);      // carries both streams
// In place of the last two, for a plain request for an https:// address.
void fetch_over_tls(Connection& connection);

// Reads and drops what the client still sends.
void drain(Connection& connection);
std::string socks_reply(char code);

// Gives a descriptor to Asio. If that fails, the socket stays closed.
template <class Socket>
void adopt(Socket& socket, UniqueFd fd) {
  Tcp::endpoint local;
  auto size = static_cast<socklen_t>(local.capacity());
  ::getsockname(fd.get(), local.data(), &size);
  asio::error_code error;
  socket.assign(local.protocol(), fd.get(), error);
  if (!error) fd.release();
}

}  // namespace sandcast::net
