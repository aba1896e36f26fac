// What a run of gh or git asks of the broker: a repository and a verb.
#pragma once

#include "infer/run.hpp"

namespace sandcast::infer {

// From the entry's `forge` lines. False if it has none, or the broker would not serve this run.
bool add_forge_uses(Run& run, const Entry& entry);

// For a fetch from or a push to this address. False if the broker cannot reach it.
bool add_git_transfer(Run& run, const Value& url, bool pushes);

}  // namespace sandcast::infer
