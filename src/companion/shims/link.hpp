// A shim's way to the companion, from inside a sandbox.
#pragma once

#include <memory>
#include <string>

#include "companion/tickets.hpp"
#include "net/stream.hpp"

namespace sandcast::companion {

class Link {
 public:
  Link();

  // Null when no companion serves this call. In a project that should have one, a line has then said so.
  std::unique_ptr<net::FdStream> connect();
  // Sends a request with this call's ticket, and reads the answer. Empty when there is no companion.
  Strings ask(const std::string& kind, const Strings& words, std::unique_ptr<net::FdStream>& stream);

  // The rules of the companion that serves this call; nothing when none does.
  std::optional<Policy> rules() const {
    return ticket_ ? read_companion_rules(ticket_->folder, real_disk()) : std::nullopt;
  }

  bool serves(Service service) const { return companion_with(rules().value_or(Policy()), {}).serves(service); }
  // The service's answer, which may be empty. Nothing, once the reason has been told, if it is not done.
  std::optional<std::string> have_done(Service service, const Strings& words);

  // Once connected.
  const Ticket& ticket() const { return *ticket_; }
  bool is_by_socket() const { return is_by_socket_; }

  Environment environment = current_environment();
  CompanionPlaces places;
  std::string id;

 private:
  UniqueFd ring_and_connect() const;

  std::optional<Ticket> ticket_;
  bool is_by_socket_ = false;
};

void say(const std::string& line);

}  // namespace sandcast::companion
