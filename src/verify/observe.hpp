// One run of the probes, in a child process that has left the network where the system allows that.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "verify/enforcers.hpp"
#include "verify/probe.hpp"
#include "verify/replica.hpp"

namespace sandcast::verify {

enum class Observed : char { denied = '0', allowed = '1', port_in_use = '-' };

// `launch` holds the enforcer's path and the search path. An InputError, naming `title`, if the probes did not run.
std::vector<Observed> observe(const std::vector<Probe>& probes, const Replica& replica, ProbeRun launch,
                              const std::string& title, const std::function<std::string(const ProbeRun&)>& run);

// A namespace cannot be left again, so a child process does the work. It gets `launch` made ready for the replica.
std::string in_child(const Replica& replica, ProbeRun launch, const std::function<std::string(ProbeRun)>& work);

}  // namespace sandcast::verify
