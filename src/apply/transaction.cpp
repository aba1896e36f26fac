#include "apply/transaction.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <list>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"

namespace sandcast::apply {
namespace {

constexpr const char* nothing_changed = "Nothing was changed.";

// Ctrl-C and a closed terminal wait until the files agree with each other.
class SignalsHeld {
 public:
  SignalsHeld() {
    // A file size limit then fails the write, as a full disk does.
    std::signal(SIGXFSZ, SIG_IGN);
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&held, signal);
    ::pthread_sigmask(SIG_BLOCK, &held, &previous_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

void require_unchanged(const FileChange& file) {
  if (real_disk().read_config(file.real) == file.before &&
      real_disk().resolve(file.path) == real_disk().resolve(file.real))
    return;
  throw InputError(file.path, "something else changed this file just now",
                   "Its edit is kept, and nothing was changed. Run the command again.");
}

void remove_file(const std::string& file) {
  if (::unlink(file.c_str()) != 0 && errno != ENOENT) throw SystemError("remove " + file, errno);
}

// `done` counts the files replaced, for rolling back.
void replace_files(const std::vector<FileChange>& files, std::size_t& done) {
  std::list<Draft> drafts;
  for (const auto& file : files) {
    if (file.after) drafts.emplace_back(file.real, *file.after, file.mode);
  }
  auto draft = drafts.begin();
  for (const auto& file : files) {
    require_unchanged(file);
    if (file.after) {
      (draft++)->replace_file();
    } else {
      remove_file(file.real);
    }
    ++done;
  }
}

void roll_back(const std::vector<FileChange>& files, std::size_t done, const std::exception& cause) {
  try {
    while (done > 0) {
      const FileChange& file = files[--done];
      if (real_disk().read_config(file.real) != file.after) continue;
      if (file.before) {
        write_atomically(file.real, *file.before, file.mode);
      } else {
        remove_file(file.real);
      }
    }
  } catch (const std::exception& error) {
    const std::string first(text::lines(cause.what()).at(0));
    throw InputError(
        "", first + "; then " + error.what(),
        "Some files were changed and others not. All are backed up: mend the cause, then run `sandcast undo`.");
  }
}

Strings remove_empty_folders(const Strings& deepest_first) {
  Strings filled;
  for (const auto& folder : deepest_first) {
    if (::rmdir(folder.c_str()) == 0 || errno == ENOENT) continue;
    const auto lies_inside = [&](const std::string& other) { return path::is_within(other, folder); };
    if (std::none_of(filled.begin(), filled.end(), lies_inside)) filled.push_back(folder);
  }
  return filled;
}

void sweep_drafts(const std::vector<Backup>& backups) {
  for (const auto& backup : backups) {
    if (backup.stage == Backup::Stage::applied) continue;
    for (const auto& file : backup.changes.files) Draft::sweep(file.real);
  }
}

std::optional<Backup> unfinished_backup(const std::string& project, const std::string& state_dir) {
  for (auto& backup : list_backups(state_dir)) {
    if (!backup.concerns(project)) continue;
    if (backup.stage == Backup::Stage::applied) break;
    return std::move(backup);
  }
  return std::nullopt;
}

void require_still_listed(const Undo& plan, const std::string& state_dir) {
  const auto listed = list_backups(state_dir);
  const Backup& planned = plan.backups.front();
  const auto last = std::find_if(listed.begin(), listed.end(),
                                 [&](const Backup& backup) { return backup.project == planned.project; });
  if (last != listed.end() && last->folder == planned.folder && last->time == planned.time) return;
  throw InputError("", "another sandcast has applied or undone something just now",
                   "Nothing was changed. Run the command again.");
}

}  // namespace

std::string commit(const Changes& changes, const std::string& project, const std::string& state_dir,
                   const Preparation& preparation) try {
  BackupStore store(state_dir);
  const SignalsHeld held;
  sweep_drafts(list_backups(state_dir));
  for (const auto& file : changes.files) require_unchanged(file);
  Changes remaining = changes;
  std::erase_if(remaining.folders, [](const std::string& folder) { return real_disk().is_directory(folder); });

  Backup backup = store.add(project, remaining);
  std::size_t done = 0;
  try {
    const std::string state = real_disk().resolve(state_dir);
    for (const auto& folder : remaining.folders) make_directories(folder, path::is_within(folder, state) ? 0700 : 0777);
    preparation.make();
    replace_files(changes.files, done);
    store.advance(backup, Backup::Stage::applied);
  } catch (const std::exception& error) {
    roll_back(changes.files, done, error);
    preparation.take_back();
    remove_empty_folders({remaining.folders.rbegin(), remaining.folders.rend()});
    store.remove(backup);
    throw;
  }
  return backup.folder;
} catch (const SystemError& error) {
  const bool is_locked = error.error_number() == EROFS || error.error_number() == EACCES;
  throw InputError(
      "", error.what(),
      std::string(nothing_changed) +
          (is_locked ? " If another tool manages that file, `sandcast export` prints what to put in it." : ""));
}

std::optional<Interruption> find_interruption(const std::string& project, const std::string& state_dir) {
  auto backup = unfinished_backup(project, state_dir);
  if (!backup) return std::nullopt;
  load_contents(*backup);
  Interruption found{backup->stage, backup->time, {}, {}};
  for (const auto& file : backup->changes.files) {
    (real_disk().read(file.real) == file.after ? found.applied : found.not_applied).push_back(file.path);
  }
  return found;
}

void close_interruption(const std::string& project, const std::string& state_dir) {
  const BackupStore store(state_dir);
  sweep_drafts(list_backups(state_dir));
  if (auto backup = unfinished_backup(project, state_dir)) store.advance(*backup, Backup::Stage::applied);
}

Undone undo(const Undo& plan, const std::string& state_dir) try {
  require_undoable(plan);
  BackupStore store(state_dir);
  const SignalsHeld held;
  require_still_listed(plan, state_dir);
  sweep_drafts(plan.backups);

  Undone undone;
  for (const auto& edit : plan.later_edits) {
    if (edit.displaced) undone.set_aside.push_back(store.set_aside(edit.change.path, *edit.displaced));
  }
  for (const auto& file : plan.files) {
    if (file.after) make_directories(path::parent(file.real));
  }

  Backup last = plan.backups.front();
  store.advance(last, Backup::Stage::undoing);
  std::size_t done = 0;
  try {
    replace_files(plan.files, done);
  } catch (const std::exception& error) {
    roll_back(plan.files, done, error);
    store.advance(last, plan.backups.front().stage);
    throw;
  }
  undone.kept_folders = remove_empty_folders(plan.folders);
  std::for_each(plan.backups.rbegin(), plan.backups.rend() - 1, [&](const Backup& backup) { store.remove(backup); });
  store.remove(last);
  return undone;
} catch (const SystemError& error) {
  throw InputError("", error.what(), nothing_changed);
}

}  // namespace sandcast::apply
