// A scratch copy of the shape of a home and a project: the same folders, files and links where rules name them,
// with dummy content. Nothing of the user's is copied but the sandbox settings under test.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/disk.hpp"
#include "base/files.hpp"
#include "model/enforced.hpp"
#include "model/policy.hpp"
#include "targets/target.hpp"

namespace sandcast::verify {

class Replica {
 public:
  // In a new folder below `parent`, which the sandbox must leave readable and not writable. Each of `grants`
  // that lies above the home does so here too.
  Replica(const Site& original, const Disk& disk, const std::string& parent, const Entries& grants);

  const Site& site() const { return site_; }
  const std::string& root() const { return root_; }

  // Where an original path lies here. Nothing for one outside the home, the project and its repository.
  std::optional<std::string> place_of(const std::string& original) const;
  // A config's text, or a policy, with every such path moved here.
  std::string moved(const std::string& text) const;
  Policy moved(const Policy& policy) const;

  // Makes the path exist here if, and as, it does in the original.
  void mirror(const std::string& original);
  void put(const std::string& path, std::string_view content);
  void install(const targets::Rendering& rendering);

 private:
  void lay_out_repository();

  const Site& original_;
  const Disk& disk_;
  TempDir folder_;
  std::string root_;                                        // as rules and needs spell it
  std::vector<std::pair<std::string, std::string>> moves_;  // longest original first
  Site site_;
};

}  // namespace sandcast::verify
