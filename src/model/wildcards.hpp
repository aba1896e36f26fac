// Wildcard paths as the paths that they name on a disk today, for an enforcer that can only mount what is there.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/disk.hpp"
#include "model/enforced.hpp"

namespace sandcast {

// Finds what patterns match. It lists each folder once, however many pass through it.
class Expander {
 public:
  // `**` looks `depth` folders deep and at `max_names` names, follows no symlink, and goes where `enters` says, given a
  // folder and one of its names.
  using Enters = std::function<bool(const std::string&, const std::string&)>;
  Expander(const Disk& disk, int depth, std::size_t max_names, Enters enters)
      : disk_(disk), depth_(depth), max_names_(max_names), enters_(std::move(enters)) {}

  // `root` is taken as written. A plain last name need not exist unless it comes straight after `**`.
  Strings matches(const std::string& root, std::string_view pattern);
  const Strings& names_in(const std::string& folder);
  // False for dependencies, for git's own data, and for all that lies in a cache or a build folder.
  bool holds_sources(const std::string& folder, const std::string& name);

 private:
  const Strings& folders_from(const std::string& root);
  void match(const std::string& at, std::span<const std::string_view> parts, bool must_exist, Strings& found);

  const Disk& disk_;
  int depth_;
  std::size_t max_names_;
  Enters enters_;
  std::map<std::string, Strings> names_;
  std::map<std::string, Strings> folders_;
};

// How many folders deep `**` looks in our own sandbox.
inline constexpr int wildcard_depth = 4;

// Replaces each entry that has a wildcard with its matches, outside folders of dependencies and of git's own data.
// "**/.git/hooks" guards the hooks of every repository found, while "**/.env" names only files that are there.
FileRules with_wildcards_expanded(FileRules rules, const Disk& disk);

}  // namespace sandcast
