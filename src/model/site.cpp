#include "model/site.hpp"

#include <algorithm>

#include "base/path.hpp"

namespace sandcast {
namespace {

std::string xdg_folder(const Site& site, std::string_view variable, std::string_view fallback) {
  const std::string moved = value_of(site.environment, variable);
  return path::join(path::is_absolute(moved) ? moved : path::join(site.home, fallback), "sandcast");
}

}  // namespace

std::string_view name_of(Platform platform) {
  return platform == Platform::macos ? "macos" : "linux";
}

std::optional<Platform> platform_named(std::string_view name) {
  if (name == "linux") return Platform::linux_os;
  if (name == "macos") return Platform::macos;
  return std::nullopt;
}

std::string Site::absolute(std::string_view portable_path) const {
  if (path::is_within(portable_path, "~")) return path::normalize(home + std::string(portable_path.substr(1)));
  return path::join(project(), portable_path);
}

std::string Site::portable(std::string_view absolute_path) const {
  const auto below = [&](const std::string& root, const std::string& sign) {
    return absolute_path == root ? sign : sign + "/" + path::relative(absolute_path, root);
  };
  if (path::is_within(absolute_path, project()) && !path::is_within(home, project())) return below(project(), ".");
  if (path::is_within(absolute_path, home) && home != "/") return below(home, "~");
  return std::string(absolute_path);
}

std::string Site::personal_git_excludes(const Disk& disk) const {
  const std::string moved = git_config(disk).get("core.excludesfile").value_or("");
  return moved.empty() ? path::parent(config_dir()) + "/git/ignore" : absolute(moved);
}

Strings Site::moved_hooks_folders(const Disk& disk) const {
  Strings folders;
  const GitConfig config = git_config(disk);
  // A command can switch branches, and a variable that overrules a file today may be unset tomorrow.
  for (const auto* settings : {&config.settings, &config.on_other_branches}) {
    for (const auto& [key, value] : *settings) {
      if (key == "core.hookspath" && value != "/dev/null") text::add_once(folders, absolute(value));
    }
  }
  return folders;
}

std::string Site::state_dir() const {
  return xdg_folder(*this, "XDG_STATE_HOME", ".local/state");
}

std::string Site::config_dir() const {
  return xdg_folder(*this, "XDG_CONFIG_HOME", ".config");
}

Site site_at(const Disk& disk, Platform platform, const std::string& home, const std::string& workspace,
             Environment environment) {
  for (auto& variable : environment) variable.second = disk.spelled(variable.second);
  Site site{platform, disk.spelled(home), disk.spelled(workspace), std::nullopt, false, std::move(environment)};
  const std::string dot_git = path::join(site.workspace, ".git");
  site.on_disk = disk.is_directory(site.workspace);
  site.repository = site.on_disk ? find_repository(disk, site.workspace) : Repository{site.workspace, dot_git, dot_git};
  return site;
}

std::string_view macos_temp_around(std::string_view path) {
  if (!path::is_within(path, macos_user_folders)) return {};
  const auto at = path.ends_with("/T") ? std::min(path.find("/T/"), path.size() - 2) : path.find("/T/");
  constexpr int deepest = 5;  // "/var/folders/ab/cdef/T"
  return at != npos && path::depth(path.substr(0, at + 2)) <= deepest ? path.substr(0, at + 2) : "";
}

std::string_view temp_stand_in(Platform platform) {
  return platform == Platform::macos ? "/var/folders/TMPDIR" : "/tmp/TMPDIR";
}

std::string without_private(std::string_view path, Platform platform) {
  return platform == Platform::macos ? path::without_private(path) : std::string(path);
}

}  // namespace sandcast
