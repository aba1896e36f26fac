// Finds the logs: in the agents' own folders, or below the paths that the user names.
#pragma once

#include <cstdint>
#include <vector>

#include "history/history.hpp"

namespace sandcast::history {

// One session's log: a file, or for OpenHands a folder of them.
struct Source {
  Strings files;
  std::uint64_t bytes = 0;
  bool expected = false;  // lies where logs do, or was named: worth a warning if no reader knows it
};

struct Sources {
  std::vector<Source> list;  // in an order that depends only on their paths
  Strings looked_in;
  std::vector<Problem> unreadable;
};

Sources find_sources(const Query& request);

}  // namespace sandcast::history
