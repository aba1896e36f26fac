// Codex's command rules (execpolicy). The files are Starlark; calls with literal arguments are what is understood.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace sandcast::targets::codex {

struct CommandRule {
  std::string prefix;    // words joined by spaces, quoted as for a shell; a host in a network rule
  std::string decision;  // allow, prompt, forbidden or deny
  std::size_t line = 0;
};

struct RuleFile {
  std::vector<CommandRule> commands;
  std::vector<CommandRule> hosts;
  bool understood = true;  // false when the file has other code, which may add rules
};

RuleFile parse_rules(std::string_view content);

// One line of Starlark for a prefix of plain words.
std::string prefix_rule(std::string_view prefix, std::string_view decision);

}  // namespace sandcast::targets::codex
