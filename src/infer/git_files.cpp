#include "infer/git_files.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "infer/git_setup.hpp"
#include "model/rule.hpp"

namespace sandcast::infer {
namespace {

// Sorted paths from the repository's root; nothing when git cannot tell.
using Files = std::optional<Strings>;

Files in_either(const Files& a, const Files& b) {
  if (!a || !b) return std::nullopt;
  Strings files;
  std::set_union(a->begin(), a->end(), b->begin(), b->end(), std::back_inserter(files));
  return files;
}

Files in_both(const Files& a, const Files& b) {
  if (!a || !b) return std::nullopt;
  Strings files;
  std::set_intersection(a->begin(), a->end(), b->begin(), b->end(), std::back_inserter(files));
  return files;
}

// Asks git about one checkout. Each answer is kept for all commands.
class Checkout {
 public:
  explicit Checkout(const Run& run) : run_(run), repository_(*run.repository()) {}

  bool has_ref(const std::string& name) const { return std::binary_search(refs().begin(), refs().end(), name); }

  // The full name of the one remote branch that is called so.
  std::string remote_branch(const std::string& name) const {
    Strings found;
    std::copy_if(refs().begin(), refs().end(), std::back_inserter(found), [&](std::string_view ref) {
      constexpr std::string_view remotes = "refs/remotes/";
      return ref.starts_with(remotes) && cut(ref.substr(remotes.size()), '/').second == name;
    });
    return found.size() == 1 ? found[0] : "";
  }

  // The commit that a word names; empty when there is none.
  std::string commit(const std::string& word) const {
    if (word == "-") return commit("@{-1}");
    // A history names many branches that are gone, and git need not be started for those.
    const std::string name = word.substr(0, word.find_first_of("~^@"));
    const bool may_exist = name.find_first_not_of("0123456789abcdef") == npos || name.ends_with("HEAD") ||
                           has_ref(name) || has_ref("refs/" + name) || has_ref("refs/heads/" + name) ||
                           has_ref("refs/tags/" + name) || has_ref("refs/remotes/" + name) ||
                           has_ref("refs/remotes/" + name + "/HEAD");
    if (word.empty() || !may_exist || !is_known(word) || word.starts_with('-')) return "";
    return first_of({"rev-parse", "--verify", "--quiet", word + "^{commit}"});
  }

  Files differing(const std::string& from, const std::string& to) const {
    if (from.empty() || to.empty()) return std::nullopt;
    if (from == to) return Strings();
    return ask({"diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to});
  }

  // `kinds` are letters of git's --diff-filter.
  Files differing_by(const std::string& kinds, const std::string& to) const {
    return ask({"diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=" + kinds, head(), to});
  }

  std::string fork_from(const std::string& other) const {
    return other.empty() || head().empty() ? "" : first_of({"merge-base", head(), other});
  }

  Files files_in(const std::string& commit) const { return ask({"ls-tree", "-r", "-z", "--name-only", commit}); }

  // What is not as it was committed or, without `staged`, as the index has it.
  Files modified(bool staged = true) const {
    Files files = ask({"status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules"});
    if (!files) return files;
    std::erase_if(*files, [&](const std::string& line) { return !staged && line.substr(1).starts_with(' '); });
    for (auto& line : *files) line.erase(0, std::string_view("XY ").size());
    std::sort(files->begin(), files->end());
    return files;
  }

  Files merged(const std::string& other) const {
    return in_both(differing(fork_from(other), other), differing(head(), other));
  }

  // A rebase checks out the new base, and then plays our own commits on it.
  Files rebased(const std::string& upstream, const std::string& onto) const {
    if (upstream.empty() || head().empty()) return std::nullopt;
    const std::string ours = upstream + ".." + head();
    const bool is_up_to_date =
        onto == upstream && fork_from(upstream) == upstream && first_of({"rev-list", "--merges", "-1", ours}).empty();
    if (is_up_to_date && !run_.arguments.has_any({"--force-rebase", "-f", "--no-ff", "-i", "--interactive"}))
      return Strings();
    return in_either(differing(head(), onto),
                     ask({"log", "-z", "--name-only", "--format=", "--no-renames", "--no-show-signature", ours}));
  }

  const std::string& head() const { return head_ ? *head_ : *(head_ = commit("HEAD")); }

  // What a pull would take in. That can be told only of a remote on this disk.
  std::string incoming(const std::vector<Word>& operands) {
    const std::string branch = first_of({"symbolic-ref", "--quiet", "--short", "HEAD"});
    const std::string remote = operands.empty() ? git_setting(run_, "branch." + branch + ".remote") : operands[0].text;
    const std::string ref = operands.size() > 1 ? operands[1].text : git_setting(run_, "branch." + branch + ".merge");
    const auto urls = remote_urls(run_, remote);
    if (urls.size() != 1 || !is_known(ref) || ref.empty() || ref.starts_with('-')) return "";
    const std::string folder = text::replace_all(urls[0].text, "file://", "");
    if (!path::is_absolute(folder) || !run_.disk().is_directory(folder)) return "";
    const std::string theirs = run_.disk().is_directory(folder + "/.git") ? folder + "/.git" : folder;
    std::string found = first_of({"--git-dir=" + theirs, "rev-parse", "--verify", "--quiet", ref + "^{commit}"});
    borrowed_objects_ = theirs + "/objects";
    return found;
  }

 private:
  const Strings& refs() const {
    if (!refs_) refs_ = answer({"for-each-ref", "--format=%(refname)"});
    static const Strings none;
    return *refs_ ? **refs_ : none;
  }

  Files ask(const Strings& words) const { return *answer(words); }

  std::string first_of(const Strings& words) const {
    const auto lines = answer(words);
    return *lines && !(*lines)->empty() ? (*lines)->front() : "";
  }

  std::shared_ptr<const Files> answer(const Strings& words) const {
    const std::string key = text::join(words, "\n") + "\nin " + repository_.root + "\n" + borrowed_objects_;
    return run_.inquiry.remember_unchanged(key, [&](const Disk& disk) -> Files {
      const auto root = disk.real_place(repository_.root);
      return root ? ask_checkout(words, *root, borrowed_objects_) : std::nullopt;
    });
  }

  const Run& run_;
  const Repository& repository_;
  std::string borrowed_objects_;
  mutable std::shared_ptr<const Files> refs_;
  mutable std::optional<std::string> head_;
};

class Rewrite {
 public:
  explicit Rewrite(const Run& run) : run_(run), arguments_(run.arguments), checkout_(run) {}

  Files files() {
    const std::string_view verb = arguments_.subcommand();
    if (run_.program != "git" || run_.inquiry.has_moved_refs) return std::nullopt;
    if (arguments_.has("--quit")) return Strings();
    if (arguments_.has("--abort")) return in_either(modified(), moving_to(verb == "rebase" ? "ORIG_HEAD" : "HEAD"));
    if (arguments_.has_any({"--continue", "--skip"})) return still_to_pick(verb);
    if (verb == "checkout" || verb == "switch") return checked_out();
    if (verb == "restore") return restored(arguments_.value("--source"), 0);
    if (verb == "reset") return in_either(modified(), moving_to(operand(0, "HEAD")));
    if (verb == "merge") return in_either(merged(), put_aside());
    if (verb == "rebase") return in_either(rebased(), put_aside());
    if (verb == "pull") return in_either(pulled(), put_aside());
    if (verb == "cherry-pick" || verb == "revert") return picked(verb == "revert");
    if (verb == "stash") return stashed();
    if (verb == "apply") return patched();
    return std::nullopt;
  }

  // After files(). Nothing when their versions do not all come from one commit.
  std::shared_ptr<const Incoming> incoming() const {
    if (incoming_.empty()) return nullptr;
    const Files edited = run_.inquiry.command().disk_is_current ? checkout_.modified(false) : Strings();
    const Files contested = in_either(checkout_.differing(base_, checkout_.head()), edited);
    Files added = checkout_.differing_by("A", incoming_);
    if (added)
      std::erase_if(*added, [&](const std::string& file) {
        return run_.disk().is_file(path::join(run_.repository()->root, file));
      });
    const Files come_or_go = in_either(added, checkout_.differing_by("DT", incoming_));
    return contested && come_or_go ? std::make_shared<const Incoming>(Incoming{incoming_, *contested, *come_or_go})
                                   : nullptr;
  }

 private:
  // Whatever is still as in `base` becomes as in `commit`.
  void takes(std::string base, std::string commit) {
    base_ = std::move(base);
    incoming_ = std::move(commit);
  }

  Files moving_to(const std::string& word) {
    takes(checkout_.head(), checkout_.commit(word));
    return leading_to(word);
  }

  std::string operand(std::size_t at, const char* otherwise) const {
    return at < arguments_.operands.size() ? arguments_.operands[at].text : otherwise;
  }

  Files leading_to(const std::string& word) const {
    return checkout_.differing(checkout_.head(), checkout_.commit(word));
  }

  // Today's edits say nothing of those that a call in the history found. An agent cannot have made one to a guarded
  // file.
  Files modified() const { return run_.inquiry.command().disk_is_current ? checkout_.modified() : Strings(); }

  // Those below the paths that the operands name from `first` on.
  Files named(Files files, std::size_t first) const {
    if (!files || first >= arguments_.operands.size()) return files;
    const std::string& root = run_.repository()->root;
    const auto names = [&](std::string_view spec, const std::string& file) {
      const bool is_from_root = spec.starts_with(":/") || spec.starts_with(":(top");
      const bool has_magic = spec.starts_with(':');
      if (has_magic)
        spec.remove_prefix(spec.starts_with(":(") ? spec.find(')') + 1
                                                  : std::min(spec.find_first_not_of(":/!^"), spec.size()));
      const auto place = is_from_root ? path::join(root, spec) : run_.locate(spec.empty() ? "." : std::string(spec));
      // In a pathspec `*` crosses folders.
      return !place || !is_known(*place) || path_covers(*place, path::join(root, file)) ||
             glob::matches(*place, path::join(root, file));
    };
    std::erase_if(*files, [&](const std::string& file) {
      bool has_positive = false;
      bool is_named = false;
      for (const Word& word : std::span(arguments_.operands).subspan(first)) {
        const std::string& spec = word.text;
        const bool excludes = spec.starts_with(":!") || spec.starts_with(":^") || spec.starts_with(":(exclude)") ||
                              spec.starts_with(":(top,exclude)");
        if (excludes && is_known(spec) && names(spec, file)) return true;
        has_positive = has_positive || !excludes;
        // Any other magic may match anything.
        is_named = is_named || (!excludes && (spec.starts_with(":(") || names(spec, file)));
      }
      return has_positive && !is_named;
    });
    return files;
  }

  Files restored(const Word* source, std::size_t first_path) const {
    return named(source == nullptr ? modified() : in_either(modified(), leading_to(source->text)), first_path);
  }

  Files checked_out() {
    const auto& operands = arguments_.operands;
    if (arguments_.has("--orphan") && arguments_.subcommand() == "switch") return std::nullopt;
    if (arguments_.separator == 0) return restored(nullptr, 0);
    std::string start = operand(0, "HEAD");
    if (checkout_.commit(start).empty()) {
      if (arguments_.subcommand() == "checkout" && run_.disk().exists(run_.locate(start).value_or("")))
        return restored(nullptr, 0);
      start = checkout_.remote_branch(start);
    }
    if (operands.size() > 1) return restored(operands.data(), 1);
    const bool discards = arguments_.has_any({"-f", "--force", "--discard-changes"});
    return in_either(moving_to(start), discards ? modified() : Strings());
  }

  Files merged() {
    const std::string first = checkout_.commit(operand(0, "@{upstream}"));
    if (arguments_.operands.size() < 2) takes(checkout_.fork_from(first), first);
    Files files = checkout_.merged(first);
    for (const Word& other : arguments_.operands)
      files = in_either(files, checkout_.merged(checkout_.commit(other.text)));
    return files;
  }

  Files put_aside() const {
    const bool by_default = git_setting_is_on(run_, "rebase.autostash") || git_setting_is_on(run_, "merge.autostash");
    return arguments_.has("--autostash") || (by_default && !arguments_.has("--no-autostash")) ? modified() : Strings();
  }

  Files rebased() {
    if (arguments_.operands.size() > 1 || arguments_.has("--root")) return std::nullopt;
    const std::string upstream = checkout_.commit(operand(0, "@{upstream}"));
    const Word* onto = arguments_.value("--onto");
    takes(checkout_.fork_from(upstream), onto == nullptr ? upstream : checkout_.commit(onto->text));
    return checkout_.rebased(upstream, incoming_);
  }

  Files pulled() {
    const std::string incoming = checkout_.incoming(arguments_.operands);
    const bool rebases = arguments_.has_any({"--rebase", "-r"}) ||
                         (git_setting_is_on(run_, "pull.rebase") && !arguments_.has_any({"--no-rebase", "--ff-only"}));
    takes(checkout_.fork_from(incoming), incoming);
    return rebases ? checkout_.rebased(incoming, incoming) : checkout_.merged(incoming);
  }

  Files picked(bool backwards) {
    Files files = Strings();
    for (const Word& word : arguments_.operands) {
      std::string before = checkout_.commit(word.text + "^");
      std::string after = checkout_.commit(word.text);
      if (backwards) std::swap(before, after);
      if (arguments_.operands.size() == 1) takes(before, after);
      files =
          in_either(files, in_both(checkout_.differing(before, after), checkout_.differing(checkout_.head(), after)));
    }
    return files;
  }

  // Those of the commits that a stopped operation has yet to play.
  Files still_to_pick(std::string_view verb) const {
    if (verb == "merge") return Strings();
    const std::string& git_dir = run_.repository()->git_dir;
    const auto list =
        run_.disk().read(git_dir + (verb == "rebase" ? "/rebase-merge/git-rebase-todo" : "/sequencer/todo"));
    if (!run_.inquiry.command().disk_is_current || (!list && !text::is_one_of(verb, {"cherry-pick", "revert"})))
      return std::nullopt;
    Files files = arguments_.has("--skip") ? modified() : Strings();
    for (const auto line : list ? text::lines(*list) : std::vector<std::string_view>()) {
      const Strings words = text::words(line);
      if (words.size() < 2 || words[0].starts_with('#')) continue;
      files = in_either(files, checkout_.differing(checkout_.commit(words[1] + "^"), checkout_.commit(words[1])));
    }
    return files;
  }

  Files patched() const {
    const Word* input = run_.setting.input;
    const Word* file = arguments_.operands.empty() ? run_.setting.input_file : arguments_.operands.data();
    const auto patch = file != nullptr    ? run_.disk().read(run_.locate(file->text).value_or(""))
                       : input != nullptr ? std::optional(input->text)
                                          : std::nullopt;
    if (!patch || arguments_.operands.size() > 1) return std::nullopt;
    Strings files;
    for (const auto line : text::lines(*patch)) {
      if (line.starts_with("--- ") || line.starts_with("+++ "))
        text::add_once(files, cut(cut(line, '/').second, '\t').first);
    }
    std::sort(files.begin(), files.end());
    return files;
  }

  Files stashed() const {
    const std::string_view verb = arguments_.subcommand(1);
    if (verb == "create" || verb == "store") return Strings();
    if (!text::is_one_of(verb, {"pop", "apply", "branch"})) return verb == "push" ? named(modified(), 0) : modified();
    std::string entry = operand(verb == "branch" ? 1 : 0, "0");
    if (text::to_integer(entry)) entry = "stash@{" + entry + "}";
    // With no stash yet, it is one that the agent made, which holds no guarded file.
    if (!checkout_.has_ref("refs/stash")) return Strings();
    // By its id, since git reads `stash@{0}^3^{commit}` as a date when there is no third parent.
    const std::string id = checkout_.commit(entry);
    if (id.empty()) return std::nullopt;
    const std::string untracked = checkout_.commit(id + "^3");
    const Files files = in_either(checkout_.differing(checkout_.commit(id + "^"), id),
                                  untracked.empty() ? Strings() : checkout_.files_in(untracked));
    return verb == "branch" ? in_either(files, leading_to(id + "^")) : files;
  }

  const Run& run_;
  const Arguments& arguments_;
  Checkout checkout_;
  std::string base_;
  std::string incoming_;
};

bool can_ask(const Run& run) {
  return run.has_checkout() && run.repository();
}

}  // namespace

void add_rewritten_files(Run& run, Need need) {
  if (!can_ask(run)) return;
  const Repository& repository = *run.repository();
  NeedDetails details;
  Rewrite rewrite(run);
  if (Files files = rewrite.files()) {
    if (!files->empty()) details.incoming = rewrite.incoming();
    details.files = std::make_shared<const Strings>(std::move(*files));
  } else {
    details.files = *run.inquiry.remember_unchanged(
        "tracked " + repository.git_dir, [&](const Disk& disk) { return disk.tracked_files(repository.git_dir); });
    need.maybe = true;
    need.because = "git rewrites it if it differs in a commit that is not here to look at";
  }
  if (details.files->empty()) return;
  need.details = std::move(details);
  run.add(std::move(need), {repository.root});
}

bool is_remote_branch(const Run& run, const std::string& name) {
  if (name.find_first_of("~^@") != npos) return false;
  if (name.starts_with("origin/") || name.starts_with("upstream/")) return true;
  return text::contains(name, "/") && can_ask(run) && Checkout(run).has_ref("refs/remotes/" + name);
}

bool is_only_on_remote(const Run& run, const std::string& name) {
  if (!can_ask(run)) return false;
  const Checkout checkout(run);
  return !checkout.has_ref("refs/heads/" + name) && !checkout.remote_branch(name).empty();
}

}  // namespace sandcast::infer
