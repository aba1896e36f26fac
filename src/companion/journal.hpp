// The companion's decisions in one project, as lines of JSON. It holds no secret, and only the latest megabyte.
#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"

namespace sandcast::companion {

struct JournalEntry {
  Millis time = 0;
  std::string command;
  std::string digest;  // of the whole command
  std::string kind;    // of rule
  std::string target;
  std::string outcome;  // see broker::Ruling; "denied" by the sandbox itself, whose rule is then the operation
  std::string operation;
  std::string fix;
};

// From any thread or process. An entry that cannot be written is dropped.
void add_to_journal(const std::string& folder, const JournalEntry& entry);
// Oldest first.
std::vector<JournalEntry> refusals_in(const std::string& folder);

}  // namespace sandcast::companion
