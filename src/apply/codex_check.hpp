// Whether Codex's network may be opened on this machine: a Codex that ignores the host list would open all of it.
#pragma once

#include <string>

#include "model/site.hpp"

namespace sandcast::apply {

struct CodexCheck {
  bool found = false;   // on the user's PATH, outside the project
  std::string problem;  // why its network has to stay closed
};

CodexCheck check_installed_codex(const Site& site);

}  // namespace sandcast::apply
