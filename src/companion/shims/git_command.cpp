#include "companion/shims/git_command.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "broker/broker.hpp"
#include "companion/shims/shims.hpp"

namespace sandcast::companion {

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
}

bool GitCommand::is_served() {
  const auto rules = link_.rules();
  if (!rules || !companion_with(*rules, {}).serves(Service::git_config) || has({"-h", "--help"})) return false;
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

void GitCommand::become_git() const {
  replace_process(real_, argv_for(whole()), link_.environment);
}

std::string GitCommand::ask(Strings question) const {
  question.insert(question.begin(), options_.begin(), options_.end());
  return std::string(text::trim(git_says(real_, std::move(question))));
}

int GitCommand::run(const Strings& command, std::string* errors) const {
  return run_attached(argv_for(command), link_.environment, errors);
}

int GitCommand::run_on_copy(const Strings& command) {
  const TempDir shadow;
  for (const auto& name : real_disk().list(common_dir_)) {
    if (!name.starts_with("config") &&
        ::symlink(path::join(common_dir_, name).c_str(), path::join(shadow.path(), name).c_str()) != 0)
      throw SystemError("write in " + shadow.path(), errno);
  }
  const std::string copy = shadow.path() + "/config";
  write_hastily(copy, real_disk().read(common_dir_ + "/config").value_or(""));
  const auto settings = [&] {
    return GitConfig{settings_in(git_says(real_, {"config", "--file", copy, "--list", "-z"}))};
  };
  const GitConfig before = settings();
  Environment environment = link_.environment;
  environment["GIT_COMMON_DIR"] = shadow.path();
  const int status = run_attached(argv_for(command), environment);

  const GitConfig after = settings();
  std::vector<SettingChange> changes;
  for (const GitConfig* config : {&after, &before}) {
    for (const auto& setting : config->settings) {
      const auto is_listed = [&](const SettingChange& change) { return change.key == setting.key; };
      const auto count_in = [&](const GitConfig& one) {
        return std::count_if(one.settings.begin(), one.settings.end(),
                             [&](const GitSetting& other) { return other.key == setting.key; });
      };
      const bool is_changed = before.get(setting.key) != after.get(setting.key) || count_in(before) != count_in(after);
      if (is_changed && count_in(after) > 1) {
        say("sandcast: git's config is read-only here, and the companion writes only one value for " + setting.key +
            ".");
        return 1;
      }
      if (is_changed && std::none_of(changes.begin(), changes.end(), is_listed))
        changes.push_back({setting.key, after.get(setting.key)});
    }
  }
  return record(changes) || status != 0 ? status : 1;
}

bool GitCommand::record(const std::vector<SettingChange>& changes) {
  if (changes.empty()) return true;
  Strings request = as_words(changes);
  request.insert(request.begin(), common_dir_ + "/config");
  std::unique_ptr<net::FdStream> stream;
  const Strings answer = link_.ask(std::string(traits_of(Service::git_config).name), request, stream);
  if (answer == Strings{broker::answer::served}) return true;
  say(answer.size() == 2 ? answer[1]
                         : "sandcast: git's config is read-only here, so " + changes[0].key + " was not recorded.");
  return false;
}

}  // namespace sandcast::companion
