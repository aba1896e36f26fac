// What git itself says of its config and index. These questions run no hook, filter or monitor and reach no network.
// An answer is kept until a file behind it changes. Safe to call from any thread.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/git.hpp"
#include "base/process.hpp"

namespace sandcast {

struct GitSetting {
  std::string key;  // "section.name" or "section.Subsection.name", section and name in lower case
  std::string value;
};

struct GitConfig {
  std::vector<GitSetting> settings;           // in force, weakest first
  std::vector<GitSetting> on_other_branches;  // come into force through `includeIf.onbranch`
  Strings files;                              // the user's, the repository's and all that they include, present or not
  std::string problem;                        // why git could not be asked

  std::optional<std::string> get(std::string_view key) const;
};

// The config that git would use for a user with this home and these variables.
GitConfig read_git_config(const Disk& disk, const std::string& home, const Environment& environment,
                          const std::optional<Repository>& repository);

// The sorted paths in the index of a git folder on this machine; see Disk::tracked_files.
std::shared_ptr<const Strings> ask_tracked_files(const std::string& git_dir);

// The lines or NUL-ended records that git prints in a checkout, sorted; nothing when it fails. It may also read the
// objects in `borrowed_objects`. Not remembered.
std::optional<Strings> ask_checkout(const Strings& words, const std::string& root,
                                    const std::string& borrowed_objects = "");

// Runs git in `folder`, with `variables` and no others. Status 127 when there is no git outside `project`.
ProcessResult ask_git(const Strings& words, const std::string& folder, const std::string& project,
                      Environment variables, std::string input = "");

}  // namespace sandcast
