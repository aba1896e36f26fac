// Saving a target's files side by side in one folder, for `export --output`.
#pragma once

#include <string>
#include <vector>

#include "targets/target.hpp"

namespace sandcast::apply {

// Returns where each file went. Unless `replace` is set, an InputError before any write if one is there and differs.
Strings save_in(const std::string& folder, const std::vector<targets::RenderedFile>& files, bool replace);

}  // namespace sandcast::apply
