// Running the probe program inside each enforcer. Each returns all that was printed.
#pragma once

#include <string>

#include "model/enforced.hpp"

namespace sandcast::verify {

struct Launch {
  std::string program;  // the enforcer
  Strings argv;         // the probe program
  const Site* site = nullptr;
  Environment environment;
  std::string group_file;  // gets the number of the process group that is started, so that it can be ended
  int stand_in_port = 0;   // answers for every host
};

// The control run, with no sandbox.
std::string run_unconfined(const Launch& launch);
std::string run_in_builtin(const Launch& launch, const Enforced& enforced);
std::string run_in_srt(const Launch& launch);
std::string run_in_codex(const Launch& launch);
// Claude Code has no command for this, so a scripted model on loopback makes it run the probes as a shell call.
std::string run_in_claude(const Launch& launch);

}  // namespace sandcast::verify
