// One request of a shim's for one of the companion's services, with all that serving it takes.
#pragma once

#include <functional>

#include "broker/gate.hpp"
#include "broker/user.hpp"
#include "companion/tickets.hpp"

namespace sandcast::companion {

struct ServerSettings {
  Site site;
  std::string folder;  // with the rules, which are read anew for each request
  std::string socket;
  std::string journal_folder;
  std::function<Enforced()> enforced;  // as the config says now
  bool client_can_ask = false;         // a hook can have it ask the person before a call
  // Mounts the worktrees' rules in every running call; false if that fails.
  std::function<bool()> guard_calls = [] { return false; };
};

struct ServiceRequest {
  Strings words;  // hostile
  const Ticket& ticket;
  const broker::Gate& gate;
  const broker::User& user;
  const ServerSettings& settings;

  // Journals it, and ends the request.
  [[noreturn]] void refuse(Service service, const std::string& reason) const {
    const std::string name(traits_of(service).name);
    gate.never(name, reason);
    throw broker::Refusal("sandcast refused this: " + reason + ". The user can do it outside the sandbox.");
  }
};

}  // namespace sandcast::companion
