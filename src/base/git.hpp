// What git's own files say about a repository, read without running git.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/disk.hpp"

namespace sandcast {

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

// The user's config, then the repository's, with [include] files followed.
class GitConfig {
 public:
  GitConfig() = default;
  GitConfig(const Disk& disk, const std::string& home, const std::optional<Repository>& repository);

  // Keys are "section.name" or "section.Subsection.name", section and name in lower case. The last value wins.
  std::optional<std::string> get(std::string_view key) const;
  bool is_true(std::string_view key) const;
  const std::vector<std::pair<std::string, std::string>>& entries() const { return entries_; }
  // Every file named, present or not.
  const Strings& files() const { return files_; }

 private:
  void load(const Disk& disk, const std::string& home, const std::string& file, int depth);

  std::vector<std::pair<std::string, std::string>> entries_;
  Strings files_;
};

}  // namespace sandcast
