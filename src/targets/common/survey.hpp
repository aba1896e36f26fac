// What a site's disk says about the paths in a policy: where they lead, whether they exist, and whether git sees them.
// For a site that is not on this disk an ordinary repository is assumed. Remembers its answers; one for each thread.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/disk.hpp"
#include "model/site.hpp"
#include "model/wildcards.hpp"
#include "targets/common/ignore_file.hpp"

namespace sandcast::targets {

// For a linked worktree the main one, where the agents keep its trust and personal settings; else the project.
std::string main_project(const Site& site);

// The project's folder as a person knows it, from the home.
std::string project_name(const Site& site);

class Survey {
 public:
  Survey(const Site& site, const Disk& disk);
  Survey(const Survey&) = delete;

  const Site& site() const { return site_; }
  const Disk& disk() const { return disk_; }
  bool on_linux() const { return site_.platform == Platform::linux_os; }

  // With symlinks followed, up to any wildcard.
  std::string real(const std::string& path) const;
  // Known not to exist.
  bool missing(const std::string& path) const { return site_.on_disk && !disk_.exists(real(path)); }
  // The highest folder on the way to a missing path that is missing too, else the path.
  std::string first_missing(std::string path) const;
  // What a pattern matches now. `**` goes three folders deep and passes over hidden and ignored ones.
  Strings expand(const std::string& pattern);

  // Among the repository's files, and not in its data folder.
  bool in_work_tree(std::string_view path) const;
  // Whether git would ignore a file, or a folder, there.
  bool ignored(const std::string& path, bool is_folder = false);
  // Whether it would ignore a file there once .git/info/exclude names it, which a `!` in a .gitignore overrules.
  bool can_be_excluded(const std::string& path);
  // The files in git's index that a path or pattern covers.
  Strings tracked(const std::string& pattern);

 private:
  // By the nearest rule that matches.
  std::optional<bool> ignore_verdict(const std::string& path, bool is_folder);
  const IgnoreRules& ignore_rules(const std::string& folder);

  const Site& site_;
  const Disk& disk_;
  mutable std::unordered_map<std::string, std::string> real_folders_;
  Expander expander_;
  std::map<std::string, IgnoreRules> ignore_rules_;
  std::shared_ptr<const Strings> index_;
};

}  // namespace sandcast::targets
