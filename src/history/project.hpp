// Which sessions belong to a project: those started in it, and those in its worktrees and second checkouts, which
// are often gone from the disk, so that only the logs still show the link.
#pragma once

#include <set>
#include <string>

#include "history/log.hpp"

namespace sandcast::history {

class Project {
 public:
  // Without roots, every session belongs.
  Project(const Strings& roots, const std::string& home, const Environment& environment);

  // Whether it started in a root or a known worktree.
  bool holds(const Log& log) const;
  // Whether it started in what looks like another checkout. Ask only after learning from the sessions held.
  bool is_related(const Log& log) const;
  // Notes the worktrees and the remote that a session of the project shows.
  void learn_from(const Log& log);

 private:
  bool contains(const std::string& folder) const;
  void add_worktree(const std::string& folder);
  void learn_from(const Call& call);

  Strings roots_;
  std::set<std::string> worktrees_;
  std::set<std::string> remotes_;
};

}  // namespace sandcast::history
