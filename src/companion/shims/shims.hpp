// What runs inside the sandbox in place of gh and of git's transports. None of it is trusted, and none holds a login.
#pragma once

#include "base/text.hpp"

namespace sandcast::companion {

// The first argument of the program as a shim. The next are the shim's name, the real program, and its arguments.
inline constexpr const char* shim_option = "--shim";

// Each returns an exit status, unless it becomes the real program.
int run_gh(const std::string& real, const Strings& arguments);
int run_git(const std::string& real, const Strings& arguments);
int run_remote_helper(const std::string& git, const Strings& arguments);
int run_ssh(const std::string& git, const Strings& arguments);
int run_git_lfs(const std::string& real, const Strings& arguments);
int run_lfs_agent(const std::string& git);
// In place of gpg and ssh-keygen.
int run_signer(const std::string& git, const Strings& arguments);
// Waits until the companion has set up this call's ports and mounts.
int run_entering();

// git in this folder, with these variables.
std::string git_says(const std::string& git, Strings words, std::string input = "");

}  // namespace sandcast::companion
