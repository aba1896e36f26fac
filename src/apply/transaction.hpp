// Making and undoing changes on this machine. A failure changes nothing; a kill leaves every file whole and a backup
// that the next run finds.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "apply/undo_plan.hpp"

namespace sandcast::apply {

// What has to be in the state folder before any file names it, and how to take it away if the change fails.
struct Preparation {
  std::function<void()> make = [] {};
  std::function<void()> take_back = [] {};
};

// Backs up, then writes. An InputError if a file is no longer as `changes` found it. Returns the backup's folder.
std::string commit(const Changes& changes, const std::string& project, const std::string& state_dir,
                   const Preparation& preparation = {});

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

struct Undone {
  Strings set_aside;     // copies of the displaced versions
  Strings kept_folders;  // apply created them, and they have been filled since
};
Undone undo(const Undo& plan, const std::string& state_dir);

}  // namespace sandcast::apply
