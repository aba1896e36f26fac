// What a repository's configuration means for a run of git: remotes, hooks, signing and aliases.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "infer/run.hpp"

namespace sandcast::infer {

// A setting from `git -c`, else from the config files. Empty when unset. URLs come without user and password.
std::string git_setting(const Run& run, std::string_view key);
bool git_setting_is_on(const Run& run, std::string_view key);

// The URLs of a remote: "" is the default one, "*" is all. With no checkout, the one that results have shown.
std::vector<Value> remote_urls(const Run& run, std::string_view name, bool for_push = false);
// After `url.BASE.insteadOf`, or `pushInsteadOf`.
std::string rewritten_url(const Run& run, std::string url, bool for_push = false);

}  // namespace sandcast::infer
