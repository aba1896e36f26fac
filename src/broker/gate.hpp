// Decides what one call may do to a repository, and tells each decision.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "model/forge.hpp"

namespace sandcast::broker {

struct Ruling {
  enum class Outcome : std::uint8_t {
    allowed,
    ungranted,
    unconfirmed,  // granted, but a person has not confirmed this use
    unasked,      // granted, but the call's text does not ask for it
    never,
  };

  Outcome outcome = Outcome::allowed;
  std::string target;     // of a `forge:` rule; a host for what is never served
  std::string operation;  // or the reason why it is never served; may quote the request
};
std::string_view name_of(Ruling::Outcome outcome);
// The line that the user can run to allow it; empty when there is none.
std::string fix_for(const Ruling& ruling, std::string_view kind = "forge");
// For the agent, on one line.
std::string message_for(const Ruling& ruling);

// Thrown to end a request, with that message.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Gate {
  Strings granted;     // targets of the policy's `forge:` rules
  Strings opened;      // those that are open to this call, beyond reading
  Strings open_hosts;  // which commands may reach anyway, with no login
  std::function<void(const Ruling&)> tell = [](const Ruling&) {};
  Strings confirmed;  // a target, a line break, and the one operation that a person has confirmed for it

  bool allows(const ForgeAccess& access) const;
  // Whether any rule is about this repository, or about one on this host.
  bool knows(std::string_view repository_or_host) const;

  // Tells the decision; the message if it is a refusal.
  std::optional<std::string> refusal_of(const ForgeAccess& access, const std::string& operation) const;
  std::string never(const std::string& host, const std::string& reason) const;
  // The same as refusal_of, but throws a Refusal.
  void require(const ForgeAccess& access, const std::string& operation) const;
};

}  // namespace sandcast::broker
