// Which probes a policy gets.
#pragma once

#include <vector>

#include "model/enforced.hpp"
#include "verify/probe.hpp"
#include "verify/replica.hpp"

namespace sandcast::verify {

struct Plan {
  std::vector<Probe> probes;
  Strings notes;
};

// Gives each secret of the policy, already moved to the replica, a dummy there.
void plant_secrets(const Policy& policy, Replica& replica);

// `own_guards` are as in TargetTraits. `in_temp` is a scratch folder below /tmp, for a grant of that.
Plan plan_probes(const Policy& policy, const Enforced& enforced, const Strings& own_guards, const Replica& replica,
                 const std::string& in_temp);

}  // namespace sandcast::verify
