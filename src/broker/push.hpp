// What git sends before the pack of a push, and the report that it expects. Hostile input.
#pragma once

#include <string>
#include <vector>

#include "broker/packets.hpp"

namespace sandcast::broker {

struct RefUpdate {
  std::string old_id;
  std::string new_id;
  std::string ref;

  bool creates() const { return old_id.find_first_not_of('0') == npos; }
  bool deletes() const { return new_id.find_first_not_of('0') == npos; }
};

struct Push {
  // A StreamError for anything but a plain push; a signed one is among those.
  static Push read(net::Stream& from);

  // Written anew, so that the forge reads exactly what was judged.
  std::string text() const;
  bool has_pack() const;
  // A refusal of every ref, each with its reason.
  std::string report(const Strings& reasons) const;

  Strings shallow;
  std::vector<RefUpdate> updates;
  Strings capabilities;  // those that are known to be harmless
  Strings options;
};

bool is_object_id(std::string_view text);
// A full one, as `git check-ref-format` has it.
bool is_ref_name(std::string_view ref);

}  // namespace sandcast::broker
