// Whether a person has to approve a call: as it was made, and under a sandbox.
#pragma once

#include "model/call.hpp"
#include "model/enforced.hpp"
#include "model/verdict.hpp"

namespace sandcast::replay {

// Whether the client itself holds the command back, whatever its sandbox would allow.
bool waits_for_confirmation(const Form& form, const Escapes& escapes);

// As the log records it. Where it does not: Codex asked when it escalated, and the others for whatever is neither
// read-only nor covered by an allow rule in `today`.
bool asked_before(const Call& call, const Form& form, const Escapes& today);

bool asks_under(const Call& call, const Form& form, const Judgement& judgement, const Escapes& escapes);

}  // namespace sandcast::replay
