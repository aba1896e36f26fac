// Needs that inference cannot name alone, since it knows neither the guards nor the history.
#pragma once

#include <vector>

#include "base/disk.hpp"
#include "model/call.hpp"
#include "model/enforced.hpp"

namespace sandcast::analysis {

// Adds the guarded files that a command reaches through a folder or a wildcard: `grep -r x .` reads .env.
void add_guarded_reach(Inference& inference, const FileRules& guards, const Site& site, const Disk& disk);

// Adds what a sandbox denied an earlier run of the same command. If that run failed, the need was not optional.
void add_denials(Inference& inference, const Call& call, const std::string& project);

}  // namespace sandcast::analysis
