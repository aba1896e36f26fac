#include "base/git.hpp"

#include "base/path.hpp"

namespace sandcast {
namespace {

// The path that a one-line pointer file holds, relative ones starting at its own folder.
std::optional<std::string> pointed_to(const Disk& disk, const std::string& file, std::string_view prefix = "") {
  const auto content = disk.read_text(file);
  if (!content || !content->starts_with(prefix)) return std::nullopt;
  const auto target = text::trim(std::string_view(*content).substr(prefix.size()));
  if (target.empty()) return std::nullopt;
  return disk.spelled(path::join(path::parent(file), target));
}

}  // namespace

std::optional<Repository> find_repository(const Disk& disk, const std::string& folder) {
  if (!path::is_absolute(folder)) return std::nullopt;
  for (std::string root = folder;; root = path::parent(root)) {
    const std::string dot_git = path::join(root, ".git");
    if (disk.is_directory(dot_git)) return Repository{root, dot_git, dot_git};
    if (const auto git_dir = pointed_to(disk, dot_git, "gitdir:")) {
      return Repository{root, *git_dir, pointed_to(disk, *git_dir + "/commondir").value_or(*git_dir)};
    }
    if (root == "/") return std::nullopt;
  }
}

Strings worktrees_of(const Disk& disk, const Repository& repository) {
  Strings roots;
  if (path::basename(repository.common_dir) == ".git") roots.push_back(path::parent(repository.common_dir));
  const std::string registry = repository.common_dir + "/worktrees";
  for (const auto& name : disk.list(registry)) {
    if (const auto dot_git = pointed_to(disk, registry + "/" + name + "/gitdir")) {
      text::add_once(roots, path::parent(*dot_git));
    }
  }
  text::add_once(roots, repository.root);
  return roots;
}

}  // namespace sandcast
