// Where the companion lies in sandcast's state, and the rules that apply leaves there for it.
#pragma once

#include <optional>
#include <string>

#include "model/enforced.hpp"

namespace sandcast {

// The first argument of the program when a client's hook starts it; the second names the client's enforcer.
inline constexpr const char* hook_option = "--hook";

// All of it is below the state folder, which commands can read and cannot write.
struct CompanionPlaces {
  explicit CompanionPlaces(const Site& site) : root(site.state_dir() + "/companion") {}
  explicit CompanionPlaces(std::string folder) : root(std::move(folder)) {}

  // A copy of sandcast, which neither an upgrade nor a cleared cache of npx takes away.
  std::string program() const { return root + "/bin/sandcast"; }
  std::string shims() const { return root + "/shims"; }
  // These put the shims on the PATH of bash and of zsh.
  std::string start_script() const { return root + "/start.sh"; }
  std::string zsh_folder() const { return root + "/zsh"; }
  std::string hook_command(std::string_view enforcer) const;

  // Of one enforcer in one project, with all of its worktrees.
  std::string folder_of(const Site& site, const Disk& disk, std::string_view enforcer) const;
  static std::string rules_in(const std::string& folder) { return folder + "/rules"; }
  static std::string socket_in(const std::string& folder) { return folder + "/broker"; }

  std::string root;
};

// Whether only the companion, or `sandcast run`, can give this rule its effect.
bool is_for_companion(const Rule& rule);
// Those of the policy's rules that the companion goes by.
Policy companion_rules(const Policy& policy);
// The same without the services that only an agent's companion has.
Policy companion_rules_for_run(const Policy& policy);
// With those rules, as far as the platform can serve them; on if there is any.
Companion companion_with(const Policy& policy, const Origin& origin, Platform platform = this_platform());

inline Rule rule_for(Service service) {
  return {RuleKind::companion, std::string(traits_of(service).name), std::string(traits_of(service).purpose)};
}

std::string format_companion_rules(const Policy& policy);
// Nothing when there is no such file.
std::optional<Policy> read_companion_rules(const std::string& folder, const Disk& disk);

}  // namespace sandcast
