#include "companion/shims/git_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "companion/shims/shims.hpp"

namespace sandcast::companion {

Shadow::Shadow(const std::string& common_dir, std::string git, bool has_own_worktrees) : git_(std::move(git)) {
  const auto link = [&](const std::string& name) {
    if (::symlink(path::join(common_dir, name).c_str(), path::join(path(), name).c_str()) != 0)
      throw SystemError("write in " + path(), errno);
  };
  for (const auto& name : real_disk().list(common_dir)) {
    if (name == "worktrees" && has_own_worktrees) {
      make_directories(path() + "/worktrees");
      for (const auto& worktree : real_disk().list(common_dir + "/worktrees")) link("worktrees/" + worktree);
    } else if (!name.starts_with("config")) {
      link(name);
    }
  }
  write_hastily(path() + "/config", real_disk().read(common_dir + "/config").value_or(""));
  before_ = settings();
}

GitConfig Shadow::settings() const {
  return {settings_in(git_says(git_, {"config", "--file", path() + "/config", "--list", "-z"}))};
}

std::optional<std::vector<SettingChange>> Shadow::changes() const {
  const GitConfig after = settings();
  std::vector<SettingChange> changes;
  for (const GitConfig* config : {&after, &before_}) {
    for (const auto& setting : config->settings) {
      const auto is_listed = [&](const SettingChange& change) { return change.key == setting.key; };
      const auto count_in = [&](const GitConfig& one) {
        return std::count_if(one.settings.begin(), one.settings.end(),
                             [&](const GitSetting& other) { return other.key == setting.key; });
      };
      const bool is_changed =
          before_.get(setting.key) != after.get(setting.key) || count_in(before_) != count_in(after);
      if (is_changed && count_in(after) > 1) {
        say("sandcast: git's config is read-only here, and the companion writes only one value for " + setting.key +
            ".");
        return std::nullopt;
      }
      if (is_changed && std::none_of(changes.begin(), changes.end(), is_listed))
        changes.push_back({setting.key, after.get(setting.key)});
    }
  }
  return changes;
}

bool is_closed(const std::string& place) {
  const FileKind kind = real_disk().entry_kind(place);
  if (kind == FileKind::other) return true;
  if (kind == FileKind::missing) return is_closed(path::parent(place));
  // Not EACCES: git replaces a file whose mode is read-only.
  return ::access((kind == FileKind::symlink ? path::parent(place) : place).c_str(), W_OK) != 0 && errno != EACCES;
}

GitCommand::GitCommand(std::string real, const Strings& arguments) : real_(std::move(real)) {
  auto at = arguments.begin();
  for (; at != arguments.end() && at->starts_with('-'); ++at) {
    if (text::is_one_of(*at, {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}) && at + 1 != arguments.end())
      options_.push_back(*at++);
    options_.push_back(*at);
  }
  if (at == arguments.end()) return;
  subcommand = *at;
  words.assign(at + 1, arguments.end());
  // A pull leaves the merge or rebase to another git, which comes through the shim with the commit known.
  if (subcommand != "pull") link_.environment["SANDCAST_IN_GIT"] = "1";
}

bool GitCommand::is_companions() {
  if (!link_.rules() || has({"-h", "--help"})) return false;
  if (common_dir_.empty())
    common_dir_ = real_disk().resolve(
        path::join(current_directory(), ask({"rev-parse", "--path-format=absolute", "--git-common-dir"})));
  return path::is_within(common_dir_, link_.ticket().repository);
}

bool GitCommand::has(std::initializer_list<std::string_view> options) const {
  const auto end = std::find(words.begin(), words.end(), "--");
  return std::any_of(words.begin(), end,
                     [&](const std::string& word) { return text::is_one_of(word.substr(0, word.find('=')), options); });
}

bool GitCommand::take(char letter, std::string_view long_name) {
  const Strings before = words;
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    // After any other letter the rest may be a value.
    const bool is_bundle =
        word->size() > 1 && (*word)[0] == '-' && word->find_first_not_of(std::string("fnqv") + letter, 1) == npos;
    if (is_bundle && std::erase(*word, letter) > 0 && *word == "-") *word = long_name;
  }
  const auto end = std::find(words.begin(), words.end(), "--");
  words.erase(std::remove_if(words.begin(), end,
                             [&](const std::string& word) {
                               return word == long_name || word == std::string(long_name) + "=direct";
                             }),
              end);
  return words != before;
}

Strings GitCommand::operands(std::initializer_list<std::string_view> valued) const {
  Strings found;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (text::is_one_of(words[at], valued)) {
      ++at;
    } else if (!words[at].starts_with('-')) {
      found.push_back(words[at]);
    }
  }
  return found;
}

std::string GitCommand::value_of(std::initializer_list<std::string_view> options) const {
  const auto found =
      std::find_if(words.begin(), words.end(), [&](const std::string& word) { return text::is_one_of(word, options); });
  return words.end() - found > 1 ? found[1] : "";
}

Strings GitCommand::argv_for(const Strings& command) const {
  Strings argv{real_};
  argv.insert(argv.end(), options_.begin(), options_.end());
  argv.insert(argv.end(), command.begin(), command.end());
  return argv;
}

Strings GitCommand::whole() const {
  Strings command = words;
  if (!subcommand.empty()) command.insert(command.begin(), subcommand);
  return command;
}

int GitCommand::hand_over() const {
  if (!has_more_to_do) replace_process(real_, argv_for(whole()), link_.environment);
  return run(whole());
}

std::string GitCommand::ask_exactly(const Strings& question) const {
  return git_says(real_, with(options_, question));
}

std::string GitCommand::ask(const Strings& question) const {
  return std::string(text::trim(ask_exactly(question)));
}

int GitCommand::run(const Strings& command, std::string* errors) const {
  if (errors != nullptr || hushed.empty()) return run_attached(argv_for(command), link_.environment, errors);
  std::string said;
  const int status = run(command, &said);
  for (const auto line : text::lines(said)) {
    const auto is_about_it = [&](const std::string& file) { return text::contains(line, "'" + file + "'"); };
    if (std::none_of(hushed.begin(), hushed.end(), is_about_it)) say(std::string(line));
  }
  return status;
}

int GitCommand::run_in(const Shadow& shadow, const Strings& command) const {
  Environment environment = link_.environment;
  environment["GIT_COMMON_DIR"] = shadow.path();
  return run_attached(argv_for(command), environment);
}

int GitCommand::run_on_copy(const Strings& command) {
  const Shadow shadow(common_dir_, real_);
  const int status = run_in(shadow, command);
  const auto changes = shadow.changes();
  return (changes && record(*changes)) || status != 0 ? status : 1;
}

bool GitCommand::record(const std::vector<SettingChange>& changes) {
  return changes.empty() || have_done(Service::git_config, with({common_dir_ + "/config"}, as_words(changes)));
}

bool GitCommand::have_done(Service service, const Strings& request) {
  return link_.have_done(service, request).has_value();
}

}  // namespace sandcast::companion
