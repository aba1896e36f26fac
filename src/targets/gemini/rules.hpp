// Gemini CLI's policy rules. They decide whether a tool call may start, from its text alone.
#pragma once

#include <string>

#include "model/policy.hpp"

namespace sandcast::targets::gemini {

// Only denials and questions, and no personal path: the file counts in every project.
std::string policy_rules(const Policy& policy);

}  // namespace sandcast::targets::gemini
