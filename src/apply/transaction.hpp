// Making and undoing changes on this machine. A failure changes nothing; a kill leaves every file whole and a backup
// that the next run finds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apply/backups.hpp"

namespace sandcast::apply {

// Backs up, then writes. An InputError if a file is no longer as `changes` found it. Returns the backup's folder.
std::string commit(const Changes& changes, const std::string& project, const std::string& state_dir);

// The project's last apply or undo, if it was killed.
struct Interruption {
  Backup::Stage stage = Backup::Stage::applying;
  Millis time = 0;
  Strings applied;  // files that are as that apply meant to leave them
  Strings not_applied;
};
std::optional<Interruption> find_interruption(const std::string& project, const std::string& state_dir);

// Marks an interrupted apply as complete, once it is known that nothing is left to write.
void close_interruption(const std::string& project, const std::string& state_dir);

// A file that someone changed after apply.
struct LaterEdit {
  FileChange change;    // from what apply wrote to what is there now
  std::string project;  // set when it was an apply for this other project
};

struct Undo {
  std::vector<Backup> backups;    // the last apply, then the interrupted ones that it completed
  std::vector<FileChange> files;  // from what is there now to what was there before
  Strings folders;                // to remove if they are empty, deepest first
  std::vector<LaterEdit> later_edits;
  std::size_t earlier_applies = 0;

  bool is_edited(const FileChange& file) const;
};
// Nothing when the project has no apply to undo.
std::optional<Undo> plan_undo(const std::string& project, const std::string& state_dir);

enum class OnLaterEdit : std::uint8_t { refuse, overwrite, keep };

// An InputError if later edits are in the way and the choice is to refuse.
void require_choice(const Undo& plan, OnLaterEdit choice);

struct Undone {
  Strings set_aside;     // copies of what an edited file held, or of what it would have been restored to
  Strings kept_folders;  // apply created them, and they have been filled since
};
Undone undo(const Undo& plan, OnLaterEdit choice, const std::string& state_dir);

}  // namespace sandcast::apply
