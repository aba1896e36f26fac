// Tools that open the project's files without asking git which of them to ignore; see rules/settings.toml.
#pragma once

#include <string>
#include <vector>

#include "model/site.hpp"

namespace sandcast::targets {

struct Formatter {
  std::string tool;
  std::string ignore_file;
  std::string content;  // all of that file, if it is no list of paths
  Strings also_obeys;
  Strings names;  // patterns of the files that it opens
  Strings signs;
  Strings packages;

  // For a project that is not on this disk it is assumed.
  bool is_in_use(const Site& site, const Disk& disk) const;
  // Those of these files in the project that it would open.
  Strings opens(const Strings& files, const Site& site, const Disk& disk) const;
};

const std::vector<Formatter>& formatters();

}  // namespace sandcast::targets
