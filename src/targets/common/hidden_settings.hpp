// Hiding a file for its tokens also hides the tool's settings in it. The files are listed in rules/settings.toml.
#pragma once

#include "model/enforced.hpp"

namespace sandcast::targets {

// Adds the stand-ins and variables that our own sandbox gives commands.
void add_stand_ins(Enforced& enforced, const Site& site, const Disk& disk);

// Adds a gap and a lost registry for each tool of the project whose mirror is named only in a hidden file.
void find_lost_settings(Enforced& enforced, const Site& site, const Disk& disk);

}  // namespace sandcast::targets
