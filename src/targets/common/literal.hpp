// Which rules can go into a config. Their text may come from a log, and must never turn into syntax there.
#pragma once

#include "model/policy.hpp"
#include "targets/common/gaps.hpp"

namespace sandcast::targets {

// Whether every target reads this path as exactly itself.
bool is_literal_path(std::string_view path);

// Whether a path says something about one person's machine, and so has no place in a shared file.
bool is_personal(std::string_view portable_path, const Site& site);

// "sandcast-my-app": a name for the project's profile that is safe in a file name and on a command line.
std::string profile_name(const Site& site);

// The policy without the rules that cannot be written literally, or that are personal when the file is `shared`.
Policy writable_part(const Policy& policy, const Site& site, bool shared, GapList& gaps);

// The policy's variables, with wildcards replaced by the names that are set.
Strings secret_variables(const Policy& policy, const Site& site, GapList& gaps);

}  // namespace sandcast::targets
