// The git commands that rewrite checked-out files. git passes over the guarded ones, as in a sparse checkout, and the
// companion then writes those. What cannot be done so is refused before git starts, since git would stop half way.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/options.hpp"
#include "base/path.hpp"
#include "companion/guarded_files.hpp"
#include "companion/opening.hpp"
#include "companion/shims/git_command.hpp"

namespace sandcast::companion {
namespace {

constexpr std::string_view own_patterns = "# sandcast: the guarded files of one git command\n/*\n";

Strings records_in(std::string_view listing) {
  Strings records;
  for (const auto record : text::split(listing, '\0')) {
    if (!text::trim(record).empty()) text::add_once(records, text::trim(record));
  }
  return records;
}

std::string as_exclusions(Strings files) {
  for (auto& file : files) file.insert(0, ":(top,exclude)");
  return text::shell_join(files);
}

class GuardedStep {
 public:
  explicit GuardedStep(GitCommand& git)
      : git_(git),
        root_(git.ask({"rev-parse", "--show-toplevel"})),
        patterns_(git.ask({"rev-parse", "--path-format=absolute", "--git-path", "info/sparse-checkout"})) {}

  int run(const std::function<int()>& step) {
    if (root_.empty()) return step();
    if (const Strings left = tidy_up(); !left.empty() && !at_root(with({"diff", "--name-only", "--"}, left)).empty())
      say("sandcast: an earlier git command was killed before it had changed its guarded files, which now look edited. "
          "Do not commit them. The user can finish it with: git restore -- " +
          text::shell_join(left));
    find_files();
    if (files_.empty()) return step();
    if (const std::string obstacle = why_not_served(); !obstacle.empty()) return refuse(obstacle);
    Strings request{"check"};
    for (const auto& file : files_) request = with(request, words_for(file));
    if (!git_.have_done(Service::guarded_files, request)) return 1;

    pass_over_files();
    const int status = step();
    request = {"write"};
    for (const auto& file : files_) {
      if (entry_in_index(file) == entry_incoming(file)) request = with(request, words_for(file));
    }
    if (!git_.have_done(Service::guarded_files, request)) {
      say(
          fmt::format("sandcast: git has finished, but {} could not be written. The user can do that with: git restore "
                      "--ignore-skip-worktree-bits -- {}",
                      text::some_of(files_, 5), text::shell_join(files_)));
      return 1;
    }
    tidy_up();
    return status;
  }

 private:
  std::string at_root(const Strings& question) const {
    return git_.ask_exactly(with({"-C", root_, "--literal-pathspecs"}, question));
  }

  void find_files() {
    const Environment environment = current_environment();
    const std::string cwd = current_directory();
    const Site site = analysis::local_site(
        {.cwd = root_, .environment = environment, .home = path::normalize(value_of(environment, "HOME"))});
    Strings argv = git_.argv_for(git_.whole());
    argv[0] = "git";
    for (const auto& need : infer_call(text::shell_join(argv), cwd, site).needs) {
      if (need.reach != Reach::listed || !need.entry.starts_with("git " + git_.subcommand)) continue;
      files_ = need.maybe ? files_of_named_commits() : *need.details->files;
      incoming_ = need.details->incoming;
    }
    // git leaves a submodule's own files alone.
    std::erase_if(files_, [&](const std::string& file) {
      const std::string place = path::join(root_, file);
      return real_disk().is_directory(place) || !is_closed(place);
    });
  }

  // For a form whose outcome cannot be told: all that it might touch.
  Strings files_of_named_commits() const {
    std::string listing;
    for (const auto& operand : git_.operands({"-m", "--message", "-X", "-x", "--exec", "-b", "-B", "-c", "-C"})) {
      if (git_.subcommand == "am") {
        listing += git_.ask_exactly({"apply", "--numstat", "-z", operand});
      } else if (text::contains(operand, "..")) {
        listing += git_.ask_exactly({"log", "-z", "--name-only", "--format=", "--no-renames", operand, "--"});
      } else {
        listing += git_.ask_exactly({"diff-tree", "-r", "-z", "--name-only", "--no-renames", "HEAD", operand, "--"});
      }
    }
    Strings files = records_in(listing);
    for (auto& file : files) file.erase(0, file.rfind('\t') + 1);
    return files;
  }

  std::string why_not_served() {
    if (!git_.is_served(Service::guarded_files)) return "the rule companion:guarded-files is not in force";
    const Strings operands = git_.operands({"-m", "--message"});
    if (git_.subcommand == "stash" && (operands.empty() || !text::is_one_of(operands[0], {"pop", "apply", "branch"})))
      return "a stash cannot take it along. Leave it out with: git stash push -- :/ " + as_exclusions(files_);
    const auto is_contested = [&](const std::string& file) { return text::is_one_of(file, incoming_->contested); };
    if (!incoming_ || std::any_of(files_.begin(), files_.end(), is_contested))
      return "only a version that comes whole from one commit can be confirmed, and not over a change of your own";
    if (git_.ask({"config", "--type=bool", "core.sparseCheckout"}) == "true" || real_disk().exists(patterns_))
      return "this checkout is sparse";
    // git would take those marks off.
    if (text::contains("\n" + at_root({"ls-files", "-t"}), "\nS ")) return "some files here are marked skip-worktree";
    for (const auto& file : files_) {
      if (real_disk().entry_kind(path::join(root_, file)) == FileKind::other)
        return "the client's placeholder lies in its place";
      if (files_.size() > max_guarded_changes || words_for(file)[2].size() > max_guarded_bytes || !text::is_plain(file))
        return "that is more than a person can look through";
    }
    return "";
  }

  int refuse(const std::string& obstacle) const {
    say(fmt::format(
        "sandcast refused this before git changed any file: it changes the guarded {}, and {}\nThe user can run "
        "the command outside the sandbox.",
        text::some_of(files_, 5), obstacle));
    return 1;
  }

  // Mode and id; empty when there is no such file.
  Strings entry_incoming(const std::string& file) const {
    const Strings fields = text::words(at_root({"ls-tree", incoming_->commit, "--", file}));
    return fields.size() < 3 ? Strings() : Strings{fields[0], fields[2]};
  }

  Strings entry_in_index(const std::string& file) const {
    const Strings fields = text::words(at_root({"ls-files", "--stage", "--", file}));
    return fields.size() < 3 ? Strings() : Strings{fields[0], fields[1]};
  }

  const Strings& words_for(const std::string& file) {
    const auto [known, is_new] = words_.try_emplace(file, Strings{path::join(root_, file), "", ""});
    if (const Strings entry = is_new ? entry_incoming(file) : Strings(); !entry.empty())
      known->second = {path::join(root_, file), entry[0],
                       at_root({"cat-file", "--filters", "--path=" + file, entry[1]})};
    return known->second;
  }

  void mark(const char* how, const Strings& files) const {
    const Strings indexed = records_in(at_root(with({"ls-files", "-z", "--"}, files)));
    if (!indexed.empty()) at_root(with({"update-index", how, "--"}, indexed));
  }

  void pass_over_files() {
    std::string patterns(own_patterns);
    for (const auto& file : files_) {
      patterns += "!/" + text::with_backslashes(file, "\\*?[ ") + "\n";
      if (words_for(file)[1].empty()) git_.hushed.push_back(file);
    }
    has_made_folder_ = !real_disk().exists(path::parent(patterns_));
    make_directories(path::parent(patterns_));
    write_hastily(patterns_, patterns);
    mark("--skip-worktree", files_);
    git_.has_more_to_do = true;
    git_.set("core.sparseCheckout", "true");
    git_.set("core.sparseCheckoutCone", "false");
    git_.set("sparse.expectFilesOutsideOfPatterns", "true");
  }

  // Also after a command that was killed. Returns the files that git was passing over.
  Strings tidy_up() {
    const std::string patterns = real_disk().read(patterns_).value_or("");
    if (!patterns.starts_with(own_patterns)) return {};
    Strings files;
    for (const auto line : text::lines(std::string_view(patterns).substr(own_patterns.size())))
      files.push_back(text::replace_all(line.substr(std::min<std::size_t>(2, line.size())), "\\", ""));
    git_.hushed.clear();
    ::unlink(patterns_.c_str());
    if (has_made_folder_) ::rmdir(path::parent(patterns_).c_str());
    git_.set("core.sparseCheckout", "false");
    mark("--no-skip-worktree", files);
    at_root({"update-index", "-q", "--unmerged", "--refresh"});
    return files;
  }

  GitCommand& git_;
  std::string root_;
  std::string patterns_;
  bool has_made_folder_ = false;
  Strings files_;
  std::shared_ptr<const Incoming> incoming_;
  std::map<std::string, Strings> words_;
};

}  // namespace

int around_guarded_files(GitCommand& git, const std::function<int()>& step) {
  const bool rewrites = text::is_one_of(git.subcommand, {"checkout", "switch", "merge", "rebase", "cherry-pick",
                                                         "revert", "stash", "restore", "am", "apply"}) ||
                        (git.subcommand == "reset" && git.has({"--hard", "--merge", "--keep"}));
  return rewrites && git.is_companions() ? GuardedStep(git).run(step) : step();
}

}  // namespace sandcast::companion
