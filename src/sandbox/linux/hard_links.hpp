// Finds other names of guarded files. Searches only when a file has more than one, which is rare.
#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"

namespace sandcast::sandbox {

struct HardLink {
  std::string file;
  std::string other_name;
};

// The other names of `files` that lie at or below `roots`. An InputError when those are too large to search.
std::vector<HardLink> find_hard_links(const Strings& files, const Strings& roots);

}  // namespace sandcast::sandbox
