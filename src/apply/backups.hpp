// The backups in the state folder, which are also the journal of each apply.
//
// STATE/backups/NUMBER/ holds each file as it was and as apply left it, and an index whose name tells how far the
// work got. The index is written last and changes only by renaming, which a full disk or a kill cannot leave half done.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "apply/changes.hpp"
#include "apply/ledger.hpp"
#include "base/time.hpp"
#include "base/unique_fd.hpp"

namespace sandcast::apply {

struct Backup {
  enum class Stage : std::uint8_t { applying, applied, undoing };

  std::string folder;
  Stage stage = Stage::applying;
  std::string project;
  Millis time = 0;
  Changes changes;        // without the files' contents until load_contents()
  Strings state_folders;  // created to hold the backup itself

  bool concerns(const std::string& other) const { return project == other || project == all_projects; }
};

// Newest first.
std::vector<Backup> list_backups(const std::string& state_dir);
void load_contents(Backup& backup);

// Lets one sandcast at a time change files, for as long as it lives.
class BackupStore {
 public:
  // Creates the state folder if need be. Waits for another sandcast, but not for ever.
  explicit BackupStore(std::string state_dir);
  BackupStore(const BackupStore&) = delete;
  BackupStore& operator=(const BackupStore&) = delete;
  // Leaves no empty folder behind.
  ~BackupStore();

  Backup add(const std::string& project, const Changes& changes);
  void advance(Backup& backup, Backup::Stage stage) const;
  void remove(const Backup& backup);
  // Keeps content that would otherwise be lost, and returns where.
  std::string set_aside(const std::string& path, std::string_view content) const;

 private:
  void lock();
  void remove_empty_folders();

  std::string state_dir_;
  Strings created_;
  UniqueFd lock_;
};

}  // namespace sandcast::apply
