// git worktree add, remove and prune. git checks the files out here, in the sandbox, against a list of worktrees of its
// own; the companion then puts the new one on the real list.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/path.hpp"
#include "companion/shims/git_command.hpp"
#include "targets/common/worktree_guards.hpp"

namespace sandcast::companion {
namespace {

constexpr int fatal = 128;

std::string place_named(const GitCommand& git, const std::string& operand) {
  const std::string top = git.ask({"rev-parse", "--show-toplevel"});
  const std::string folder =
      top.empty() ? current_directory() : path::join(top, git.ask({"rev-parse", "--show-prefix"}));
  return real_disk().resolve(path::join(folder, operand));
}

std::vector<targets::LinkedWorktree> worktrees_in(const std::string& common_dir) {
  return targets::linked_worktrees({.common_dir = common_dir}, real_disk());
}

// Leaves all as it was before `git worktree add`, whose branches were these.
void take_back(const GitCommand& git, const std::string& root, const std::string& first_made,
               const std::string& branches) {
  for (const auto& name : real_disk().list(root)) remove_tree(path::join(root, name));
  for (std::string folder = root; !first_made.empty() && path::is_within(folder, first_made);
       folder = path::parent(folder))
    ::rmdir(folder.c_str());
  const std::string branch = git.value_of({"-b", "-B"});
  const std::string now = git.ask({"for-each-ref", "--format=%(refname) %(objectname)", "refs/heads"});
  const Strings before = text::words(branches);
  const Strings operands = git.operands({"-b", "-B", "--reason"});
  for (const auto line : text::lines(now)) {
    const std::string ref = text::words(line).at(0);
    const bool is_its = text::is_one_of(ref.substr(std::string_view("refs/heads/").size()),
                                        {branch, path::basename(root), operands.back()});
    if (!is_its || text::contains(branches, line)) continue;
    const auto old = std::find(before.begin(), before.end(), ref);
    git.ask(old == before.end() ? Strings{"update-ref", "-d", ref} : Strings{"update-ref", ref, old[1]});
  }
}

int run_checkout_hook(const GitCommand& git, const std::string& root) {
  const std::string hook = git.ask({"rev-parse", "--path-format=absolute", "--git-path", "hooks/post-checkout"});
  if (git.has({"--no-checkout"}) || !real_disk().is_file(hook) || ::access(hook.c_str(), X_OK) != 0) return 0;
  const std::string commit = git.ask({"-C", root, "rev-parse", "HEAD"});
  // A shell, since git also runs a hook that names no interpreter.
  return run_attached(
      {"/bin/sh", "-c", R"(cd "$0" && "$@" >&2)", root, hook, std::string(commit.size(), '0'), commit, "1"},
      current_environment());
}

// "-qb" becomes "-q" and "-b", and "-bfix" becomes "-b" and "fix".
Strings unbundled(const Strings& words) {
  Strings apart;
  for (const auto& word : words) {
    const bool is_value = !apart.empty() && text::is_one_of(apart.back(), {"-b", "-B", "--reason", "--expire"});
    const bool is_bundle =
        !is_value && word.size() > 2 && word[0] == '-' && word[1] != '-' && !text::is_one_of("--", apart);
    if (!is_bundle) apart.push_back(word);
    for (std::size_t at = 1; is_bundle && at < word.size(); ++at) {
      apart.push_back({'-', word[at]});
      if ((word[at] != 'b' && word[at] != 'B') || at + 1 == word.size()) continue;
      apart.push_back(word.substr(at + 1));
      break;
    }
  }
  return apart;
}

int add_worktree(GitCommand& git, const std::string& named, const std::string& tracking) {
  std::string first_made;
  for (std::string folder = named; !real_disk().exists(folder); folder = path::parent(folder)) first_made = folder;
  const std::string branches = git.ask({"for-each-ref", "--format=%(refname) %(objectname)", "refs/heads"});
  const Shadow shadow(git.common_dir(), git.real(), true);
  const int status = git.run_in(
      shadow, with({"-c", "core.hooksPath=/dev/null", "-c", "branch.autoSetupMerge=" + tracking}, git.whole()));
  const auto made = worktrees_in(shadow.path());
  const auto settings = shadow.changes();
  if (status != 0 || made.size() != 1) return (settings && git.record(*settings)) || status != 0 ? status : fatal;

  // Where git has really put it, which was empty or missing before.
  const std::string root = real_disk().resolve(made[0].root);
  if (!git.have_done(Service::worktrees, {"add", made[0].name, root})) {
    take_back(git, root, first_made, branches);
    return fatal;
  }
  using std::filesystem::copy_options;
  for (const auto& name : real_disk().list(made[0].git_dir)) {
    if (!text::is_one_of(name, {"commondir", "gitdir", "config.worktree"}))
      std::filesystem::copy(path::join(made[0].git_dir, name),
                            fmt::format("{}/worktrees/{}/{}", git.common_dir(), made[0].name, name),
                            copy_options::recursive);
  }
  return settings && git.record(*settings) ? run_checkout_hook(git, root) : 1;
}

// git itself is left to refuse what it would refuse.
std::optional<int> remove_worktree(GitCommand& git, const std::string& operand) {
  auto found = worktrees_in(git.common_dir());
  const std::string place = place_named(git, operand);
  const auto has_that_end = [&](const auto& one) { return one.root.ends_with("/" + operand); };
  const bool by_end = std::count_if(found.begin(), found.end(), has_that_end) == 1;
  std::erase_if(found, [&](const auto& one) { return by_end ? !has_that_end(one) : one.root != place; });
  if (found.size() != 1) return std::nullopt;
  const auto force = std::count_if(git.words.begin(), git.words.end(),
                                   [](const std::string& word) { return word == "-f" || word == "--force"; });
  // With its heading, so that a failure is not taken for a clean checkout.
  const std::string status = git.ask({"-C", found[0].root, "status", "--porcelain", "--branch",
                                      "--untracked-files=normal", "--ignore-submodules=none"});
  const bool is_clean =
      !real_disk().exists(found[0].root) || (status.starts_with("## ") && text::lines(status).size() == 1);
  const bool holds_work = !is_clean || real_disk().is_directory(found[0].git_dir + "/modules");
  if ((force < 2 && real_disk().exists(found[0].git_dir + "/locked")) || (force == 0 && holds_work))
    return std::nullopt;
  return git.have_done(Service::worktrees, {"remove", found[0].name}) ? 0 : fatal;
}

int prune_worktrees(GitCommand& git) {
  std::string stale;
  int status = git.run(with(git.whole(), {"--dry-run"}), &stale);
  if (git.has({"-v", "--verbose"}) || status != 0) write_all(STDERR_FILENO, stale);
  for (const auto& worktree : worktrees_in(git.common_dir())) {
    if (text::contains(stale, "worktrees/" + worktree.name + ":") &&
        !git.have_done(Service::worktrees, {"prune", worktree.name}))
      status = 1;
  }
  return status;
}

}  // namespace

std::optional<int> run_worktree_command(GitCommand& git, const std::string& tracking) {
  git.words = unbundled(git.words);
  const Strings operands = git.operands({"-b", "-B", "--reason", "--expire"});
  const std::string verb = operands.empty() ? "" : operands[0];
  const bool is_served = git.is_served(Service::worktrees) && !git.is_in_submodule();
  if (verb == "prune" && is_served && !git.has({"-n", "--dry-run"})) return prune_worktrees(git);
  if (operands.size() < 2 || (verb != "add" && verb != "remove")) return std::nullopt;
  // git would make the branch, or delete the files, and then stop.
  const std::string root = place_named(git, operands[1]);
  const bool is_list_closed = !is_served && is_closed(git.common_dir() + "/worktrees/any");
  if (is_list_closed || (verb == "add" && is_closed(root))) {
    say(is_list_closed ? "sandcast refused this before git changed anything: the list of worktrees is read-only here. "
                         "The user can run the command outside the sandbox."
                       : fmt::format("sandcast refused this before git changed anything: commands may not write {}. "
                                     "Use a folder in the project, such as .worktrees/{}.",
                                     root, path::basename(root)));
    return fatal;
  }
  if (!is_served) return std::nullopt;
  return verb == "add" ? add_worktree(git, root, tracking) : remove_worktree(git, operands[1]);
}

}  // namespace sandcast::companion
