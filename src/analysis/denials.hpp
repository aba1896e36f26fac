// What an agent's sandbox denied one call: the forecast, as far as the call's output or its form bears that out.
#pragma once

#include <memory>
#include <vector>

#include "analysis/run_policy.hpp"
#include "model/call.hpp"

namespace sandcast::analysis {

struct Denials {
  std::shared_ptr<const RunPolicy> policy;  // which the obstacles point into
  // One whose need has the source `output` is denied by the config, but only the output says that it was asked for.
  std::vector<Obstacle> obstacles;
  Judgement forecast;
  bool is_beforehand = false;
};

// Fills in the call's denials from what it printed in a sandbox.
void read_denials(Call& call, std::string_view output);

// A quick look: false when any denial would show in the output, or cannot be told for sure without it.
bool may_be_denied_unseen(const Inference& inference, const Site& site);

// `is_confined`: the call is known to have run in the sandbox, so what it must have tried counts with no sign of it.
Denials denials_of(const Call& call, Inference inference, std::shared_ptr<const RunPolicy> policy, bool is_confined,
                   std::string_view output = "");

// Before the call runs.
Denials hosts_to_be_denied(const Inference& inference, const Site& site, const targets::Target& target);

}  // namespace sandcast::analysis
