// Where a repository's parts lie, found without running git.
#pragma once

#include <optional>
#include <string>

#include "base/disk.hpp"

namespace sandcast {

// In .git/commondir this means what the file's absence means. git fails on an empty one, and libgit2 on a bare ".".
inline constexpr const char* default_commondir = "./\n";

struct Repository {
  std::string root;        // the working tree
  std::string git_dir;     // ROOT/.git, or MAIN/.git/worktrees/NAME for a linked worktree
  std::string common_dir;  // where objects, refs, config and hooks lie

  bool is_linked_worktree() const { return git_dir != common_dir; }
};

// The repository that `folder` lies in.
std::optional<Repository> find_repository(const Disk& disk, const std::string& folder);

// The main working tree, if there is one, then every linked one that git still lists.
Strings worktrees_of(const Disk& disk, const Repository& repository);

}  // namespace sandcast
