// The guards of the agent's own checkout, as the companion repeats them in the repository's other worktrees.
#pragma once

#include <string>
#include <vector>

#include "model/enforced.hpp"

namespace sandcast::targets {

struct LinkedWorktree {
  std::string name;
  std::string git_dir;
  std::string root;  // as git's list has it, which a command may have written
};
// Those whose git folder is no link. Their checkouts may be gone.
std::vector<LinkedWorktree> linked_worktrees(const Repository& repository, const Disk& disk);

// The enforcer's denials in the agent's checkout, moved to `root`. A wildcard gives its matches there.
FileRules guards_moved_to(const std::string& root, const FileRules& enforced, const Site& site, const Disk& disk);

// For each worktree in which commands may write: its git folder opened, and the guards on what exists there.
FileRules worktree_rules(const FileRules& enforced, const Site& site, const Disk& disk);

}  // namespace sandcast::targets
