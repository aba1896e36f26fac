// What a Linux sandbox mounts in the project for its denials, and which tools trip over that.
#pragma once

#include "targets/common/file_plan.hpp"

namespace sandcast::targets {

// Fills in enforced.placeholders from its file rules. What is missing in `made`, a folder that the client makes
// itself, gets placeholders of its own.
void find_placeholders(Enforced& enforced, Survey& survey, Engine engine, const std::string& made = "");

}  // namespace sandcast::targets
