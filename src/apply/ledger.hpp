// Which grants in which files sandcast put there itself, for which project. Only those are ever taken out again.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "apply/changes.hpp"
#include "model/policy.hpp"

namespace sandcast::apply {

// Stands in for the project of an apply with --all-projects.
inline constexpr const char* all_projects = "*";

// What one project has in one file.
struct OwnGrants {
  std::string target;  // whose config the file is
  Policy grants;       // sandcast's own
  Policy listed;       // the grants that sandcast.toml had when the file was last written
};

class Ledger {
 public:
  // `project` is the site's, or `all_projects`.
  Ledger(Site site, std::string project, const Disk& disk);

  // By the file's real path.
  const std::map<std::string, OwnGrants>& by_file() const { return by_file_; }
  OwnGrants& in(const std::string& file) { return by_file_[file]; }

  // Whether an apply has written this config, for whichever project.
  bool was_applied(const std::string& file) const { return applied_.contains(file); }
  // Whether sandcast put this grant there for another project, and whether that project is still on this machine.
  bool is_granted_elsewhere(const std::string& file, const Rule& grant) const;
  bool is_needed_elsewhere(const std::string& file, const Rule& grant) const;

  void save(Staging& staging) const;

 private:
  void load(const std::string& ledger, const Disk& disk);
  std::string path() const;

  Site site_;
  std::string project_;
  std::map<std::string, OwnGrants> by_file_;
  std::set<std::string> applied_;
  std::map<std::pair<std::string, std::string>, bool> elsewhere_;  // by file and rule id: whether it is needed
};

}  // namespace sandcast::apply
