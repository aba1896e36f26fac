// Reads a Seatbelt profile back: its rules on files, ports and sockets, in the forms that model/seatbelt.hpp writes.
#pragma once

#include <string>
#include <string_view>

#include "model/enforced.hpp"
#include "targets/common/gaps.hpp"

namespace sandcast::targets {

// A rule on those that it cannot follow becomes a gap. An InputError, with `path` and the line, for bad syntax.
void read_profile(std::string_view text, const std::string& path, Enforced& enforced, GapList& gaps);

}  // namespace sandcast::targets
