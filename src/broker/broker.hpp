// One connection from a sandbox. gh speaks HTTP on it; our own shims start with a section of packets: a kind of
// request, a ticket, and its words.
#pragma once

#include <functional>
#include <memory>

#include "broker/gate.hpp"
#include "broker/outside.hpp"
#include "net/stream.hpp"

namespace sandcast::broker {

// gh's stand-in for a token is this, then the call's ticket.
inline constexpr std::string_view stand_in_prefix = "sandcast-";

// The first word of an answer to a shim. A refusal's second is its message.
namespace answer {
inline constexpr const char* served = "served";
inline constexpr const char* unserved = "unserved";  // the command may try by itself
inline constexpr const char* refused = "refused";
}  // namespace answer

struct Reception {
  // Asked for each request, with the ticket that it shows.
  std::function<Gate(const std::string& ticket)> gate_for;
  // Answers the TLS handshake that follows a CONNECT; unset where that is not needed.
  std::function<std::unique_ptr<net::Stream>(const std::string& host)> start_tls;
  // For a shim's request of any other kind: the words of the answer. May throw a Refusal.
  std::function<Strings(const Strings& request)> serve_other;
};

// Until the client has finished. A StreamError if it breaks off.
void serve(net::Stream& client, const Reception& reception, Outside& outside);

}  // namespace sandcast::broker
