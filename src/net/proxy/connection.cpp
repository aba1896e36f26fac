#include "net/proxy/connection.hpp"

#include <fmt/format.h>

#include <array>
#include <asio/write.hpp>

namespace sandcast::net {

Connection::Connection(Connections& shared, Tcp::socket accepted)
    : all(shared), client(std::move(accepted)), server(client.get_executor()), timer(client.get_executor()) {
  ++all.count;
}

void Connection::allow(std::chrono::milliseconds time, Step late) {
  timer.expires_after(time);
  timer.async_wait([weak = weak_from_this(), late = std::move(late)](asio::error_code cancelled) {
    const auto self = weak.lock();
    if (self && !cancelled && self->timer.expiry() <= std::chrono::steady_clock::now()) late();
  });
}

void Connection::send(Tcp::socket& to, std::string bytes, Step then) {
  const auto kept = std::make_shared<std::string>(std::move(bytes));
  asio::async_write(to, asio::buffer(*kept),
                    [self = shared_from_this(), kept, then = std::move(then)](asio::error_code error, std::size_t) {
                      error ? self->close() : then();
                    });
}

void Connection::receive(Tcp::socket& from, std::string& into, Step then) {
  const auto piece = std::make_shared<std::array<char, 4096>>();
  from.async_read_some(asio::buffer(*piece), [self = shared_from_this(), piece, &into, then = std::move(then)](
                                                 asio::error_code error, std::size_t size) {
    into.append(piece->data(), size);
    error ? self->close() : then();
  });
}

void Connection::close() {
  asio::error_code ignored;
  client.close(ignored);
  server.close(ignored);
  timer.cancel();
}

std::string socks_reply(char code) {
  return {5, code, 0, 1, 0, 0, 0, 0, 0, 0};
}

void Connection::refuse(std::string_view status, const std::string& why) {
  std::string reply = plain_answer(status, why);
  if (request.protocol == ProxyRequest::Protocol::socks) {
    enum : char { not_allowed = 2, host_unreachable = 4, not_supported = 7 };
    const char code = status.starts_with("403") ? not_allowed : status[0] == '5' ? host_unreachable : not_supported;
    reply = request.greeted ? socks_reply(code) : "\5\xFF";
  }
  allow(settings.setup_time, [this] { close(); });
  send(client, reply, [this] {
    // Closing with input unread would reset the connection, and the client might lose the reason.
    asio::error_code ignored;
    client.shutdown(Tcp::socket::shutdown_send, ignored);
    drain(*this);
  });
}

void Connection::fail(Observation::Result result, const std::string& detail) {
  using Result = Observation::Result;
  settings.observer(of_connection(request.to, result, result == Result::unlisted ? rule : nullptr, detail));
  const std::string to = to_string(request.to);
  if (result == Result::unreachable) {
    return refuse(detail == excess() ? "503 Service Unavailable" : "502 Bad Gateway",
                  "cannot reach " + to + ": " + detail);
  }
  refuse("403 Forbidden", result == Result::unlisted
                              ? "the policy does not allow " + to
                              : to + " is at " + detail + ", an address that the policy does not list");
}

std::string Connection::excess() const {
  return all.count > all.limit
             ? fmt::format("the sandbox carries at most {} at once", text::counted(all.limit, "connection"))
             : "";
}

}  // namespace sandcast::net
