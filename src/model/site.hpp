// Where commands run: one workspace of one user on one platform. Paths are as the logs record them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/git_queries.hpp"
#include "base/text.hpp"
#include "model/agent.hpp"

namespace sandcast {

// `linux` is a macro in GNU dialects.
enum class Platform { linux_os, macos };

std::string_view name_of(Platform platform);
std::optional<Platform> platform_named(std::string_view name);
Platform this_platform();

struct Site {
  Platform platform = Platform::linux_os;
  std::string home;
  std::string workspace;  // the folder the agent starts in, which its sandbox leaves writable
  // The repository around the workspace. For a workspace that is not on this disk, an ordinary one is assumed.
  std::optional<Repository> repository;
  bool on_disk = false;     // false for a history from another machine: a missing file then proves nothing
  Environment environment;  // the user's variables (XDG_*, CODEX_HOME, PATH...); empty for another machine

  // The repository's root, else the workspace.
  const std::string& project() const { return repository ? repository->root : workspace; }

  // Portable paths start with "~" (the home) or "." (the project); any other path is absolute.
  std::string absolute(std::string_view portable_path) const;
  std::string portable(std::string_view absolute_path) const;

  std::string home_of(Agent agent) const { return config_home(agent, home, environment); }
  GitConfig git_config(const Disk& disk) const { return read_git_config(disk, home, environment, repository); }
  // Every folder that core.hooksPath names.
  Strings moved_hooks_folders(const Disk& disk) const;

  // The one file of patterns that git ignores in all of the user's repositories.
  std::string personal_git_excludes(const Disk& disk) const;

  // Where sandcast keeps backups, accepted policies and journals: outside every project, and write-guarded.
  std::string state_dir() const;
  std::string config_dir() const;
  // Where the user's own knowledge files lie.
  std::string knowledge_dir() const { return config_dir() + "/knowledge"; }
};

Site site_at(const Disk& disk, Platform platform, const std::string& home, const std::string& workspace,
             Environment environment);

// What $TMPDIR stands for during inference. Each enforcer sets its own, so the judge swaps in the real one.
std::string_view temp_stand_in(Platform platform);

// macOS keeps each user's temp folder T and cache folder C below this, under a name that cannot be foreseen.
inline constexpr std::string_view macos_user_folders = "/var/folders";
// The T folder that holds `path`, or "".
std::string_view macos_temp_around(std::string_view path);

// For a path that a command or a config spells out. Sites, logs and Disk::resolve give the short spelling already.
std::string without_private(std::string_view path, Platform platform);

}  // namespace sandcast
