// One git command inside a sandbox that cannot write git's config, and the steps that stand in for that.
#pragma once

#include <optional>

#include "companion/git_settings.hpp"
#include "companion/shims/link.hpp"

namespace sandcast::companion {

class GitCommand {
 public:
  GitCommand(std::string real, const Strings& arguments);

  // Whether the companion keeps this repository's config. Asks git.
  bool is_served();

  bool has(std::initializer_list<std::string_view> options) const;
  // Takes these out, also from a bundle such as -uf. False when there was none.
  bool take(char letter, std::string_view long_name);
  // `valued` are the options that take the next word.
  Strings operands(std::initializer_list<std::string_view> valued) const;
  // Empty when none of them is given.
  std::string value_of(std::initializer_list<std::string_view> options) const;

  // These run git with the command's own options, such as -C, in front.
  std::string ask(Strings question) const;
  int run(const Strings& command, std::string* errors = nullptr) const;
  // For a command that changes nothing but the config: it changes a copy, and the companion is asked for the same.
  int run_on_copy(const Strings& command);
  // False, once the reason has been told, if the companion does not make them.
  bool record(const std::vector<SettingChange>& changes);

  // The subcommand and what follows it.
  Strings whole() const;
  [[noreturn]] void become_git() const;

  std::string subcommand;
  Strings words;

 private:
  Strings argv_for(const Strings& command) const;

  std::string real_;
  Strings options_;
  Link link_;
  std::string common_dir_;
};

}  // namespace sandcast::companion
