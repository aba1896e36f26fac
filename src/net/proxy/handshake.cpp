#include "net/proxy/connection.hpp"

namespace sandcast::net {

void handshake(Connection& connection) {
  const auto again = [&] { handshake(connection); };
  ProxyRequest& request = connection.request;
  const bool was_greeted = request.greeted;
  request = parse_proxy_request(connection.from_client);
  if (request.greeted && !was_greeted) return connection.send(connection.client, {5, 0}, again);
  switch (request.state) {
    case Progress::incomplete: return connection.receive(connection.client, connection.from_client, again);
    case Progress::malformed: return connection.refuse("400 Bad Request", "cannot read this proxy request");
    case Progress::too_large: return connection.refuse("431 Request Header Fields Too Large", "headers too large");
    case Progress::complete: return authorise(connection);
  }
}

}  // namespace sandcast::net
