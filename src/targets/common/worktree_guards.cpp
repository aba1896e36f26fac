#include "targets/common/worktree_guards.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "targets/common/file_plan.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::targets {

std::vector<LinkedWorktree> linked_worktrees(const Repository& repository, const Disk& disk) {
  std::vector<LinkedWorktree> found;
  const std::string registry = disk.resolve(repository.common_dir) + "/worktrees";
  for (const auto& name : disk.list(registry)) {
    const std::string git_dir = path::join(registry, name);
    const std::string pointer(text::trim(disk.read(git_dir + "/gitdir").value_or("")));
    if (disk.resolve(git_dir) == git_dir)
      found.push_back({name, git_dir, pointer.empty() ? "" : path::parent(path::join(git_dir, pointer))});
  }
  return found;
}

FileRules guards_moved_to(const std::string& root, const FileRules& enforced, const Site& site, const Disk& disk) {
  // Not by git's list of worktrees, which a command may write.
  const Strings others{root, site.project() + "/.git"};
  Site there = site;
  there.workspace = there.repository->root = root;
  Survey survey(there, disk);
  const auto move = [&](const Entries& guards) {
    Entries moved;
    for (const auto& guard : guards) {
      const auto holds_it = [&](const std::string& other) { return path::is_within(guard.value, other); };
      if (guard.value == site.project() || !holds_it(site.project()) ||
          std::any_of(others.begin(), others.end(), holds_it))
        continue;
      const std::string place = path::rebase(guard.value, site.project(), root);
      for (auto& match : glob::has_wildcard(place) ? survey.expand(place) : Strings{place}) {
        if (!lies_in(match, moved)) moved.push_back({std::move(match), guard.origin, guard.is_file});
      }
    }
    return moved;
  };
  return {.read_only = move(enforced.read_only), .hidden = move(enforced.hidden)};
}

FileRules worktree_rules(const FileRules& enforced, const Site& site, const Disk& disk) {
  FileRules rules;
  if (!site.repository || !site.on_disk) return rules;
  const auto can_mount = [&](const std::string& place) { return disk.exists(place) && disk.resolve(place) == place; };
  for (const auto& worktree : linked_worktrees(*site.repository, disk)) {
    const std::string& git_dir = worktree.git_dir;
    const std::string& root = worktree.root;
    if (root.empty() || path::is_within(disk.resolve(site.project()), root) || !can_mount(root + "/.git") ||
        !enforced.write(root).allowed)
      continue;
    // Only what is kept closed with the whole list of worktrees; any other denial holds.
    const Decision decision = enforced.write(git_dir + "/index");
    const auto is_users_denial = [&](const Entry& entry) {
      return entry.value != path::parent(git_dir) && !entry.is_built_in() && path_covers(entry.value, git_dir);
    };
    if (!decision.allowed && enforced.write(path::parent(path::parent(git_dir)) + "/refs").allowed &&
        enforced.read(git_dir).allowed &&
        std::none_of(enforced.read_only.begin(), enforced.read_only.end(), is_users_denial))
      rules.writable.push_back({git_dir, built_in});

    for (const char* file : {"commondir", "gitdir", "config.worktree"})
      rules.read_only.push_back({path::join(git_dir, file), built_in, true});
    FileRules guards = guards_moved_to(root, enforced, site, disk);
    guards.read_only.push_back({root + "/.git", built_in, true});
    for (const auto& module : disk.list(git_dir + "/modules")) {
      for (const char* part : {"config", "hooks"})
        guards.read_only.push_back({path::join(path::join(git_dir + "/modules", module), part), built_in});
    }
    for (auto& guard : guards.read_only) {
      if (can_mount(guard.value)) rules.read_only.push_back(std::move(guard));
    }
    for (auto& guard : guards.hidden) {
      if (can_mount(guard.value)) rules.hidden.push_back(std::move(guard));
    }
  }
  return rules;
}

}  // namespace sandcast::targets
