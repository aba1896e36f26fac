// A few lines in the agent's instruction file on the forms in which an excluded command leaves the sandbox.
// An agent may ignore them, so no forecast counts on them.
#pragma once

#include <string>

#include "apply/changes.hpp"
#include "targets/target.hpp"

namespace sandcast::apply {

bool has_note(const Disk& disk, const std::string& path);

// Adds the note, or replaces an earlier one, and keeps the rest of the file.
void stage_note(Staging& staging, const std::string& path, const Site& site);

}  // namespace sandcast::apply
