// Makes one history of many logs: drops the calls that forks repeat, orders the rest, and tells on what machine
// they were recorded.
#pragma once

#include <vector>

#include "history/log.hpp"

namespace sandcast::history {

// Takes the calls out of `logs`.
void merge(std::vector<Log>& logs, const Query& request, History& history);

}  // namespace sandcast::history
