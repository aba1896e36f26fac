#include "targets/common/survey.hpp"

#include <algorithm>

#include "base/git.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast::targets {
namespace {

constexpr int max_walk_depth = 3;
constexpr std::size_t max_walk_entries = 4000;
constexpr std::size_t max_index_bytes = std::size_t{256} << 20U;

// The paths in a git index of version 2, 3 or 4; see gitformat-index(5). Stops at anything malformed.
Strings paths_in_index(std::string_view index, std::size_t hash_size) {
  const auto number = [&](std::size_t at, std::size_t bytes) {
    std::size_t value = 0;
    for (const char c : index.substr(at, bytes)) value = value << 8U | static_cast<unsigned char>(c);
    return value;
  };
  Strings paths;
  if (index.size() < 12 || !index.starts_with("DIRC")) return paths;
  const bool compressed = number(4, 4) == 4;
  std::size_t at = 12;
  for (std::size_t left = number(8, 4); left > 0 && at + hash_size + 44 < index.size(); --left) {
    const std::size_t flags = at + 40 + hash_size;
    std::size_t name = flags + ((number(flags, 2) & 0x4000U) != 0 ? 4 : 2);
    std::string shared;
    if (compressed) {
      std::size_t dropped = number(name, 1) & 0x7FU;
      while (number(name++, 1) >= 0x80) dropped = (dropped + 1) << 7U | (number(name, 1) & 0x7FU);
      if (!paths.empty()) shared = paths.back().substr(0, paths.back().size() - std::min(dropped, paths.back().size()));
    }
    const auto end = index.find('\0', name);
    if (end == std::string_view::npos) break;
    paths.push_back(shared.append(index.substr(name, end - name)));
    at = compressed ? end + 1 : at + (end - at + 8) / 8 * 8;
  }
  return paths;
}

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
  if (const auto known = real_.find(path); known != real_.end()) return known->second;
  std::string found = path::join(real(path::parent(path)), path::basename(path));
  if (disk_.entry_kind(found) == FileKind::symlink) found = disk_.resolve(found);
  return real_[path] = without_private(found, site_.platform);
}

const Strings& Survey::names_in(const std::string& folder) {
  const auto [place, fresh] = names_.try_emplace(folder);
  if (fresh) place->second = disk_.list(folder);
  return place->second;
}

const Strings& Survey::folders_from(const std::string& root) {
  const auto [place, fresh] = folders_.try_emplace(root, Strings{root});
  Strings& folders = place->second;
  std::size_t looked_at = 0;
  for (std::size_t i = 0; fresh && i < folders.size() && looked_at < max_walk_entries; ++i) {
    if (path::depth(folders[i]) - path::depth(root) >= max_walk_depth) break;
    for (const auto& name : names_in(folders[i])) {
      if (name.starts_with('.') || name == "node_modules" || ++looked_at > max_walk_entries) continue;
      std::string child = path::join(folders[i], name);
      if (disk_.entry_kind(child) == FileKind::directory && !ignored(child, true)) folders.push_back(std::move(child));
    }
  }
  return folders;
}

Strings Survey::expand(const std::string& pattern) {
  if (!site_.on_disk) return {};
  // The project's own name is literal, whatever it holds.
  const std::string start = path::is_within(pattern, site_.project()) ? site_.project() : "/";
  const std::string rest = path::relative(pattern, start);
  Strings found{start};
  bool listed = false;
  for (const auto part : text::split(rest, '/')) {
    Strings next;
    listed = listed || glob::has_wildcard(part);
    for (const auto& folder : found) {
      if (part == "**") {
        const Strings& below = folders_from(folder);
        next.insert(next.end(), below.begin(), below.end());
      } else if (glob::has_wildcard(part)) {
        for (const auto& name : names_in(folder)) {
          if (glob::matches(part, name)) next.push_back(path::join(folder, name));
        }
      } else if (!listed || std::binary_search(names_in(folder).begin(), names_in(folder).end(), part)) {
        next.push_back(path::join(folder, part));
      }
    }
    found = std::move(next);
  }
  std::erase_if(found, [&](const std::string& match) { return !disk_.exists(match); });
  return found;
}

bool Survey::in_work_tree(std::string_view path) const {
  if (!site_.repository || !path::is_within(path, site_.project()) || path == site_.project()) return false;
  return !text::contains("/" + path::relative(path, site_.project()) + "/", "/.git/");
}

const Survey::IgnoreRules& Survey::ignore_rules(const std::string& folder) {
  const auto [place, fresh] = ignore_rules_.try_emplace(folder);
  if (!fresh) return place->second;
  Strings files{folder + "/.gitignore"};
  if (folder == site_.project()) {
    const std::string moved = GitConfig(disk_, site_.home, site_.repository).get("core.excludesfile").value_or("");
    const std::string personal = path::parent(site_.config_dir()) + "/git/ignore";
    files.insert(files.begin(),
                 {moved.empty() ? personal : site_.absolute(moved), site_.repository->common_dir + "/info/exclude"});
  }
  for (const auto& file : files) {
    const std::string content = disk_.read(file).value_or("");
    for (auto line : text::lines(content)) {
      line = line.substr(0, line.find_last_not_of(' ') + 1);
      if (line.empty() || line.starts_with('#')) continue;
      IgnoreRule rule{.negated = line.starts_with('!'), .folders_only = line.ends_with('/')};
      if (rule.negated) line.remove_prefix(1);
      if (rule.folders_only) line.remove_suffix(1);
      rule.anchored = text::contains(line, "/");
      rule.pattern = line.starts_with('/') ? line.substr(1) : line;
      // To git "a/**" is what lies in a, and not a itself.
      if (rule.pattern.ends_with("/**")) rule.pattern += "/*";
      place->second.push_back(std::move(rule));
    }
  }
  return place->second;
}

bool Survey::ignored(const std::string& path, bool is_folder) {
  if (!in_work_tree(path)) return false;
  if (ignored(path::parent(path), true)) return true;
  const std::string name = path::basename(path);
  for (std::string folder = path::parent(path);; folder = path::parent(folder)) {
    const IgnoreRules& rules = ignore_rules(folder);
    const std::string below = path::relative(path, folder);
    for (auto rule = rules.rbegin(); rule != rules.rend(); ++rule) {
      if (rule->folders_only && !is_folder) continue;
      if (rule->anchored ? glob::matches_path(rule->pattern, below) : glob::matches(rule->pattern, name)) {
        return !rule->negated;
      }
    }
    if (folder == site_.project()) return false;
  }
}

Strings Survey::tracked(const std::string& pattern) {
  if (!site_.on_disk || !in_work_tree(pattern)) return {};
  if (!index_) {
    const std::string config = disk_.read(site_.repository->common_dir + "/config").value_or("");
    const std::string index = disk_.read_up_to(site_.repository->git_dir + "/index", max_index_bytes).value_or("");
    index_ = paths_in_index(index, text::contains(config, "objectformat = sha256") ? 32 : 20);
  }
  const std::string below = path::relative(pattern, site_.project());
  // Most files are ruled out by the literal start of the pattern's last part.
  const std::string last = path::basename(below);
  const std::string hint = last.substr(0, last.find_first_of("*?[\\"));
  Strings files;
  for (const auto& file : *index_) {
    if (text::contains(file, hint) && glob::covers_path(below, file))
      files.push_back(path::join(site_.project(), file));
  }
  return files;
}

}  // namespace sandcast::targets
