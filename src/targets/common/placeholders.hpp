// What a Linux sandbox mounts in the project for its denials, and how git is kept from tripping over it.
#pragma once

#include "targets/common/file_plan.hpp"

namespace sandcast::targets {

// Fills in enforced.placeholders from its file rules. What is missing in `made`, a folder that the client makes
// itself, gets placeholders of its own.
void find_placeholders(Enforced& enforced, Survey& survey, Engine engine, const std::string& made = "");

void put(const Rendering& rendering, MemoryDisk& disk);
// The disk as it would be once the rendering is written. Refers to `beneath`.
MemoryDisk as_written(const Rendering& rendering, const Disk& beneath);

// Adds the plan's folders and stand-ins to a rendering, and a block in .git/info/exclude for the placeholders that git
// would see and for `private_files`.
void finish_rendering(Rendering& rendering, const Target& target, const FilePlan& plan, const Survey& survey,
                      const Options& options, const Strings& private_files);

}  // namespace sandcast::targets
