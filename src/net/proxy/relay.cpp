#include <array>
#include <asio/write.hpp>

#include "net/proxy/connection.hpp"

namespace sandcast::net {
namespace {

// A resting connection holds no buffer, so that thousands cost little memory.
void pump(Connection& connection, Tcp::socket& from, Tcp::socket& to) {
  if (connection.has_idle_limit) connection.allow(connection.settings.idle_time, [&] { connection.close(); });
  from.async_wait(Tcp::socket::wait_read, [self = connection.shared_from_this(), &from, &to](asio::error_code error) {
    std::array<char, 65536> piece;
    std::size_t size = error ? 0 : from.read_some(asio::buffer(piece), error);
    if (error == asio::error::eof) return static_cast<void>(to.shutdown(Tcp::socket::shutdown_send, error));
    if (error && error != asio::error::would_block) return self->close();
    if (&from == &self->client) {
      size = std::min<std::uint64_t>(size, self->allowance);
      self->allowance -= size;
    }
    const auto again = [&connection = *self, &from, &to] { pump(connection, from, to); };
    size == 0 ? again() : self->send(to, {piece.data(), size}, again);
  });
}

void make_prompt(Tcp::socket& socket) {
  asio::error_code ignored;
  socket.set_option(Tcp::no_delay(true), ignored);
  socket.non_blocking(true, ignored);
}

}  // namespace

void relay(Connection& connection) {
  make_prompt(connection.client);
  make_prompt(connection.server);
  pump(connection, connection.client, connection.server);
  pump(connection, connection.server, connection.client);
}

void drain(Connection& connection) {
  connection.allowance = 0;
  make_prompt(connection.client);
  pump(connection, connection.client, connection.server);
}

}  // namespace sandcast::net
