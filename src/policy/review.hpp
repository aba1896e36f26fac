// What a review item says for itself: whether it is recommended, why, and what granting it exposes.
#pragma once

#include "base/disk.hpp"
#include "policy/synthesis.hpp"

namespace sandcast::policy {

// An item that is granted or pending; the user's decisions and the limits are applied by the caller.
Item assess(const Demand& demand, const Site& site, const Disk& disk);

// Why a grant would not be recommended, whatever the history shows; empty when there is no such reason.
std::string objection_to(const Rule& grant, const Site& site, const Disk& disk);

std::string risk_of(const Rule& grant);

}  // namespace sandcast::policy
