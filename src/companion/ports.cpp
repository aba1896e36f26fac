#include "companion/ports.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

namespace sandcast::companion {
namespace {

// A new call may be starting a server, or waiting for one.
constexpr Millis time_of_new_call = 30'000;
constexpr Millis eager_pause = 25;
constexpr Millis usual_pause = 250;

// Claude Code's proxy has the first two in every call.
bool is_reserved(int port) {
  return port == 3128 || port == 1080 || port == call_port;
}

}  // namespace

Ports::Ports() {
  networks_.push_back({.lookout = lookout_in({})});
}

void Ports::add(const RunningCall& call, Strings binds) {
  networks_.push_front({call.keeper, UniqueFd(::fcntl(call.network.get(), F_DUPFD_CLOEXEC, 0)),
                        lookout_in(call.network), std::move(binds)});
  if (!networks_.front().space) networks_.pop_front();
  latest_call_ = now();
}

const Ports::Network* Ports::server_for(const Network& client, int port) const {
  const std::string name = std::to_string(port);
  const bool is_published = covering(rules_.published, TargetForm::port, name) != nullptr;
  const bool may_connect = covering(rules_.connect, TargetForm::port, name) != nullptr;
  if (client.servers.contains(port) || text::is_one_of(name, client.binds) || (!client.keeper && !is_published))
    return nullptr;
  const auto found = std::find_if(networks_.begin(), networks_.end(), [&](const Network& other) {
    return other.servers.contains(port) && (may_connect || (is_published && other.keeper));
  });
  return found == networks_.end() ? nullptr : &*found;
}

void Ports::refresh(const Companion& rules) {
  rules_ = rules;
  networks_.remove_if([](const Network& network) { return network.keeper && !network.keeper->is_running(); });
  next_refresh_ = now() + (networks_.size() > 1 && now() < latest_call_ + time_of_new_call ? eager_pause : usual_pause);
  for (Network& network : networks_) {
    network.servers.clear();
    for (const auto& [port, family] :
         networks_.size() > 1 ? servers_seen_by(network.lookout) : std::vector<LoopbackServer>()) {
      if (!network.stand_ins.contains(port) && !is_reserved(port)) network.servers.emplace(port, family);
    }
  }
  for (Network& network : networks_) {
    std::erase_if(network.stand_ins,
                  [&](const auto& stand_in) { return server_for(network, stand_in.first) == nullptr; });
    for (const Entries* listed : {&rules_.published, &rules_.connect}) {
      for (const auto& entry : *listed) {
        const int port = static_cast<int>(text::to_integer(entry.value).value_or(0));
        if (network.stand_ins.contains(port) || server_for(network, port) == nullptr) continue;
        for (const int family : {AF_INET, AF_INET6}) {
          UniqueFd listener = socket_in(network.space, family);
          if (net::listen_there(listener.get(), port)) network.stand_ins[port].push_back(std::move(listener));
        }
      }
    }
  }
}

std::vector<int> Ports::listeners() const {
  std::vector<int> all;
  for (const Network& network : networks_) {
    for (const auto& stand_in : network.stand_ins) {
      for (const UniqueFd& listener : stand_in.second) all.push_back(listener.get());
    }
  }
  return all;
}

void Ports::accept_on(int listener) {
  const int port = net::port_of(listener);
  UniqueFd client = net::accept_from(listener);
  const auto is_it = [&](const UniqueFd& own) { return own.get() == listener; };
  for (const Network& network : networks_) {
    const auto ours = network.stand_ins.find(port);
    if (!client || ours == network.stand_ins.end() || std::none_of(ours->second.begin(), ours->second.end(), is_it))
      continue;
    const Network* server = server_for(network, port);
    UniqueFd onward = server != nullptr ? socket_in(server->space, server->servers.at(port)) : UniqueFd();
    if (onward && net::start_connecting_there(onward.get(), port)) relays_.relay(std::move(client), std::move(onward));
    return;
  }
}

}  // namespace sandcast::companion
