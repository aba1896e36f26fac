// The work on one command: what has been found so far, the disk as the command leaves it, and the limits.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memo.hpp"
#include "infer/infer.hpp"
#include "infer/knowledge.hpp"
#include "infer/registries.hpp"
#include "infer/words.hpp"

namespace sandcast::infer {

// What all commands of one Engine share.
struct Shared {
  Shared(const Disk& beneath, Options options);

  Knowledge knowledge;
  CachedDisk disk;
  MemoryDisk no_disk;  // what a history from another machine sees
  Memo facts;
  Memo facts_without_disk;
  DefaultRegistries registries;
};

// What a program inherits from the text around it.
struct Setting {
  Word cwd;
  Variables environment;
  Source source = Source::command_text;  // of its words
  bool soft = false;                     // the text has a fallback for it
  bool tolerated = false;                // the text goes on if it fails
  bool background = false;
  bool zsh = false;
  const Word* input = nullptr;           // standard input, when it is text
  const Word* input_file = nullptr;      // standard input, when it is a file
  const Invocation* upstream = nullptr;  // the stage of its pipeline that produced the lines it reads
  bool feeds_pipe = false;               // so its exit status is lost
  std::size_t fed_from = 0;              // needs from this index on belong to what feeds it
};

// The code that `code:` conditions look at, as outline_of gives it.
struct CodeInView {
  std::string key;  // set if answers are worth remembering
  std::vector<std::shared_ptr<const std::string>> outlines;

  bool holds(std::string_view text) const;
};

// How a file came from an earlier part of the same command.
enum class Made : std::uint8_t { no, as_text, built, downloaded, otherwise };

class Inquiry {
 public:
  Inquiry(const Shared& shared, const Command& command);
  Inference answer() &&;

  const Shared& shared() const { return shared_; }
  const Command& command() const { return command_; }
  const Site& site() const { return *command_.site; }
  const Disk& disk() const { return changes_ ? *changes_ : base_disk_; }
  // True for a history from another machine, unless the command has written some.
  bool sees_no_files() const { return &disk() == &shared_.no_disk; }
  Inference& found() { return found_; }

  // Follows shell text; `arguments` are $0, $1...
  void follow_text(std::string_view text, const Setting& setting, std::vector<Word> arguments = {});
  void follow_command(Words argv, const Setting& setting);
  // Calls `follow` unless the script or task `name` is being followed already. `detail` tells namesakes apart.
  void follow_once(std::string_view name, std::string_view detail, const std::function<void()>& follow);

  void add(Need need);
  void add_unknown(Unknown::Kind kind, std::string_view what);
  // Code that cannot be seen is run, so hosts contacted from need `first` on may have supplied it.
  void mark_hosts_run(std::size_t first);
  // Something that may serve on any port was left running.
  void note_server() { may_serve_ = true; }

  void note_code_run(std::shared_ptr<const CodeInView> code) { code_run_.push_back(std::move(code)); }
  // The needs from `first` on are reads of dot-env files that matter only if code uses a name that they set.
  void note_names_loaded(std::size_t first);

  void note_text_written(const std::string& path, std::string_view text, bool append);
  void note_link_made(const std::string& path, std::string target);
  void note_made(const std::string& path, Made how, std::size_t first_need);
  Made how_made(const std::string& path) const;
  // Marks the hosts that a downloaded file came from.
  void note_file_run(const std::string& path);

  // With links followed, spelled as the site spells its home and workspace.
  std::string resolve(const std::string& path) const;
  // Whether a missing file in `folder` proves anything.
  bool has_checkout(const std::string& folder) const;
  std::optional<Repository> repository_at(const std::string& folder) const;
  // The project, or one of its worktrees.
  bool is_own(const Repository& repository) const;
  bool is_in_project(const std::string& path) const;

  bool has_moved_refs = false;        // so the commits on the disk no longer tell what a name stands for
  std::optional<std::string> branch;  // that it has switched to; empty when that cannot be told
  Strings new_tags;
  bool has_started_job = false;   // in the background, so it has a process of its own to signal
  bool runs_unread_code = false;  // a library, or project code that was not read

  // What `make` works out from the disk, shared between commands that have not changed it.
  template <typename Make, typename T = std::invoke_result_t<Make>>
  std::shared_ptr<const T> remember(const std::string& key, const Make& make) const {
    if (changes_) return std::make_shared<const T>(make());
    return facts().get(key, make);
  }
  // For what is too slow to work out again after each change: `make` is given the disk as it was before the command.
  template <typename Make, typename T = std::invoke_result_t<Make, const Disk&>>
  std::shared_ptr<const T> remember_unchanged(const std::string& key, const Make& make) const {
    return facts().get(key, [&] { return make(base_disk_); });
  }

 private:
  struct MadeFile {
    Made how = Made::no;
    std::size_t first_need = 0;
  };

  const Memo& facts() const { return &base_disk_ == &shared_.disk ? shared_.facts : shared_.facts_without_disk; }
  MemoryDisk& changes();
  bool within_limits();
  void follow_invocations(std::vector<Invocation>& invocations, const Setting& outer);
  void find_own_servers();
  void weigh_names_loaded();
  void mask_words();

  const Shared& shared_;
  const Command& command_;
  const Disk& base_disk_;
  std::unique_ptr<MemoryDisk> changes_;
  std::map<std::string, MadeFile> made_;
  Inference found_;
  std::vector<std::shared_ptr<const CodeInView>> code_run_;
  std::vector<std::size_t> names_loaded_;  // positions of needs
  Strings open_;                           // the scripts and tasks being followed
  int depth_ = 0;
  int steps_ = 0;
  bool may_serve_ = false;
};

// Text from a command or file, fit to keep: short, secrets masked, "*" for what is unresolved.
std::string for_display(std::string_view text);

}  // namespace sandcast::infer
