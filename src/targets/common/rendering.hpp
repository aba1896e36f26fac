// The files that go with an enforcer's config, so that git and other tools do not trip over the config or its mounts.
#pragma once

#include "targets/common/file_plan.hpp"

namespace sandcast::targets {

void put(const Rendering& rendering, MemoryDisk& disk);
// The disk as it would be once the rendering is written. Refers to `beneath`.
MemoryDisk as_written(const Rendering& rendering, const Disk& beneath);

// The names of the projects whose guards the user's own config gets.
std::string projects_reached(const Site& site, const Options& options);

// Adds the plan's folders and stand-ins to a rendering, and the ignore files that hide them, the sandbox's placeholders
// and `private_files`.
void finish_rendering(Rendering& rendering, const Target& target, const FilePlan& plan, const Survey& survey,
                      const Options& options, const Strings& private_files);

}  // namespace sandcast::targets
