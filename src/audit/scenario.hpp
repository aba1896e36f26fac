// Whether an audited set-up is isolated enough for a kind of work, and if not, what would be.
#pragma once

#include <string_view>
#include <vector>

#include "audit/audit.hpp"

namespace sandcast::audit {

struct Requirement {
  std::string_view name;  // stable
  std::string_view text;
  std::string_view remedy;
  Strings unmet_by;  // "Claude Code: sandbox-off"; empty when it is met
};

struct Assessment {
  std::string_view scenario;
  std::string_view meaning;
  std::vector<Requirement> requirements;

  bool met() const;
};

// daily, unattended, untrusted and production.
Strings scenario_names();

// `scenario` is one of scenario_names().
Assessment assess(const Audit& audit, std::string_view scenario);

}  // namespace sandcast::audit
