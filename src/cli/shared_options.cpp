#include "cli/shared_options.hpp"

#include <algorithm>
#include <array>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "cli/console.hpp"
#include "model/host.hpp"

namespace sandcast::cli {
namespace {

Millis parse_since(const std::string& when) {
  if (const auto time = parse_time(when)) return *time;
  const auto count = text::to_integer(std::string_view(when).substr(0, when.size() - 1)).value_or(-1);
  const auto unit = std::string_view("hdwmy").find(when.back());
  if (count < 0 || count > 100'000 || unit == std::string_view::npos) {
    throw InputError("--since", "cannot read '" + when + "'",
                     "Give a date such as 2026-03-01, or an age such as 12h, 30d, 6w, 3m or 1y.");
  }
  constexpr std::array<Millis, 5> hours{1, 24, 7 * 24, 30 * 24, 365 * 24};
  return now() - count * hours.at(unit) * (millis_per_day / 24);
}

Environment parse_registries(const Strings& pairs) {
  Environment registries;
  for (const auto& pair : pairs) {
    const auto equals = pair.find('=');
    const std::string place = equals == std::string::npos ? "" : pair.substr(equals + 1);
    const auto url = parse_url(place);
    const auto endpoint = url ? url->endpoint : parse_endpoint(place);
    if (equals == 0 || !endpoint || !is_valid_host(endpoint->host)) {
      throw InputError("--registry", "cannot read '" + pair + "'", "Give TOOL=HOST, such as npm=mirror.example.");
    }
    registries[pair.substr(0, equals)] = place == endpoint->host || url ? endpoint->host : to_string(*endpoint);
  }
  return registries;
}

}  // namespace

std::vector<Option> SharedOptions::after(std::vector<Option> own, const Strings& only) {
  const std::vector<Option> shared{
      {"--project", &project, "DIR", "The project, with its worktrees; by default the repository you are in"},
      {"--all-projects", &all_projects, "", "Every project in the history"},
      {"--home", &home, "DIR", "Where logs and configs lie; by default $HOME"},
      {"--history", &history, "PATH", "A log file or any folder above logs, of any agent; repeatable"},
      {"--since", &since, "WHEN", "Only calls since a date (2026-03-01) or of an age up to 12h, 30d, 6w, 3m, 1y"},
      {"--target", &target, "NAME", "The enforcer; by default each agent's own", targets::target_names()},
      {"--platform", &platform, "NAME", "By default as recorded, else this machine", {"linux", "macos"}},
      {"--accept", &accept, "ID", "Accept a review item, or all that are `recommended`; repeatable"},
      {"--registry", &registries, "TOOL=HOST", "A package registry, such as npm=mirror.example; repeatable"},
      {"--strict", &strict, "", "Take away the agent's prompted retry outside the sandbox"},
      {"--threads", &threads, "N", "How many threads to use; by default one a core"},
      {"--json", &json, "", "Print JSON"},
  };
  for (const auto& option : shared) {
    if (only.empty() || text::is_one_of(option.name, only)) own.push_back(option);
  }
  // They go wherever the other choice about a rendering does.
  for (const auto* enforcer : targets::all_targets()) {
    const targets::Question* question = enforcer->traits().question;
    if (question == nullptr || !(only.empty() || text::is_one_of("--strict", only))) continue;
    const std::string flag(question->flag);
    own.push_back({flag, &answers[flag], "CHOICE", std::string(question->help)});
    for (const auto& answer : question->answers) own.back().choices.emplace_back(answer.name);
  }
  return own;
}

analysis::Options SharedOptions::resolve() const {
  analysis::Options options{.cwd = current_directory(), .environment = current_environment()};
  const std::string own_home = value_of(options.environment, "HOME");
  if (home.empty() && own_home.empty()) throw InputError("", "HOME is not set", "Set it, or give --home DIR.");
  const auto absolute = [&](const std::string& given) { return real_disk().spelled(path::join(options.cwd, given)); };
  options.home = absolute(home.empty() ? own_home : home);
  if (!home.empty() && !real_disk().is_directory(options.home)) {
    throw InputError("--home", options.home + " is not a folder", "Give the folder that holds .claude or .codex.");
  }
  if (all_projects && !project.empty()) {
    throw InputError("--project", "does not go with --all-projects", "Give one of the two.");
  }
  if (!project.empty()) options.project = absolute(project);
  options.all_projects = all_projects;
  for (const auto& place : history) options.history.push_back(path::join(options.cwd, place));
  if (!since.empty()) options.since = parse_since(since);
  options.target = target;
  options.platform = platform_named(platform);
  options.accept = accept;
  options.registries = parse_registries(registries);
  options.rendering.strict = strict;
  options.rendering.companion = companion;
  options.rendering.answers = answers;
  const auto thread_count = threads.empty() ? 0 : text::to_integer(threads).value_or(-1);
  if (thread_count < 0 || thread_count > 1024) {
    throw InputError("--threads", "cannot read '" + threads + "'",
                     "Give a number from 1 to 1024, or 0 for one a core.");
  }
  options.threads = static_cast<unsigned>(thread_count);
  options.progress = progress_bar();
  return options;
}

Strings SharedOptions::to_repeat() const {
  const auto is_an_id = [](const std::string& item) { return item != "recommended"; };
  const std::array<std::pair<const char*, bool>, 10> given{{
      {"--project", !project.empty()},
      {"--all-projects", all_projects},
      {"--home", !home.empty()},
      {"--history", !history.empty()},
      {"--since", !since.empty()},
      {"--platform", !platform.empty()},
      {"--accept", std::any_of(accept.begin(), accept.end(), is_an_id)},
      {"--registry", !registries.empty()},
      {"--strict", strict},
      {"--companion", companion},
  }};
  Strings names;
  for (const auto& [name, is_given] : given) {
    if (is_given) names.emplace_back(name);
  }
  for (const auto& [flag, answer] : answers) {
    if (!answer.empty()) names.push_back(flag);
  }
  return names;
}

Option scope_option(std::string& value) {
  return {"--scope",
          &value,
          "SCOPE",
          "Whose config: yours in this project, the project's shared one, or yours everywhere; by default the "
          "narrowest that the enforcer honours",
          {"local", "project", "user"}};
}

std::optional<targets::Scope> scope_named(std::string_view name) {
  if (name.empty()) return std::nullopt;
  if (name == "local") return targets::Scope::local;
  return name == "project" ? targets::Scope::project : targets::Scope::user;
}

const analysis::ProjectAnalysis& analysis_until_exit(analysis::Options options) {
  static const analysis::ProjectAnalysis* volatile kept = nullptr;  // so that a leak checker still finds it reachable
  kept = new analysis::ProjectAnalysis(std::move(options));
  return *kept;
}

}  // namespace sandcast::cli
