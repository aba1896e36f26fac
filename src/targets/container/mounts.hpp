// A policy as the mounts of a container, for the targets that start one. The container sees nothing else of the host.
#pragma once

#include <string>
#include <string_view>

#include "targets/common/file_plan.hpp"

namespace sandcast::targets::container {

// Host paths, free of symlinks. Mount them in this order.
struct Mounts {
  Entries shared;     // writable; the project first
  Entries caches;     // granted caches, of which the container has a copy of its own
  Entries read_only;  // guards within what is shared, present or not
  Entries hidden;     // secrets within what is shared; may hold wildcards
};

// Adds the gaps that every container has.
Mounts plan_mounts(const Policy& policy, Survey& survey, const Options& options, GapList& gaps);

// The folders between a shared one and a guard. Unless each is a mount too, a command can rename it and so replace
// the guard.
Strings folders_to_pin(const Mounts& mounts, const Survey& survey);

// Where an exported file belongs: outside the project, since it decides what a container may touch.
std::string export_path(const Site& site, std::string_view name);

// What holds in any container that was given no secrets and no sockets.
Enforced bare_container(const Site& site);

}  // namespace sandcast::targets::container
