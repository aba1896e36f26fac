#include "cli/companion.hpp"

#include <unistd.h>

#include "analysis/options.hpp"
#include "base/path.hpp"
#include "cli/console.hpp"
#include "companion/daemon.hpp"
#include "companion/hook.hpp"
#include "companion/shims/shims.hpp"
#include "model/companion.hpp"
#include "net/stream.hpp"
#include "report/allow.hpp"
#include "report/denials.hpp"

namespace sandcast::cli {
namespace {

// A longer diff is for `sandcast allow --once`, where it can be scrolled.
constexpr std::size_t longest_question = 2000;

Site site_of_session(const std::string& folder) {
  const Environment environment = current_environment();
  return analysis::local_site(
      {.cwd = folder, .environment = environment, .home = path::normalize(value_of(environment, "HOME"))});
}

int run_hook(const targets::Target& target) {
  net::FdStream input{UniqueFd(STDIN_FILENO), UniqueFd()};
  while (input.wait_for_more()) {
  }
  // Not the call's folder, which the agent chooses.
  const std::string started_in =
      target.traits().agent == Agent::claude ? value_of(current_environment(), "CLAUDE_PROJECT_DIR") : "";
  const Site site = site_of_session(started_in.empty() ? current_directory() : started_in);
  const auto question = [&](const std::vector<companion::GuardedChange>& changes) {
    const std::string shown = report::guarded_changes(changes, site, {});
    return shown.size() > longest_question ? ""
                                           : "This changes guarded files, which may run outside the sandbox.\n" + shown;
  };
  print(companion::answer_hook(std::string(input.waiting()), site, target,
                               {question, report::entries_for, report::note_for}));
  return 0;
}

int run_shim(const std::string& name, const std::string& real, const Strings& arguments) {
  if (name == "gh") return companion::run_gh(real, arguments);
  if (name == "git") return companion::run_git(real, arguments);
  if (name == "git-lfs") return companion::run_git_lfs(real, arguments);
  if (name == "enter") return companion::run_entering();
  if (name == "signer") return companion::run_signer(real, arguments);
  if (name == "lfs-agent") return companion::run_lfs_agent(real);
  return name == "ssh" ? companion::run_ssh(real, arguments) : companion::run_remote_helper(real, arguments);
}

}  // namespace

std::optional<int> run_for_companion(const Strings& arguments) try {
  if (arguments.size() == 2 && arguments[0] == hook_option) return run_hook(targets::target_named(arguments[1]));
  if (arguments.size() >= 3 && arguments[0] == companion::shim_option)
    return run_shim(arguments[1], arguments[2], {arguments.begin() + 3, arguments.end()});
  if (arguments.size() != 3 || arguments[0] != companion::daemon_option) return std::nullopt;
  companion::serve_project(site_of_session(arguments[2]), targets::target_named(arguments[1]));
  // Threads of connections may still run.
  ::_exit(0);
} catch (const std::exception& error) {
  print_error(error.what());
  // Not 2, with which a hook would stop the call.
  return 1;
}

}  // namespace sandcast::cli
