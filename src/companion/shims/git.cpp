// The git commands that write to git's config. Each runs without that part, which the companion then does.
#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/path.hpp"
#include "companion/shims/git_command.hpp"
#include "companion/shims/shims.hpp"

namespace sandcast::companion {
namespace {

constexpr std::string_view heads = "refs/heads/";

Strings branches_of(const GitCommand& git) {
  return text::words(git.ask({"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"}));
}

std::string remote_for_push(const GitCommand& git, const std::string& branch) {
  for (const std::string& key :
       Strings{"branch." + branch + ".pushRemote", "remote.pushDefault", "branch." + branch + ".remote"}) {
    if (std::string remote = git.ask({"config", key}); !remote.empty()) return remote;
  }
  return "origin";
}

int push(GitCommand& git) {
  Strings operands = git.operands({"-o", "--push-option", "--repo", "--receive-pack", "--exec"});
  const std::string current = git.ask({"symbolic-ref", "--quiet", "--short", "HEAD"});
  const bool pushes_current = operands.size() < 2 && !git.has({"--all", "--branches", "--tags", "--mirror"});
  const std::string remote = operands.empty() ? remote_for_push(git, current) : operands[0];
  const bool is_automatic = pushes_current && !current.empty() &&
                            git.ask({"config", "--type=bool", "push.autoSetupRemote"}) == "true" &&
                            git.ask({"config", "branch." + current + ".merge"}).empty() &&
                            git.ask({"config", "remote." + remote + ".push"}).empty() &&
                            git.ask({"config", "--type=bool", "remote." + remote + ".mirror"}) != "true" &&
                            !text::is_one_of(git.ask({"config", "push.default"}), {"nothing", "matching"});
  if (git.has({"-n", "--dry-run", "-d", "--delete"}) || (!git.take('u', "--set-upstream") && !is_automatic))
    return git.hand_over();
  // With a refspec git does not try to set the upstream by itself.
  if (is_automatic) git.words = with(git.words, operands.empty() ? Strings{remote, current} : Strings{current});
  if (const int status = git.run(git.whole()); status != 0) return status;

  Strings specs = git.has({"--all", "--branches"})
                      ? branches_of(git)
                      : Strings(operands.begin() + (operands.empty() ? 0 : 1), operands.end());
  if (pushes_current) specs = {current};
  for (const auto& spec : specs) {
    const std::string source =
        spec.substr(spec.starts_with('+') ? 1 : 0, spec.find(':') - (spec.starts_with('+') ? 1 : 0));
    const std::string ref = source.empty() ? "" : git.ask({"rev-parse", "--symbolic-full-name", source});
    std::string theirs = text::contains(spec, ":") ? spec.substr(spec.find(':') + 1) : ref;
    if (pushes_current && git.ask({"config", "push.default"}) == "upstream")
      theirs = git.ask({"config", "branch." + current + ".merge"});
    if (!theirs.starts_with("refs/")) theirs.insert(0, heads);
    if (!ref.starts_with(heads) || !theirs.starts_with(heads)) continue;
    const std::string branch = ref.substr(heads.size());
    if (git.record({{"branch." + branch + ".remote", remote}, {"branch." + branch + ".merge", theirs}}) &&
        !git.has({"-q", "--quiet"}))
      write_all(STDOUT_FILENO,
                fmt::format("branch '{}' set up to track '{}/{}'.\n", branch, remote, theirs.substr(heads.size())));
  }
  return 0;
}

// Without the setting that apply gives to Claude Code's commands for want of a companion.
std::string users_tracking_choice(const GitCommand& git) {
  std::string choice = "true";
  const std::string listing = git.ask({"config", "--show-scope", "--get-all", "branch.autoSetupMerge"});
  for (const auto line : text::lines(listing)) {
    if (const Strings parts = text::words(line); parts.size() == 2 && parts[0] != "command") choice = parts[1];
  }
  return choice;
}

// checkout, switch, branch and worktree add.
int make_branch(GitCommand& git) {
  if (git.has({"--no-track", "--detach", "--orphan", "-p", "--patch"})) return git.hand_over();
  const bool is_asked = git.take('t', "--track");
  std::string name = git.value_of({"-b", "-B", "-c", "-C", "--create", "--force-create"});
  const Strings operands = git.operands({"-b", "-B", "-c", "-C", "--create", "--force-create", "--reason"});
  if (git.subcommand == "branch" && !operands.empty()) name = operands[0];
  if (is_asked && name.empty() && git.subcommand != "worktree" && !operands.empty()) {
    const std::string start = text::replace_all(text::replace_all(operands[0], "refs/remotes/", ""), "remotes/", "");
    name = start.substr(start.find('/') + 1);
    git.words = with({git.subcommand == "switch" ? "-c" : "-b", name}, git.words);
  }
  const Strings before = name.empty() ? branches_of(git) : Strings();
  if (const int status = git.run(with({"-c", "branch.autoSetupMerge=false"}, git.whole())); status != 0) return status;
  for (const auto& branch : name.empty() ? branches_of(git) : Strings()) {
    if (!text::is_one_of(branch, before)) name = branch;
  }
  if (name.empty()) return 0;

  // "branch: Created from origin/main", or "Reset to".
  const Strings noted = text::words(git.ask({"reflog", "-1", "--format=%gs", std::string(heads) + name}));
  const std::string start =
      noted.size() == 4 && noted[0] == "branch:" ? git.ask({"rev-parse", "--symbolic-full-name", noted[3]}) : "";
  const std::string choice = is_asked ? "always" : users_tracking_choice(git);
  const bool is_remote = start.starts_with("refs/remotes/");
  const bool follows = choice == "always" ? is_remote || (start.starts_with(heads) && noted[3] != "HEAD")
                       : choice == "simple"
                           ? is_remote && start.ends_with("/" + name)
                           : is_remote && !text::is_one_of(choice, {"false", "no", "off", "0", "inherit"});
  return follows ? git.run_on_copy({"branch", git.has({"-q", "--quiet"}) ? "--quiet" : "--no-quiet",
                                    "--set-upstream-to", start, name})
                 : 0;
}

std::vector<GitSetting> settings_of_branch(const GitCommand& git, const std::string& branch) {
  std::vector<GitSetting> settings = settings_in(git.ask({"config", "--local", "--list", "-z"}));
  std::erase_if(settings, [&](const GitSetting& setting) {
    return setting.key.substr(0, setting.key.rfind('.')) != "branch." + branch;
  });
  return settings;
}

// git changes the refs first, and then complains of its config.
int move_or_delete_branch(GitCommand& git) {
  const Strings operands = git.operands({});
  const bool deletes = git.has({"-d", "-D", "--delete"});
  const std::string from = operands.size() > 1 ? operands[0] : git.ask({"symbolic-ref", "--quiet", "--short", "HEAD"});
  const Strings before = branches_of(git);
  std::string errors;
  int status = git.run(git.whole(), &errors);
  const Strings after = branches_of(git);

  std::vector<SettingChange> changes;
  std::string others;
  for (const auto line : text::lines(errors)) {
    // In git's words or in any translation of them: the file, or the plain word with no branch beside it.
    const auto names_it = [&](const std::string& name) {
      return text::contains(line, "'" + name + "'") || text::contains(line, "refs/heads/" + name);
    };
    if (!text::contains(line, "config") || std::any_of(operands.begin(), operands.end(), names_it))
      others.append(line).append("\n");
  }
  const bool has_moved = !deletes && !operands.empty() && from != operands.back() &&
                         text::is_one_of(operands.back(), after) && others.size() < errors.size();
  if (has_moved) {
    for (const auto& [key, value] : settings_of_branch(git, from))
      changes.push_back({"branch." + operands.back() + key.substr(key.rfind('.')), value});
    status = 0;
  }
  for (const auto& branch : before) {
    for (const auto& setting :
         text::is_one_of(branch, after) ? std::vector<GitSetting>() : settings_of_branch(git, branch))
      changes.push_back({setting.key});
  }
  write_all(STDERR_FILENO, others);
  return git.record(changes) || status != 0 ? status : 1;
}

int branch(GitCommand& git) {
  if (git.has({"-u", "--set-upstream-to", "--unset-upstream", "--edit-description"}))
    return git.run_on_copy(git.whole());
  if (git.has({"-d", "-D", "--delete", "-m", "-M", "--move", "-c", "-C", "--copy"})) return move_or_delete_branch(git);
  const bool only_creates = std::all_of(git.words.begin(), git.words.end(), [](const std::string& word) {
    return !word.starts_with('-') || text::is_one_of(word, {"-t", "--track", "-f", "--force", "-q", "--quiet"});
  });
  if (!only_creates || git.words.empty()) return git.hand_over();
  return make_branch(git);
}

// git writes the folder of a submodule that is there into its config each time, and stops if it cannot.
int update_submodules(GitCommand& git, const std::string& real) {
  Strings paths = git.operands({"--depth", "-j", "--jobs", "--reference", "--filter"});
  paths[0] = "--";
  const bool initialises = git.take('\0', "--init");
  const Strings quiet = git.has({"-q", "--quiet"}) ? Strings{"--quiet"} : Strings();
  if (const int status = initialises ? git.run_on_copy(with(with({"submodule", "init"}, quiet), paths)) : 0;
      status != 0)
    return status;
  if (git.has({"--remote", "--merge", "--rebase"})) return git.hand_over();

  // git's own way stops at the config, but only once it comes to a submodule that it would check out.
  const std::string modes = git.ask({"config", "--get-regexp", R"(^submodule\.(.*\.update|active)$)"}) +
                            git.ask({"config", "--get-regexp", R"(^submodule\..*\.active$)", "false"});
  const std::string listing = git.ask(with({"ls-files", "--stage", "--error-unmatch", "-z"}, paths));
  if (listing.empty() || !modes.empty()) return git.run(git.whole());
  Strings options = git.whole();
  std::erase_if(options, [&](const std::string& word) { return text::is_one_of(word, paths); });
  for (const auto entry : text::split(listing, '\0')) {
    if (!entry.starts_with("160000 ")) continue;
    const std::string commit = text::words(entry).at(1);
    const std::string folder(entry.substr(entry.find('\t') + 1));
    int status = 0;
    if (!git.ask({"-C", folder, "rev-parse", "--show-prefix"}).empty() ||
        git.ask({"-C", folder, "rev-parse", "HEAD"}).empty()) {
      status = git.run(with(options, {"--", folder}));
    } else if (git.ask({"-C", folder, "rev-parse", "HEAD"}) != commit || git.has({"-f", "--force"})) {
      if (git.ask({"-C", folder, "cat-file", "-t", commit}).empty() && !git.has({"-N", "--no-fetch"}))
        git.run(with({"-C", folder, "fetch"}, quiet));
      status =
          git.run({"-C", folder, "checkout", "--quiet", git.has({"-f", "--force"}) ? "--force" : "--no-force", commit});
      if (status == 0 && quiet.empty())
        write_all(STDOUT_FILENO, fmt::format("Submodule path '{}': checked out '{}'\n", folder, commit));
    }
    const std::string place = git.ask({"-C", folder, "rev-parse", "--show-toplevel"});
    if (status == 0 && git.has({"--recursive"}) && place != git.ask({"rev-parse", "--show-toplevel"}) &&
        real_disk().exists(place + "/.gitmodules"))
      status = run_attached(with({own_program(), shim_option, "git", real, "-C", place},
                                 with(options, initialises ? Strings{"--init"} : Strings())),
                            current_environment());
    if (status != 0) return status;
  }
  return 0;
}

bool writes_config(const GitCommand& git) {
  const Strings operands = git.operands({"--type", "--default"});
  if (git.has({"--global", "--system", "--worktree", "-f", "--file", "--blob", "--get", "--get-all", "--get-regexp",
               "--get-urlmatch", "-l", "--list"}))
    return false;
  return (operands.size() > 1 && operands[0] != "get") || git.has({"--unset", "--unset-all", "--remove-section"});
}

int run_with_bookkeeping(GitCommand& git) {
  const std::string& name = git.subcommand;
  const Strings operands = git.operands({});
  const std::string second = operands.empty() ? "" : operands[0];
  const bool may_write =
      text::is_one_of(name, {"push", "switch"}) || (name == "config" && writes_config(git)) ||
      (name == "branch" && (!second.empty() || git.has({"--set-upstream-to", "--unset-upstream"}))) ||
      (name == "checkout" && !text::is_one_of("--", git.words)) || (name == "worktree" && second == "add") ||
      (name == "submodule" && text::is_one_of(second, {"init", "update"}));
  if (!may_write || !git.is_served(Service::git_config)) return git.hand_over();
  if (name == "push") return push(git);
  if (name == "branch") return branch(git);
  if (name == "submodule" && second == "update") return update_submodules(git, git.real());
  return name == "config" || name == "submodule" ? git.run_on_copy(git.whole()) : make_branch(git);
}

}  // namespace

int run_git(const std::string& real, const Strings& arguments) {
  GitCommand git(real, arguments);
  const std::string& name = git.subcommand;
  if (text::is_one_of(name, {"commit", "commit-tree", "tag", "merge", "rebase", "cherry-pick", "revert", "am"}) &&
      git.is_served(Service::signing)) {
    for (const char* format : {"openpgp", "ssh", "x509"})
      git.set(fmt::format("gpg.{}.program", format), path::join(own_program(), "../../helpers/signer"));
  }
  if (name == "worktree" && git.is_companions()) {
    if (const auto status =
            run_worktree_command(git, git.is_served(Service::git_config) ? users_tracking_choice(git) : "false"))
      return *status;
  }
  return around_guarded_files(git, [&] { return run_with_bookkeeping(git); });
}

}  // namespace sandcast::companion
