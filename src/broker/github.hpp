// GitHub's API, REST and GraphQL, for one request of a command.
#pragma once

#include "broker/gate.hpp"
#include "broker/outside.hpp"
#include "net/exchange.hpp"

namespace sandcast::broker {

// Judges the request whose head has been read, and answers it: from GitHub, or with the refusal.
void serve_github(net::Exchange& exchange, const Gate& gate, Outside& outside);

}  // namespace sandcast::broker
