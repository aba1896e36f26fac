// Puts the companion to the test: real git in the real client, against a stand-in forge in a scratch home.
#pragma once

#include "verify/enforcers.hpp"
#include "verify/verify.hpp"

namespace sandcast::verify {

// With an empty `launch.program`, the broker of sandcast's own sandbox is tested.
std::vector<ProbeResult> probe_companion(const targets::Target& target, const ProbeRun& launch,
                                         const std::string& scratch_parent);

}  // namespace sandcast::verify
