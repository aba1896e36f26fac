// What `run` says around a command. All text goes to standard error, since standard output is the command's.
#pragma once

#include <string>
#include <vector>

#include "analysis/run_policy.hpp"
#include "sandbox/sandbox.hpp"

namespace sandcast::report {

// Before the command starts: why it may get less than the user expects. Mostly empty.
std::string run_notices(const analysis::RunPolicy& run_policy);

// While it runs, since whoever opens that port meets another server.
std::string run_port_taken(int port);

// Which guards were off for a moment, and what the command could have done with it.
std::string run_exposures(const Site& site, const std::vector<sandbox::Exposure>& exposures);

// What the sandbox itself has to tell afterwards: a program not found, a limit, a stop, an ephemeral run's changes.
std::string run_ending(const analysis::RunPolicy& run_policy, const sandbox::Job& job, const sandbox::Outcome& outcome);

// After a failure: what was denied, by which rule, and the smallest fix. Empty when nothing was.
std::string run_denials(const analysis::RunPolicy& run_policy, const sandbox::Outcome& outcome,
                        const std::vector<analysis::Obstacle>& obstacles,
                        const std::vector<net::Observation>& connections);

// For --log: every decision on a connection, and every change.
std::string run_json(const analysis::RunPolicy& run_policy, const sandbox::Outcome& outcome,
                     const std::vector<net::Observation>& connections);

}  // namespace sandcast::report
