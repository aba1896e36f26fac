#include <fmt/format.h>

#include "net/proxy/connection.hpp"

namespace sandcast::net {
namespace {

void open_streams(Connection& connection) {
  const ProxyRequest& request = connection.request;
  const auto& upstream = connection.upstream;
  connection.settings.observer(of_connection(request.to, Observation::Result::allowed, connection.rule));
  connection.from_client.resize(std::min<std::uint64_t>(connection.from_client.size(), connection.allowance));
  connection.allowance -= connection.from_client.size();
  if (!connection.is_tunnel()) {
    connection.from_client.insert(
        0, forwarded_head(request, upstream.has_value(), upstream ? upstream->authorization : ""));
  } else {
    const bool is_socks = request.protocol == ProxyRequest::Protocol::socks;
    connection.from_server.insert(0, is_socks ? socks_reply(0) : "HTTP/1.1 200 Connection established\r\n\r\n");
  }
  connection.has_idle_limit = true;
  connection.send(connection.client, std::move(connection.from_server), [&] {
    connection.send(connection.server, std::move(connection.from_client), [&] { relay(connection); });
  });
}

void read_upstream_answer(Connection& connection) {
  std::string& answer = connection.from_server;
  const auto end = answer.find("\r\n\r\n");
  if (end == npos && answer.size() < max_head_bytes)
    return connection.receive(connection.server, answer, [&] { read_upstream_answer(connection); });
  const Strings words = text::words(std::string_view(answer).substr(0, 16));
  const auto status = words.size() < 2 ? 0 : text::to_integer(words[1]).value_or(0);
  if (end == npos || status / 100 != 2)
    return connection.fail(Observation::Result::unreachable, fmt::format("the upstream proxy answered {}", status));
  answer.erase(0, end + 4);
  open_streams(connection);
}

void greet_server(Connection& connection) {
  connection.allow(connection.settings.setup_time, [&] { connection.close(); });
  if (!connection.upstream || !connection.is_tunnel()) return open_streams(connection);
  connection.send(connection.server,
                  fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", to_string(connection.request.to),
                              connection.upstream->authorization),
                  [&] { read_upstream_answer(connection); });
}

void dial_next(Connection& connection, const std::string& last_error) {
  auto& addresses = connection.addresses;
  if (addresses.empty())
    return connection.fail(Observation::Result::unreachable,
                           (connection.upstream ? "upstream proxy: " : "") + last_error);
  const Endpoint next = connection.settings.dial_at(addresses.front());
  addresses.erase(addresses.begin());
  asio::error_code error;
  connection.server.close(error);
  const auto address = asio::ip::make_address(next.host, error);
  if (error) return dial_next(connection, error.message());
  // An address that stays silent, as IPv6 often does, must leave time for the others.
  connection.allow(connection.settings.setup_time / (addresses.empty() ? 1 : 10), [&] {
    asio::error_code ignored;
    connection.server.close(ignored);
  });
  connection.server.async_connect(
      {address, static_cast<std::uint16_t>(next.port)},
      [self = connection.shared_from_this()](asio::error_code failure) {
        if (!failure) return greet_server(*self);
        dial_next(*self, failure == asio::error::operation_aborted ? "timed out" : failure.message());
      });
}

}  // namespace

void dial(Connection& connection) {
  dial_next(connection, "");
}

}  // namespace sandcast::net
