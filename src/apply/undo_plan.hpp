// What one undo would do, worked out without writing anything.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apply/backups.hpp"

namespace sandcast::apply {

// What becomes of a file that has been edited since apply.
enum class OnLaterEdit : std::uint8_t {
  refuse,
  overwrite,
  keep,  // the edits stay, and what apply wrote is taken out around them
};

struct LaterEdit {
  FileChange change;                     // from what apply wrote to what is there now
  std::string project;                   // set when an apply for this other project builds on the file
  std::string obstacle;                  // why the edit cannot be kept
  std::optional<std::string> displaced;  // the version that would otherwise be lost
};

struct Undo {
  OnLaterEdit choice = OnLaterEdit::refuse;
  std::vector<Backup> backups;    // the last apply, then the interrupted ones that it completed, or all earlier ones
  std::vector<FileChange> files;  // from what is there now to what undo leaves
  Strings folders;                // to remove if they are empty, deepest first
  Strings filled;                 // files that apply created empty and that are in use now; they stay
  Strings committed;              // a sandcast.toml that apply created and git tracks now; it stays
  std::vector<LaterEdit> later_edits;
  std::size_t earlier_applies = 0;

  bool is_edited(const FileChange& file) const;
};

// Of the last apply, or of all. Nothing when the project has none to undo.
std::optional<Undo> plan_undo(const std::string& project, const std::string& state_dir,
                              OnLaterEdit choice = OnLaterEdit::refuse, bool takes_all = false);

// An InputError if later edits are in the way.
void require_undoable(const Undo& plan);

}  // namespace sandcast::apply
