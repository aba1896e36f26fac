// The companion's own process: one for each project and client, started by a hook.
#pragma once

#include "targets/target.hpp"

namespace sandcast::companion {

inline constexpr const char* daemon_option = "--companion-process";

// Serves until its agents have ended or are idle, or its rules are gone. Returns at once if another serves already.
void serve_project(const Site& site, const targets::Target& target);

// Starts that process unless it runs, and waits until it listens. False if it does not.
bool ensure_running(const Site& site, const targets::Target& target, const std::string& folder);

}  // namespace sandcast::companion
