#include "infer/git_setup.hpp"

#include <fmt/format.h>

#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

using Settings = std::vector<std::pair<std::string, std::string>>;

// Only the settings that matter here are kept, so that no token in a config file stays in memory.
Settings relevant_settings(const GitConfig& config) {
  Settings kept;
  for (const auto& [key, value] : config.settings) {
    const std::string_view section = cut(key, '.').first;
    if (section == "credential" && key.ends_with(".helper")) {
      const std::string_view kind = text::contains(value, "gh auth") ? "gh" : cut(value, ' ').first;
      kept.emplace_back("credential.helper", text::is_one_of(kind, {"gh", "store", "osxkeychain"}) ? kind : "other");
    } else if (section == "url") {
      kept.emplace_back("url." + without_credentials(std::string_view(key).substr(4)), without_credentials(value));
    } else if (text::is_one_of(section, {"remote", "alias", "core", "commit", "tag", "gpg", "push", "pull", "branch",
                                         "submodule", "rebase", "merge"})) {
      kept.emplace_back(key, section == "alias" ? value : without_credentials(value));
    }
  }
  return kept;
}

std::shared_ptr<const Settings> settings_of(const Run& run) {
  const std::optional<Repository> none;
  const auto& repository = run.site().on_disk ? run.repository() : none;
  return run.inquiry.remember("git " + run.site().home + " " + (repository ? repository->git_dir : ""), [&] {
    return relevant_settings(read_git_config(run.disk(), run.site().home, run.site().environment, repository));
  });
}

}  // namespace

std::string git_setting(const Run& run, std::string_view key) {
  std::optional<std::string> found;
  if (run.program == "git") {
    for (const Option& option : run.arguments.options) {
      if (option.name != "-c" || !option.value) continue;
      const auto [name, value] = cut(option.value->text, '=');
      if (text::lower(name) == key) found = value;
    }
  }
  if (found) return *found;
  const auto settings = settings_of(run);
  for (auto setting = settings->rbegin(); setting != settings->rend(); ++setting) {
    if (setting->first == key) return setting->second;
  }
  return "";
}

bool git_setting_is_on(const Run& run, std::string_view key) {
  return text::is_one_of(text::lower(git_setting(run, key)), {"true", "yes", "on", "1"});
}

std::string rewritten_url(const Run& run, std::string url, bool for_push) {
  const auto settings = settings_of(run);
  // Of each kind of rule the longest match counts, and for a push its own kind comes first.
  for (const std::string_view suffix : {".pushinsteadof", ".insteadof"}) {
    constexpr std::string_view prefix = "url.";
    const Settings::value_type* longest = nullptr;
    for (const auto& setting : *settings) {
      const auto& [key, start] = setting;
      if (!key.starts_with(prefix) || !key.ends_with(suffix) || key.size() <= prefix.size() + suffix.size()) continue;
      if (url.starts_with(start) && start.size() > (longest != nullptr ? longest->second.size() : 0))
        longest = &setting;
    }
    if (longest == nullptr || (suffix == ".pushinsteadof" && !for_push)) continue;
    const auto& [key, start] = *longest;
    return url.replace(0, start.size(), key, prefix.size(), key.size() - prefix.size() - suffix.size());
  }
  return url;
}

std::vector<Value> remote_urls(const Run& run, std::string_view name, bool for_push) {
  if (!run.has_checkout()) {
    const Strings* seen = run.inquiry.command().seen_remotes;
    if (seen == nullptr || seen->empty()) return {};
    return {{seen->front(), Source::project_origin}};
  }
  const auto& repository = run.repository();
  if (!repository) return {};
  if (name.empty() && !git_setting(run, "remote.origin.url").empty()) name = "origin";
  const bool is_edited = run.inquiry.how_made(repository->common_dir + "/config") != Made::no;
  const Source source = is_edited                         ? Source::command_text
                        : run.inquiry.is_own(*repository) ? Source::project_origin
                                                          : Source::project_file;
  std::vector<Value> urls;
  const auto settings = settings_of(run);
  for (const auto& [key, url] : *settings) {
    if (!key.starts_with("remote.") || !key.ends_with(".url")) continue;
    if (!name.empty() && name != "*" && key != fmt::format("remote.{}.url", name)) continue;
    const std::string pushed_to = for_push ? git_setting(run, key.substr(0, key.size() - 3) + "pushurl") : "";
    // git leaves pushInsteadOf aside for a remote that has a pushurl.
    urls.push_back({pushed_to.empty() ? rewritten_url(run, url, for_push) : rewritten_url(run, pushed_to), source});
    if (name.empty()) break;
  }
  return urls;
}

}  // namespace sandcast::infer
