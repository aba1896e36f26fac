// The one judge: every forecast, in every subcommand, comes from here.
#pragma once

#include <optional>

#include "model/enforced.hpp"
#include "model/verdict.hpp"

namespace sandcast::replay {

// `guards` tell a block on purpose from a missing grant; whether a path is denied is up to `enforced` alone.
Judgement judge(const Inference& inference, const Enforced& enforced, const PathGuards& guards);

// Nothing when the need is met.
std::optional<DeniedNeed> judge_need(const Need& need, const Enforced& enforced, const PathGuards& guards);

}  // namespace sandcast::replay
