// What a hook leaves for the companion about one call. A ticket counts because no command can write where it lies.
#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "model/companion.hpp"

namespace sandcast::companion {

// Under Claude Code a call with a ticket of its own starts with this word and the ticket's id.
inline constexpr std::string_view ticket_marker = "sandcast_call";
inline constexpr const char* ticket_variable = "SANDCAST_CALL";
inline constexpr const char* codex_call_variable = "CODEX_TOOL_CALL_ID";

struct Ticket {
  std::string folder;  // of the companion that serves it
  std::string socket;
  std::string repository;  // git's folder in that project
  std::string command;     // masked and shortened, for the journal
  std::string digest;      // of the whole command
  Millis until = 0;        // when what is opened closes
  Strings opened;          // ids of rules; after a line break, the only operation that one is open for
  Strings awaiting;        // those that open once a person has confirmed the call
  Strings binds;           // ports that its text starts a server on

  Millis made() const;
};

Ticket ticket_for(const std::string& command, const Strings& secrets, const std::string& folder, const Site& site);
std::string new_ticket_id();

class Tickets {
 public:
  explicit Tickets(const CompanionPlaces& places) : folder_(places.root + "/calls") {}

  void put(const std::string& id, const Ticket& ticket) const;
  std::optional<Ticket> find(const std::string& id) const;
  void remove(const std::string& id) const;
  // True for the first to ask, and for no other.
  bool claim(const std::string& id) const;
  // Removes those of more than two days ago.
  void sweep() const;

  // A person's word on one use of a rule by one command, which the next such call uses up.
  void confirm(const std::string& folder, const std::string& digest, const std::string& use) const;
  Strings take_confirmed(const Ticket& ticket) const;
  // Uses that the command was refused, and that its next call asks the person about.
  void await(const Ticket& ticket, const Strings& uses) const;
  Strings take_awaited(const Ticket& ticket) const;

  // Shell text that a call with this id runs first; see scripts/path.sh. Not for a Mac, where ids are secret.
  void put_start(const std::string& id, const std::string& script) const;

 private:
  // Named by its hash, since on macOS knowing an id is all that a call has to show.
  std::string path_of(const std::string& id) const;
  Strings take_opened(const std::string& id) const;

  std::string folder_;
};

}  // namespace sandcast::companion
