// git's own bookkeeping in its guarded config: upstream branches and submodules. Requests are hostile input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/git_queries.hpp"
#include "broker/gate.hpp"
#include "broker/user.hpp"

namespace sandcast::companion {

struct SettingChange {
  std::string key;
  std::optional<std::string> value;  // nothing takes the key out
};

// As the words of a request: "set", key, value, or "unset", key, "".
Strings as_words(const std::vector<SettingChange>& changes);
std::vector<SettingChange> changes_in(const Strings& words);
// From what `git config --list -z` printed.
std::vector<GitSetting> settings_in(std::string_view listing);

// Why the companion does not make this change; empty when it does. `submodules` are the settings of .gitmodules.
std::string why_not_written(const SettingChange& change, const GitConfig& config, const GitConfig& submodules,
                            const broker::Gate& gate);

// All of them or none, in `config`, which must be that of the site's repository or of a submodule's. Throws a Refusal.
void write_git_settings(const std::string& config, const std::vector<SettingChange>& changes, const Site& site,
                        const broker::Gate& gate, const broker::User& user, const std::string& scratch_folder);

}  // namespace sandcast::companion
