// Carries the listed loopback ports between calls, each of which has a network of its own, and the host.
// A port is taken in a network only while a server listens on it in another, so a closed port stays closed.
#pragma once

#include <list>
#include <map>
#include <optional>

#include "base/time.hpp"
#include "companion/calls.hpp"
#include "model/enforced.hpp"
#include "net/proxy.hpp"

namespace sandcast::companion {

// For one thread.
class Ports {
 public:
  Ports();

  // `binds` are the ports that the call wants for itself.
  void add(const RunningCall& call, Strings binds);
  // Looks who listens where, and opens and closes its own listeners to match.
  void refresh(const Companion& rules);
  // When that is due again.
  Millis next_refresh() const { return next_refresh_; }

  std::vector<int> listeners() const;
  void accept_on(int listener);

 private:
  struct Network {
    std::optional<Process> keeper;  // nothing for the host
    UniqueFd space;
    UniqueFd lookout;
    Strings binds;
    std::map<int, int> servers;                      // its own, by port: the family that reaches it
    std::map<int, std::vector<UniqueFd>> stand_ins;  // our listeners there, by port
  };

  // Null when no server on that port is for this network to reach.
  const Network* server_for(const Network& client, int port) const;

  std::list<Network> networks_;  // the newest call first, the host last
  Companion rules_;
  Millis latest_call_ = 0;
  Millis next_refresh_ = 0;
  net::Proxy relays_{{}};
};

}  // namespace sandcast::companion
