// Hiding ~/.npmrc for its tokens also hides the registry and the hardening that it sets. An enforcer that can set a
// variable points npm at a copy without the secrets. The copy stands in for npm's global file, not the user's: outside
// the sandbox ~/.npmrc then still counts, and `npm login` puts no token into the copy.
#pragma once

#include "targets/common/gaps.hpp"
#include "targets/target.hpp"

namespace sandcast::targets {

inline constexpr const char* npm_copy_variable = "NPM_CONFIG_GLOBALCONFIG";

inline constexpr const char* shared_config_obstacle = "a shared config cannot name one. The local scope does";

// Whether that variable's value was written by sandcast.
bool is_npm_copy(std::string_view path);

struct NpmCopyRequest {
  std::string config;                  // that would name the copy
  std::vector<SetVariable> variables;  // those that the enforcer's configs set already
  std::string obstacle;                // why that config cannot name one, and the remedy
};
// Nothing if no copy is needed or, with a gap, possible.
std::optional<RenderedFile> npm_copy_for(const Policy& policy, const Site& site, const Disk& disk,
                                         const Options& options, NpmCopyRequest request, GapList& gaps);

// Tells of the settings that npm does not get under that config, and adds such registries to its lost ones.
void find_lost_npm_settings(Enforced& enforced, const Site& site, const Disk& disk, GapList& gaps);

}  // namespace sandcast::targets
