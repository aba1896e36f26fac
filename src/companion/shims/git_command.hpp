// One git command inside a sandbox that cannot write all that git would, and the steps that stand in for that.
#pragma once

#include <functional>
#include <optional>

#include "base/files.hpp"
#include "companion/git_settings.hpp"
#include "companion/shims/link.hpp"

namespace sandcast::companion {

// git's common folder once more, made of links, but with a config that a command can write.
class Shadow {
 public:
  // With `has_own_worktrees` a command can also add to the list of worktrees.
  Shadow(const std::string& common_dir, std::string git, bool has_own_worktrees = false);

  const std::string& path() const { return folder_.path(); }
  // Nothing, once the reason has been told, if the companion could not make them.
  std::optional<std::vector<SettingChange>> changes() const;

 private:
  GitConfig settings() const;

  TempDir folder_;
  std::string git_;
  GitConfig before_;
};

class GitCommand {
 public:
  GitCommand(std::string real, const Strings& arguments);

  // Whether this is the repository of a companion. Asks git.
  bool is_companions();
  bool is_served(Service service) { return link_.serves(service) && is_companions(); }
  bool is_in_submodule() const { return common_dir_ != link_.ticket().repository; }
  const std::string& common_dir() const { return common_dir_; }
  const std::string& real() const { return real_; }

  bool has(std::initializer_list<std::string_view> options) const;
  // Takes these out, also from a bundle such as -uf. False when there was none.
  bool take(char letter, std::string_view long_name);
  // `valued` are the options that take the next word.
  Strings operands(std::initializer_list<std::string_view> valued) const;
  // Empty when none of them is given.
  std::string value_of(std::initializer_list<std::string_view> options) const;

  // Gives git this setting, from now on.
  void set(const std::string& key, const std::string& value) {
    options_.insert(options_.end(), {"-c", key + "=" + value});
  }

  // These run git with the command's own options, such as -C, in front.
  std::string ask(const Strings& question) const;
  std::string ask_exactly(const Strings& question) const;
  int run(const Strings& command, std::string* errors = nullptr) const;
  int run_in(const Shadow& shadow, const Strings& command) const;
  // For a command that changes nothing but the config: it changes a copy, and the companion is asked for the same.
  int run_on_copy(const Strings& command);
  // False, once the reason has been told, if the companion does not make them.
  bool record(const std::vector<SettingChange>& changes);
  // The same for any service. `request` must fit the companion's limit of a megabyte.
  bool have_done(Service service, const Strings& request);

  // The subcommand and what follows it.
  Strings whole() const;
  Strings argv_for(const Strings& command) const;
  // Lets git do the whole command. Unless there is something to do afterwards, this process becomes git.
  int hand_over() const;

  std::string subcommand;
  Strings words;
  bool has_more_to_do = false;
  Strings hushed;  // git's complaints about these files are not passed on

 private:
  std::string real_;
  Strings options_;
  Link link_;
  std::string common_dir_;
};

inline Strings with(Strings start, const Strings& rest) {
  start.insert(start.end(), rest.begin(), rest.end());
  return start;
}

// Whether this sandbox keeps git from replacing, creating or removing the file.
bool is_closed(const std::string& place);

// Runs `step`, with the companion changing the guarded files that it would stop at. Or it refuses beforehand.
int around_guarded_files(GitCommand& git, const std::function<int()>& step);
// Nothing when the companion has no part in it. `tracking` is the user's branch.autoSetupMerge.
std::optional<int> run_worktree_command(GitCommand& git, const std::string& tracking);

}  // namespace sandcast::companion
