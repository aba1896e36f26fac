// Which Node a command runs, told from files alone.
#pragma once

#include "infer/run.hpp"

namespace sandcast::infer {

// Node obeys NODE_USE_ENV_PROXY from 22.21 and 24. One whose version cannot be told is taken to be that recent.
bool node_obeys_proxy_switch(const Run& run);

}  // namespace sandcast::infer
