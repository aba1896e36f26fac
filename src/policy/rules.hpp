// The contents of rules/, parsed once.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/policy.hpp"

namespace sandcast::policy {

struct GuardRow {
  Rule rule;
  std::optional<Platform> platform;
};

struct ReasonedList {
  std::string reason;
  Strings list;

  // Whether a command begins with the words of an entry.
  bool starts(const std::string& command) const;
};

struct Limits {
  ReasonedList containers;
  ReasonedList system_folders;
  ReasonedList guarded_names;
  ReasonedList temp_folders;
  ReasonedList general_programs;
  ReasonedList filters;
  ReasonedList always_ask;
  ReasonedList risky_exclusions;
  ReasonedList drop_sites;
  std::vector<ReasonedList> uploads;
};

const std::vector<GuardRow>& guard_rows();
// The usual place of each folder, by the variable that moves it.
Environment moved_folders();
const Limits& limits();

}  // namespace sandcast::policy
