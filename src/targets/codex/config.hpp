// Codex's config files merged as Codex merges them, and the sandbox that they select.
#pragma once

#include <array>
#include <string>

#include "document/node.hpp"
#include "model/enforced.hpp"
#include "targets/common/gaps.hpp"

namespace sandcast::targets::codex {

// Codex keeps these read-only in every writable path that has no entry for them. On Linux it tries that below a granted
// file too, and then fails to start.
inline constexpr std::array protected_names{".git", ".codex", ".agents", ".aws"};

struct Config {
  // A file that Codex would refuse or skip is left out, with a gap.
  Config(const Site& site, const Disk& disk, GapList& gaps);

  // A named profile with all that it extends merged in; "extends" then holds the built-in profile beneath, if any.
  // Absent when a name on the way is not defined.
  Node profile(const std::string& name) const;
  bool proxy_is_on() const;

  Node merged{.kind = Node::Kind::table};
  // default_permissions or sandbox_mode, from the strongest file that has either; absent when none has.
  Node selector;
  Strings folders;  // of the files that count, weakest first; rules lie below them
  bool trusted = false;
};

// Of the file with the companion's prompts, which is all sandcast's own.
inline constexpr const char* companion_rules_name = "sandcast-companion.rules";
// Empty when the companion's hooks are in force.
std::string why_hooks_are_off(const Config& config, const Enforced& enforced, const Site& site, const Disk& disk);

// What Codex enforces with its sandbox switched on.
Enforced read_enforced(const Site& site, const Disk& disk);

}  // namespace sandcast::targets::codex
