// Which grants in which files sandcast put there itself, for which project. Only those are ever taken out again.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "apply/changes.hpp"
#include "model/policy.hpp"

namespace sandcast::apply {

class Ledger {
 public:
  // `project` is the site's, or `all_projects`.
  Ledger(Site site, std::string project, const Disk& disk);

  // What this project holds in a config file.
  Policy own(const std::string& file) const;
  void set_own(const std::string& file, Policy grants);
  // Whether another project that shares the file holds this grant there.
  bool is_held_elsewhere(const std::string& file, const Rule& grant) const;

  void save(Staging& staging) const;

 private:
  std::string path() const;

  Site site_;
  std::string project_;
  std::map<std::string, Policy> own_;
  std::set<std::pair<std::string, std::string>> elsewhere_;  // file and rule id
};

}  // namespace sandcast::apply
