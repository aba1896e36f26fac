// Finds the grants that a config holds already, whatever its spelling: withdrawing one of those changes it.
#pragma once

#include <span>

#include "targets/target.hpp"

namespace sandcast::apply {

bool have_same_files(const targets::Rendering& a, const targets::Rendering& b);

Policy present_grants(std::span<const Rule> grants, const targets::Target& target, const Site& site, const Disk& disk,
                      const targets::Options& options);

}  // namespace sandcast::apply
