// The lines in .git/info/exclude that keep git, outside the sandbox too, from seeing placeholder files.
#pragma once

#include <string>

#include "base/text.hpp"

namespace sandcast::sandbox {

// Linked worktrees share the file, so each has a block of its own.
struct ExcludeBlock {
  std::string file;
  std::string root;  // of the working tree

  // Makes the block name just these paths; with none, the file is as it was before. False if that cannot be done.
  // A command can write the file and its folder, so no link is followed.
  bool write(const Strings& places) const;

  bool operator==(const ExcludeBlock&) const = default;
};

// Those of `places`, in the working tree at `root`, that git tracks. No exclusion hides these.
Strings tracked_among(const Strings& places, const std::string& root, const std::string& git_dir);

}  // namespace sandcast::sandbox
