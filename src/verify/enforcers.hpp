// Running the probe program inside an enforcer. Each way returns all that was printed.
#pragma once

#include <string>

#include "targets/target.hpp"

namespace sandcast::verify {

struct ProbeRun {
  std::string program;  // the enforcer
  Strings argv;         // the probe program
  const Site* site = nullptr;
  Environment environment;
  std::string group_file;  // gets the number of the process group that is started, so that it can be ended
  int stand_in_port = 0;   // answers for every host
};

// The control run, with no sandbox.
std::string run_unconfined(const ProbeRun& run);
std::string run_in_builtin(const ProbeRun& run, const Enforced& enforced);
std::string run_in_installed(const ProbeRun& run, targets::Launch launch);

}  // namespace sandcast::verify
