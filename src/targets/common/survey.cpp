#include "targets/common/survey.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast::targets {
namespace {

constexpr int max_walk_depth = 3;
constexpr std::size_t max_walk_entries = 4000;

}  // namespace

std::string main_project(const Site& site) {
  const bool linked =
      site.repository && site.repository->is_linked_worktree() && path::basename(site.repository->common_dir) == ".git";
  return linked ? path::parent(site.repository->common_dir) : site.project();
}

std::string project_name(const Site& site) {
  return path::is_within(site.project(), site.home) ? "~/" + path::relative(site.project(), site.home) : site.project();
}

std::string Survey::first_missing(std::string path) const {
  while (path::depth(path) > 1 && path::parent(path) != site_.workspace && !disk_.exists(path::parent(path)))
    path = path::parent(path);
  return path;
}

std::string Survey::real(const std::string& path) const {
  if (!site_.on_disk || path == "/" || !path::is_absolute(path)) return without_private(path, site_.platform);
  const std::string folder = path::parent(path);
  auto known = real_folders_.find(folder);
  if (known == real_folders_.end()) known = real_folders_.emplace(folder, real(folder)).first;
  std::string found = path::join(known->second, path::basename(path));
  if (disk_.entry_kind(found) == FileKind::symlink) found = disk_.resolve(found);
  return without_private(found, site_.platform);
}

Survey::Survey(const Site& site, const Disk& disk)
    : site_(site),
      disk_(disk),
      expander_(disk, max_walk_depth, max_walk_entries, [this](const std::string& folder, const std::string& name) {
        if (name.starts_with('.') || name == "node_modules") return false;
        const std::string child = path::join(folder, name);
        return disk_.entry_kind(child) == FileKind::directory && !ignored(child, true);
      }) {}

Strings Survey::expand(const std::string& pattern) {
  if (!site_.on_disk) return {};
  // The project's own name is literal, whatever it holds.
  const std::string start = path::is_within(pattern, site_.project()) ? site_.project() : "/";
  Strings found = glob::has_wildcard(path::relative(pattern, start))
                      ? expander_.matches(start, path::relative(pattern, start))
                      : Strings{pattern};
  std::erase_if(found, [&](const std::string& match) { return !disk_.exists(match); });
  return found;
}

bool Survey::in_work_tree(std::string_view path) const {
  if (!site_.repository || !path::is_within(path, site_.project()) || path == site_.project()) return false;
  return !text::contains("/" + path::relative(path, site_.project()) + "/", "/.git/");
}

const IgnoreRules& Survey::ignore_rules(const std::string& folder) {
  const auto [place, fresh] = ignore_rules_.try_emplace(folder);
  if (!fresh) return place->second;
  Strings files{folder + "/.gitignore"};
  if (folder == site_.project()) {
    files.insert(files.begin(), {site_.personal_git_excludes(disk_), site_.repository->common_dir + "/info/exclude"});
  }
  for (const auto& file : files) place->second.read(disk_.read(file).value_or(""));
  return place->second;
}

std::optional<bool> Survey::ignore_verdict(const std::string& path, bool is_folder) {
  if (ignored(path::parent(path), true)) return true;
  for (std::string folder = path::parent(path);; folder = path::parent(folder)) {
    const auto verdict = ignore_rules(folder).verdict(path::relative(path, folder), is_folder);
    if (verdict || folder == site_.project()) return verdict;
  }
}

bool Survey::ignored(const std::string& path, bool is_folder) {
  return in_work_tree(path) && ignore_verdict(path, is_folder).value_or(false);
}

bool Survey::can_be_excluded(const std::string& path) {
  return in_work_tree(path) && ignore_verdict(path, false).value_or(true);
}

Strings Survey::tracked(const std::string& pattern) {
  if (!site_.on_disk || !in_work_tree(pattern)) return {};
  if (!index_) index_ = disk_.tracked_files(site_.repository->git_dir);
  const std::string below = path::relative(pattern, site_.project());
  // The index is sorted, so only the files that share the pattern's literal start are looked at.
  const std::string start = below.substr(0, below.find_first_of("*?[\\"));
  // Most of those are ruled out by the literal start of its last part.
  const std::string last = path::basename(below);
  const std::string hint = last.substr(0, last.find_first_of("*?[\\"));
  Strings files;
  for (auto file = std::lower_bound(index_->begin(), index_->end(), start);
       file != index_->end() && file->starts_with(start); ++file) {
    if (text::contains(*file, hint) && glob::covers_path(below, *file))
      files.push_back(path::join(site_.project(), *file));
  }
  return files;
}

}  // namespace sandcast::targets
