#include <asio/post.hpp>
#include <thread>

#include "net/proxy/connection.hpp"

namespace sandcast::net {
namespace {

void go_on(Connection& connection) {
  if (connection.request.protocol == ProxyRequest::Protocol::https) return fetch_over_tls(connection);
  connection.from_client.erase(0, connection.request.size);
  dial(connection);
}

// These very addresses are dialled, so a second answer for the name cannot lead elsewhere.
void check_addresses(Connection& connection, const Strings& found, int port) {
  connection.is_looked_up = true;
  if (found.empty()) {
    return connection.fail(Observation::Result::unreachable,
                           std::string(connection.upstream ? "upstream proxy: " : "") + "the name does not resolve");
  }
  for (const auto& address : found) {
    if (connection.upstream || may_dial(connection.settings.rules, {address, port}))
      connection.addresses.push_back({address, port});
  }
  connection.addresses.empty() ? connection.fail(Observation::Result::private_address, found[0]) : go_on(connection);
}

void look_up(Connection& connection, const Endpoint& name) {
  // The timer's handler holds the connection meanwhile; the lookup's thread must not, as it may outlive the loop.
  connection.allow(connection.settings.setup_time, [self = connection.shared_from_this()] {
    self->is_looked_up = true;
    self->fail(Observation::Result::unreachable, "the name lookup timed out");
  });
  std::thread([name, weak = connection.weak_from_this(), mailbox = connection.all.mailbox,
               resolve = connection.settings.resolve] {
    const Strings addresses = resolve(name.host);
    const std::lock_guard lock(mailbox->mutex);
    if (mailbox->io == nullptr) return;
    asio::post(*mailbox->io, [weak, addresses, port = name.port] {
      if (const auto self = weak.lock(); self && !self->is_looked_up) check_addresses(*self, addresses, port);
    });
  }).detach();
}

}  // namespace

void authorise(Connection& connection) {
  const ProxySettings& settings = connection.settings;
  const ProxyRequest& request = connection.request;
  const Endpoint& to = request.to;
  const Decision decision = reach_host(settings.rules, to);
  connection.rule = decision.entry;
  if (!decision.allowed) return connection.fail(Observation::Result::unlisted, "");
  const bool is_address = classify_host(to.host) != HostClass::name;
  if (is_address && !may_dial(settings.rules, to))
    return connection.fail(Observation::Result::private_address, to.host);
  if (!connection.excess().empty()) return connection.fail(Observation::Result::unreachable, connection.excess());

  const auto& stand_ins = settings.routes.stand_ins;
  if (const auto found = stand_ins.find(stand_ins.contains(to.host) ? to.host : "*"); found != stand_ins.end()) {
    connection.addresses = {{"127.0.0.1", found->second}};
    return go_on(connection);
  }
  const bool is_plain = request.protocol == ProxyRequest::Protocol::http;
  connection.upstream = upstream_for(settings.routes, to, !is_plain);
  if (connection.upstream && is_plain) {
    // Anything after the body would reach the upstream as a second request, which nobody has judged.
    if (!request.body_bytes)
      return connection.refuse("411 Length Required", "an upstream proxy needs a Content-Length");
    connection.allowance = *request.body_bytes;
  }
  look_up(connection, connection.upstream ? connection.upstream->endpoint : to);
}

}  // namespace sandcast::net
