#include "base/git.hpp"

#include "base/path.hpp"

namespace sandcast {
namespace {

constexpr int max_include_depth = 5;

// The path that a one-line pointer file holds, relative ones starting at its own folder.
std::optional<std::string> pointed_to(const Disk& disk, const std::string& file, std::string_view prefix = "") {
  const auto content = disk.read_text(file);
  if (!content || !content->starts_with(prefix)) return std::nullopt;
  const auto target = text::trim(std::string_view(*content).substr(prefix.size()));
  if (target.empty()) return std::nullopt;
  return path::join(path::parent(file), target);
}

std::string section_of(std::string_view header) {
  const auto quote = header.find('"');
  if (quote == std::string_view::npos) return text::lower(text::trim(header));
  const auto subsection = header.substr(quote + 1, header.rfind('"') - quote - 1);
  return text::lower(text::trim(header.substr(0, quote))).append(".").append(subsection);
}

std::string unquoted(std::string_view raw) {
  std::string value;
  bool quoted = false;
  for (std::size_t i = 0; i < raw.size() && (quoted || (raw[i] != '#' && raw[i] != ';')); ++i) {
    if (raw[i] == '"') {
      quoted = !quoted;
    } else {
      value += raw[i] == '\\' && i + 1 < raw.size() ? raw[++i] : raw[i];
    }
  }
  return std::string(text::trim(value));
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

GitConfig::GitConfig(const Disk& disk, const std::string& home, const std::optional<Repository>& repository) {
  load(disk, home, home + "/.config/git/config", 0);
  load(disk, home, home + "/.gitconfig", 0);
  if (!repository) return;
  load(disk, home, repository->common_dir + "/config", 0);
  load(disk, home, repository->git_dir + "/config.worktree", 0);
}

void GitConfig::load(const Disk& disk, const std::string& home, const std::string& file, int depth) {
  if (depth > max_include_depth || text::is_one_of(file, files_)) return;
  files_.push_back(file);
  const std::string content = disk.read(file).value_or("");
  std::string section;
  for (auto line : text::lines(content)) {
    line = text::trim(line);
    if (const auto close = line.find(']'); line.starts_with('[') && close != std::string_view::npos) {
      section = section_of(line.substr(1, close - 1));
      line = text::trim(line.substr(close + 1));
    }
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    const auto equals = line.find('=');
    const std::string key = section + "." + text::lower(text::trim(line.substr(0, equals)));
    const std::string value = equals == std::string_view::npos ? "true" : unquoted(line.substr(equals + 1));
    entries_.emplace_back(key, value);
    if (key == "include.path") {
      const bool in_home = value.starts_with("~/");
      load(disk, home, in_home ? path::join(home, value.substr(2)) : path::join(path::parent(file), value), depth + 1);
    }
  }
}

std::optional<std::string> GitConfig::get(std::string_view key) const {
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (entry->first == key) return entry->second;
  }
  return std::nullopt;
}

bool GitConfig::is_true(std::string_view key) const {
  return text::is_one_of(text::lower(get(key).value_or("")), {"true", "yes", "on", "1"});
}

}  // namespace sandcast
