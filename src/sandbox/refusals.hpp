// The connections that the sandbox refused, as needs that the judge can explain.
#pragma once

#include <vector>

#include "model/need.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::sandbox {

std::vector<Need> refused_needs(const std::vector<Connection>& connections);

}  // namespace sandcast::sandbox
