#include "model/service.hpp"

#include <array>

namespace sandcast {
namespace {

// In the order of Service, after `none`.
constexpr std::array<ServiceTraits, 6> service_table{{
    {Service::git_config, "git-config", "record upstream branches and submodules in git's config",
     "commands can change which branch of your remotes a branch follows, but no setting that runs a program"},
    {Service::worktrees, "worktrees", "add and remove git worktrees, and repeat the guards in each",
     "commands can add worktrees where they may write, commit in them, and remove them with all that is in them", true,
     false},
    {Service::guarded_files, "guarded-files", "let git change a guarded file, once you have confirmed that change",
     "a change that you confirm may be to a hook or a setting that runs outside the sandbox"},
    {Service::ports, "ports", "carry the listed ports between calls and this machine",
     "a command's server answers on this machine's loopback, where your programs may take it for another", true, false},
    {Service::signing, "signing", "sign this project's commits and tags with your key",
     "a call whose text commits or tags can have any commit or tag of this repository signed as yours"},
    {Service::notes, "notes", "tell the agent what was denied, and why",
     "the agent learns the rule that stopped it, and may ask you to allow more", false, false},
}};

}  // namespace

std::span<const ServiceTraits> services() {
  return service_table;
}

const ServiceTraits& traits_of(Service service) {
  return service_table.at(static_cast<std::size_t>(service) - 1);
}

std::optional<Service> service_named(std::string_view name) {
  for (const auto& row : service_table) {
    if (row.name == name) return row.service;
  }
  return std::nullopt;
}

}  // namespace sandcast
