// Codex CLI: a permission profile in config.toml, its network proxy, and command rules.
#pragma once

#include <optional>
#include <string>

#include "targets/target.hpp"

namespace sandcast::targets {

const Target& codex_target();

// Why the Codex at `program` might ignore a host list, which would leave the whole network open; nothing when it
// honours one. Asks it for its features, with an empty home. `search_path` is the PATH that it runs with.
std::optional<std::string> why_codex_ignores_hosts(const std::string& program, const std::string& search_path);

}  // namespace sandcast::targets
