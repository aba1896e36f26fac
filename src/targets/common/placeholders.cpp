#include "targets/common/placeholders.hpp"

#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "targets/common/formatters.hpp"

namespace sandcast::targets {
namespace {

constexpr int max_guarded_depth = 3;

class Mounts {
 public:
  Mounts(Enforced& enforced, Survey& survey, Engine engine, const std::string& made)
      : files_(enforced.files), found_(enforced.placeholders), survey_(survey), engine_(engine), made_(made) {
    files_.index();
  }

  void find() {
    for (const auto& denial : files_.read_only) {
      add_placeholder(denial);
      if (survey_.site().on_disk && survey_.in_work_tree(denial.value)) add_untracked(denial.value, 0);
    }
    for (const auto& denial : files_.hidden) {
      if (engine_ == Engine::codex && !glob::has_wildcard(denial.value)) add_placeholder(denial);
      if (survey_.in_work_tree(denial.value)) add_hidden(denial.value);
    }
    for (const auto& formatter : formatters())
      found_.unignored[formatter.ignore_file] = formatter.opens(unreadable_, survey_.site(), survey_.disk());
  }

 private:
  void add_placeholder(const Entry& denial) {
    // Off this disk a listed path is taken to exist, and a built-in one in the project not to.
    if (!survey_.site().on_disk && (!denial.is_built_in() || !survey_.in_work_tree(denial.value))) return;
    if (!lies_in(denial.value, files_.writable) || survey_.disk().exists(denial.value)) return;
    const std::string place = path::parent(denial.value) == made_ ? denial.value : survey_.first_missing(denial.value);
    if (!files_.write(path::parent(place)).allowed) return;
    if (places_.insert(place).second) found_.paths.push_back(place);
    // `git add` passes over an empty folder, which is what the runtime makes of a missing parent, and Codex of its own.
    const bool is_folder = engine_ == Engine::runtime ? place != denial.value : denial.is_built_in();
    const bool is_unreadable = !is_folder && engine_ == Engine::runtime;
    found_.unreadable = found_.unreadable || is_unreadable;
    if (!survey_.in_work_tree(place)) return;
    if (is_unreadable) text::add_once(unreadable_, place);
    text::add_once(survey_.ignored(place, is_folder) ? found_.ignored_by_git
                   : is_folder                       ? found_.swept_by_git
                                                     : found_.seen_by_git,
                   place);
  }

  // What is really there, and what git would clean away.
  void add_untracked(const std::string& place, int depth) {
    const FileKind kind = survey_.disk().entry_kind(place);
    if (kind == FileKind::missing) return;
    const bool is_folder = kind == FileKind::directory;
    const Strings names = is_folder ? survey_.disk().list(place) : Strings();
    const bool is_ignored = survey_.ignored(place, is_folder);
    if ((names.empty() || is_ignored) && survey_.tracked(place).empty()) {
      (is_ignored ? found_.ignored_by_git : found_.swept_by_git).push_back(place);
    } else if (depth < max_guarded_depth) {
      for (const auto& name : names) add_untracked(path::join(place, name), depth + 1);
    }
  }

  // A hidden file is covered by a stand-in too, which git can neither add nor remove.
  void add_hidden(const std::string& pattern) {
    for (const auto& file : survey_.expand(pattern)) {
      if (!survey_.disk().is_file(file) || files_.read(file).allowed) continue;
      unreadable_.push_back(file);
      found_.hidden_files.push_back(file);
      if (!survey_.ignored(file) || !survey_.tracked(file).empty()) {
        if (places_.insert(file).second) found_.seen_by_git.push_back(file);
      } else {
        found_.ignored_by_git.push_back(file);
      }
    }
  }

  FileRules files_;
  Placeholders& found_;
  Survey& survey_;
  Engine engine_;
  const std::string& made_;
  std::set<std::string> places_;
  Strings unreadable_;  // in the work tree
};

}  // namespace

void find_placeholders(Enforced& enforced, Survey& survey, Engine engine, const std::string& made) {
  if (survey.on_linux()) Mounts(enforced, survey, engine, made).find();
}

}  // namespace sandcast::targets
