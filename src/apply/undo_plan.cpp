#include "apply/undo_plan.hpp"

#include <algorithm>

#include "apply/reversal.hpp"
#include "base/error.hpp"
#include "base/git_queries.hpp"
#include "base/path.hpp"
#include "policy/policy_file.hpp"

namespace sandcast::apply {
namespace {

std::string project_that_builds_on(const std::string& file, const std::vector<Backup>& newer) {
  for (const auto& backup : newer) {
    const Changes& changes = backup.changes;
    const bool changed_it = std::any_of(changes.files.begin(), changes.files.end(),
                                        [&](const FileChange& other) { return other.real == file; });
    const bool is_its_config = std::any_of(changes.configs.begin(), changes.configs.end(),
                                           [&](const auto& config) { return config.second == file; });
    // In a config.toml that is not its own, a project has only its trust, which needs no other entry.
    if (changed_it && (is_its_config || !file.ends_with(".toml"))) return backup.project;
  }
  return "";
}

// What is left of an edited file when its edits are kept.
std::optional<std::string> with_edits_kept(const FileChange& applied, LaterEdit& edit) {
  const std::optional<std::string>& current = edit.change.after;
  // The team's record of decisions is not ours to thin out.
  if (!current || path::basename(applied.path) == policy::policy_file_name) {
    edit.displaced = applied.before;
    return current;
  }
  if (!edit.project.empty()) {
    edit.obstacle = "a later apply for another project builds on it; undo that one first";
    return current;
  }
  try {
    return reversed(applied, *current);
  } catch (const InputError& error) {
    edit.obstacle = error.without_remedy();
    return current;
  }
}

bool is_committed_policy(const std::string& file) {
  if (path::basename(file) != policy::policy_file_name || !find_repository(real_disk(), path::parent(file)))
    return false;
  const auto listed =
      ask_checkout({"ls-tree", "--name-only", "HEAD", "--", policy::policy_file_name}, path::parent(file));
  return listed && !listed->empty();
}

// Winds one file back past one apply.
void revert(Undo& plan, const FileChange& applied, const std::vector<Backup>& newer) {
  auto file = std::find_if(plan.files.begin(), plan.files.end(),
                           [&](const FileChange& known) { return known.real == applied.real; });
  if (file == plan.files.end()) {
    const auto current = real_disk().read_config(applied.real);
    // If the link has been pointed elsewhere since, the file to restore is still the one that was changed.
    const std::string& path = real_disk().resolve(applied.path) == applied.real ? applied.path : applied.real;
    file = plan.files.insert(file, {path, applied.real, current, current, "", applied.mode});
  }
  if (file->after == applied.after || file->after == applied.before) {
    file->after = applied.before;
  } else if (!applied.before && applied.after == "") {
    text::add_once(plan.filled, file->path);
  } else {
    LaterEdit edit{.change = {file->path, file->real, applied.after, file->after},
                   .project = project_that_builds_on(file->real, newer),
                   .displaced = file->before};
    file->after = plan.choice == OnLaterEdit::keep ? with_edits_kept(applied, edit) : applied.before;
    plan.later_edits.push_back(std::move(edit));
  }
}

}  // namespace

std::optional<Undo> plan_undo(const std::string& project, const std::string& state_dir, OnLaterEdit choice,
                              bool takes_all) {
  Undo plan{.choice = choice};
  std::vector<Backup> newer;
  for (auto& backup : list_backups(state_dir)) {
    if (!backup.concerns(project)) {
      if (plan.backups.empty() || takes_all) newer.push_back(std::move(backup));
    } else if (plan.backups.empty() || takes_all ||
               (plan.earlier_applies == 0 && backup.stage != Backup::Stage::applied)) {
      plan.backups.push_back(std::move(backup));
    } else if (backup.stage == Backup::Stage::applied) {
      ++plan.earlier_applies;
    }
  }
  if (plan.backups.empty()) return std::nullopt;
  for (auto& backup : plan.backups) {
    load_contents(backup);
    for (const auto& file : backup.changes.files) {
      if (!file.before && is_committed_policy(file.real)) {
        text::add_once(plan.committed, file.path);
      } else {
        revert(plan, file, newer);
      }
    }
    for (const auto& folder : backup.changes.folders) text::add_once(plan.folders, folder);
  }
  std::erase_if(plan.files, [](const FileChange& file) { return file.before == file.after; });
  std::erase_if(plan.folders, [](const std::string& folder) { return !real_disk().is_directory(folder); });
  std::sort(plan.folders.rbegin(), plan.folders.rend());
  return plan;
}

bool Undo::is_edited(const FileChange& file) const {
  return std::any_of(later_edits.begin(), later_edits.end(),
                     [&](const LaterEdit& edit) { return edit.change.real == file.real; });
}

void require_undoable(const Undo& plan) {
  for (const auto& edit : plan.later_edits) {
    if (plan.choice == OnLaterEdit::refuse) {
      throw InputError(edit.change.path, "was edited after apply, so nothing was undone",
                       "Give --keep-edited to keep the edits and take out only what apply wrote, or --force to restore "
                       "the file as it was (a copy is kept).");
    }
    if (edit.obstacle.empty()) continue;
    throw InputError(edit.change.path, "its edits cannot be kept, so nothing was undone: " + edit.obstacle,
                     "See to that, or give --force to restore the file as it was (a copy is kept).");
  }
}

}  // namespace sandcast::apply
