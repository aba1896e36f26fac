// A policy learned from calls, with what waits for review and the evidence behind each part.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "model/need.hpp"
#include "model/policy.hpp"

namespace sandcast::policy {

struct Evidence {
  std::vector<std::size_t> calls;  // positions in the history, oldest first
  std::size_t sessions = 0;
  Millis first = 0;
  Millis last = 0;
  Strings entries;  // knowledge entries
  Source source = Source::tool_default;
  bool hard = false;  // some call fails without it
};

// Something that the history asks for.
struct Item {
  enum class Standing : std::uint8_t {
    granted,   // a tool's own default
    accepted,  // a review item that the user accepted
    pending,   // a review item, ungranted
    refused,   // a review item that the user refused
    never,     // past the limits, whoever asks
  };

  Rule rule;
  Standing standing = Standing::pending;
  bool recommended = false;
  std::string why;   // why it has that standing, and is or is not recommended
  std::string risk;  // what granting it exposes
  Evidence evidence;

  // What it is for, as a heading that several items share: "For npm".
  std::string purpose() const;
  bool in_policy() const { return standing == Standing::granted || standing == Standing::accepted; }
};
std::string_view name_of(Item::Standing standing);

struct Proposal {
  Policy policy;            // granted and accepted items, the accepted sandcast.toml, and all guards
  Policy portable;          // the same without the built-in guards, and not yet fitted to this checkout
  Policy refused;           // all that the user has refused, whether or not the history asks for it
  std::vector<Item> items;  // in order of kind and target
};

}  // namespace sandcast::policy
