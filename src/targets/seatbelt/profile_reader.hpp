// Reads a Seatbelt profile back: its rules on files, ports and sockets, in the forms that model/seatbelt.hpp writes.
#pragma once

#include <string_view>

#include "model/enforced.hpp"
#include "targets/common/gaps.hpp"

namespace sandcast::targets {

// A rule on those that it cannot follow becomes a gap. An InputError, with its file and line, for bad syntax.
void read_profile(std::string_view text, const Origin& origin, Enforced& enforced, GapList& gaps);

}  // namespace sandcast::targets
