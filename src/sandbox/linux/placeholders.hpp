// Stand-ins on the host for paths that need a mount and do not exist.
//
// Each is written to a journal before it is made, so the next run clears what a killed one left. Removing one would
// lift its mount in every sandbox, so a run holds a shared lock on each that it uses and the last to end removes it.
// Only what is still empty and untouched is ever removed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/unique_fd.hpp"
#include "model/site.hpp"
#include "sandbox/linux/exclude_block.hpp"
#include "sandbox/linux/layout.hpp"

namespace sandcast::sandbox {

class PlaceholderLease {
 public:
  // Keeps other runs from adding or removing any until provide() returns, so that a plan made meanwhile stays true.
  explicit PlaceholderLease(const std::string& state_dir);
  PlaceholderLease(const PlaceholderLease&) = delete;
  PlaceholderLease& operator=(const PlaceholderLease&) = delete;
  ~PlaceholderLease();

  // Makes the absent paths. Drops the layers of those that the command could not create either.
  // Of the files that git would see, those among `excludable` are hidden from it, and the others become folders.
  void provide(Layout& layout, const Strings& excludable, const Site& site);

  // Before another plan and provide(): as the constructor.
  void reopen();
  // Lets go of the files that the user has written to, so that git sees them.
  void release_filled();

 private:
  void lock_journal();
  void sweep();
  void record(const std::string& records);
  Strings files_listed_in(const ExcludeBlock& block) const;
  Strings hide_from_git(Strings files, const Site& site);
  bool create(const Layer& layer);
  void hold(Layer& layer);

  std::string journal_path_;
  UniqueFd lock_;
  std::map<std::string, bool, std::greater<>> journal_;  // children first; whether it is a folder
  std::vector<ExcludeBlock> blocks_;
  std::vector<UniqueFd> held_;
};

}  // namespace sandcast::sandbox
