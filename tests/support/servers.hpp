// Servers and clients on loopback, for the tests of the proxy and the sandbox.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "base/files.hpp"
#include "net/sockets.hpp"

namespace sandcast::test {

inline constexpr int patience_ms = 30'000;

// Until the stream ends or, if given, until `end` has arrived. "<silent>" is added if neither happens.
inline std::string read_from(int socket, std::string_view end = "", int wait_ms = patience_ms) {
  std::string received;
  while (end.empty() || !received.ends_with(end)) {
    pollfd ready{socket, POLLIN, 0};
    if (::poll(&ready, 1, wait_ms) <= 0) return received + "<silent>";
    std::array<char, 16384> buffer;
    const auto got = ::read(socket, buffer.data(), end.empty() ? buffer.size() : 1);
    if (got <= 0) break;
    received.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return received;
}

// Serves one client at a time.
class Server {
 public:
  explicit Server(std::function<void(int)> serve, UniqueFd listener = net::listen_on_loopback(0))
      : listener_(std::move(listener)), thread_([this, serve = std::move(serve)] {
          while (!done_) {
            if (pollfd ready{listener_.get(), POLLIN, 0}; ::poll(&ready, 1, 10) <= 0) continue;
            serve(UniqueFd(::accept(listener_.get(), nullptr, nullptr)).get());
          }
        }) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    done_ = true;
    thread_.join();
  }

  int port() const { return net::port_of(listener_.get()); }

 private:
  UniqueFd listener_;
  std::atomic<bool> done_ = false;
  std::thread thread_;
};

// Sends back all that it got, once the client has finished.
inline void echo(int client) {
  write_all(client, read_from(client));
}

inline void answer_http(int client) {
  read_from(client, "\r\n\r\n");
  write_all(client, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
}

}  // namespace sandcast::test
