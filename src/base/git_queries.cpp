#include "base/git_queries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/path.hpp"

namespace sandcast {
namespace {

constexpr std::size_t max_answer_bytes = std::size_t{256} << 20U;

std::string stamp_of(const Strings& files) {
  std::string stamp;
  for (const auto& file : files) {
    std::error_code missing;
    const auto size = std::filesystem::file_size(file, missing);
    // An empty file says as little as a missing one, and `run` makes some to guard them.
    if (!missing && size > 0) {
      const auto time = std::filesystem::last_write_time(file, missing).time_since_epoch().count();
      stamp += fmt::format("{} {}", static_cast<std::int64_t>(time), size);
    }
    stamp += ',';
  }
  return stamp;
}

// Starting git takes milliseconds, and each forecast asks the same for every rendering.
// `ask` fills in the files that its answer rests on.
template <class Answer, class Ask>
std::shared_ptr<const Answer> remembered(const std::string& question, const Ask& ask) {
  struct Known {
    std::mutex mutex;
    std::shared_ptr<const Answer> answer;
    Strings files;
    std::string stamp;
  };
  static std::mutex mutex;
  static std::map<std::string, Known> all;
  std::unique_lock finding(mutex);
  Known& known = all[question];
  finding.unlock();
  const std::lock_guard lock(known.mutex);
  if (!known.answer || known.stamp != stamp_of(known.files)) {
    known.files.clear();
    known.answer = std::make_shared<const Answer>(ask(known.files));
    known.stamp = stamp_of(known.files);
  }
  return known.answer;
}

std::string project_of(const std::string& git_dir) {
  return git_dir.substr(0, git_dir.find("/.git"));
}

// Records are "file:ORIGIN\0KEY\nVALUE\0". Adds the files that they include to `files`.
std::vector<GitSetting> settings_in(std::string_view listing, const std::string& home, Strings& files,
                                    Strings& by_branch) {
  std::vector<GitSetting> settings;
  const auto fields = text::split(listing, '\0');
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    const auto end = fields[at + 1].find('\n');
    const auto& [key, value] =
        settings.emplace_back(GitSetting{std::string(fields[at + 1].substr(0, end)),
                                         std::string(end == npos ? "true" : fields[at + 1].substr(end + 1))});
    if (key != "include.path" && !(key.starts_with("includeif.") && key.ends_with(".path"))) continue;
    const std::string origin(fields[at].substr(fields[at].find(':') + 1));
    const std::string file = path::join(path::parent(path::join("/", origin)), path::rebase(value, "~", home));
    text::add_once(files, file);
    if (key.starts_with("includeif.onbranch:")) text::add_once(by_branch, file);
  }
  return settings;
}

GitConfig ask_config(const std::string& git_dir, const std::string& own_file, const Environment& variables) {
  GitConfig config;
  Strings by_branch;
  const auto list = [&](const Strings& source) {
    Strings words{"--git-dir=" + (git_dir.empty() ? "/dev/null" : git_dir),
                  "config",
                  "--list",
                  "-z",
                  "--show-origin",
                  "--includes"};
    words.insert(words.end(), source.begin(), source.end());
    const ProcessResult result = ask_git(words, "/", project_of(git_dir), variables);
    if (result.status != 0) config.problem = text::split(result.err, '\n').at(0);
    return settings_in(result.out, value_of(variables, "HOME"), config.files, by_branch);
  };
  config.settings = list({});
  // git passes over the config of a folder that is no repository, as a command could make it seem for a while.
  if (!config.get("core.repositoryformatversion") && real_disk().is_file(own_file)) {
    for (auto& setting : list({"--file", own_file})) config.settings.push_back(std::move(setting));
  }
  for (std::size_t at = 0; at < by_branch.size(); ++at) {
    if (!real_disk().is_file(by_branch[at])) continue;
    for (auto& setting : list({"--file", by_branch[at]})) config.on_other_branches.push_back(std::move(setting));
  }
  return config;
}

// For a file that exists only in memory, as one does that an inspected command has just written.
std::shared_ptr<const std::vector<GitSetting>> ask_settings_of(const std::string& content) {
  return remembered<std::vector<GitSetting>>(content, [&](Strings& /*files*/) {
    Strings unused;
    const Strings words{"config", "--file", "-", "--list", "-z", "--show-origin", "--no-includes"};
    return settings_in(ask_git(words, "/", "", {{"GIT_CONFIG_NOSYSTEM", "1"}}, content).out, "/", unused, unused);
  });
}

Strings main_config_files(const std::string& home, const Environment& environment,
                          const std::optional<Repository>& repository) {
  const std::string xdg = value_of(environment, "XDG_CONFIG_HOME");
  Strings files{(path::is_absolute(xdg) ? path::normalize(xdg) : home + "/.config") + "/git/config",
                home + "/.gitconfig"};
  for (const char* name : {"GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"}) {
    const std::string moved = value_of(environment, name);
    if (path::is_absolute(moved) && moved != "/dev/null") files.push_back(path::normalize(moved));
  }
  if (repository)
    files.insert(files.end(), {repository->common_dir + "/config", repository->git_dir + "/config.worktree"});
  return files;
}

}  // namespace

std::optional<std::string> GitConfig::get(std::string_view key) const {
  const auto found =
      std::find_if(settings.rbegin(), settings.rend(), [&](const GitSetting& one) { return one.key == key; });
  return found == settings.rend() ? std::nullopt : std::optional(found->value);
}

GitConfig read_git_config(const Disk& disk, const std::string& home, const Environment& environment,
                          const std::optional<Repository>& repository) {
  const Strings files = main_config_files(home, environment, repository);
  GitConfig config;
  if (const auto home_here = disk.real_place(home)) {
    const std::string git_dir =
        repository && disk.is_directory(repository->git_dir) ? disk.real_place(repository->git_dir).value_or("") : "";
    Environment variables{{"HOME", *home_here}};
    // This machine's own settings say nothing of a home that was recorded on another.
    if (*home_here != home) variables["GIT_CONFIG_NOSYSTEM"] = "1";
    std::string question = git_dir + '\0' + *home_here + '\0' + home;
    for (const auto& [name, value] : environment) {
      if (name != "XDG_CONFIG_HOME" && !name.starts_with("GIT_CONFIG_")) continue;
      variables[name] = value;
      question += '\0' + name + '=' + value;
    }
    config = *remembered<GitConfig>(question, [&](Strings& rests_on) {
      GitConfig asked = ask_config(
          git_dir, git_dir.empty() ? "" : disk.real_place(repository->common_dir).value_or("") + "/config", variables);
      rests_on = asked.files;
      rests_on.insert(rests_on.end(), files.begin(), files.end());
      rests_on.push_back(git_dir + "/HEAD");
      return asked;
    });
    for (auto& file : config.files) file = path::rebase(file, *home_here, home);
  }
  for (const auto& file : files) {
    text::add_once(config.files, file);
    const std::string held = disk.real_place(file) ? "" : disk.read(file).value_or("");
    if (held.empty()) continue;
    const auto settings = ask_settings_of(held);
    config.settings.insert(config.settings.end(), settings->begin(), settings->end());
  }
  return config;
}

std::shared_ptr<const Strings> ask_tracked_files(const std::string& git_dir) {
  return remembered<Strings>(git_dir, [&](Strings& rests_on) {
    rests_on = {git_dir + "/index"};
    if (!real_disk().exists(rests_on[0])) return Strings();
    const std::string listing = ask_git({"--git-dir=" + git_dir, "--work-tree=/", "ls-files", "-z"}, "/",
                                        project_of(git_dir), {{"GIT_CONFIG_NOSYSTEM", "1"}})
                                    .out;
    const auto names = text::split(listing, '\0');
    // A file in conflict is listed once for each side.
    Strings sorted(names.begin(), names.end() - 1);
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    return sorted;
  });
}

std::optional<Strings> ask_checkout(const Strings& words, const std::string& root,
                                    const std::string& borrowed_objects) {
  Environment variables{{"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_ALTERNATE_OBJECT_DIRECTORIES", borrowed_objects}};
  const char separator = text::is_one_of("-z", words) ? '\0' : '\n';
  if (words.at(0) == "status") {
    // To compare a file git would pass it through the repository's filters, which are programs.
    const std::string filters =
        ask_git({"config", "-z", "--name-only", "--get-regexp", "^filter\\."}, root, root, variables).out;
    std::size_t count = 0;
    for (const auto key : text::split(filters, '\0')) {
      if (key.empty()) continue;
      variables[fmt::format("GIT_CONFIG_KEY_{}", count)] = key;
      variables[fmt::format("GIT_CONFIG_VALUE_{}", count++)] = "";
    }
    variables["GIT_CONFIG_COUNT"] = std::to_string(count);
  }
  const ProcessResult result = ask_git(words, root, root, std::move(variables));
  if (result.status != 0) return std::nullopt;
  Strings records;
  for (const auto record : text::split(result.out, separator)) {
    if (!record.empty()) records.emplace_back(record);
  }
  std::sort(records.begin(), records.end());
  records.erase(std::unique(records.begin(), records.end()), records.end());
  return records;
}

ProcessResult ask_git(const Strings& words, const std::string& folder, const std::string& project,
                      Environment variables, std::string input) {
  // A git inside the project could be anything that the agent put there.
  static const std::string search_path = value_of(current_environment(), "PATH") + ":/usr/bin:/usr/local/bin";
  const auto program = find_program("git", search_path, project.size() > 1 ? Strings{project} : Strings());
  if (!program) return {.status = 127, .err = "git is not installed"};
  variables.insert(
      {{"GIT_NO_LAZY_FETCH", "1"}, {"GIT_ALLOW_PROTOCOL", ""}, {"GIT_NO_REPLACE_OBJECTS", "1"}, {"PATH", search_path}});
  Strings argv{*program, "--no-pager", "--no-optional-locks"};
  if (!text::is_one_of("config", words)) argv.insert(argv.end(), {"-c", "core.fsmonitor=false"});
  argv.insert(argv.end(), words.begin(), words.end());
  return run_process({argv, folder, std::move(variables), 60'000, std::move(input), max_answer_bytes});
}

}  // namespace sandcast
