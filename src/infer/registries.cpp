#include "infer/registries.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "infer/values.hpp"

namespace sandcast::infer {
namespace {

constexpr int asking_timeout_ms = 15'000;

std::vector<Strings> questions_for(std::string_view tool) {
  if (tool == "npm") return {{"npm", "config", "get", "registry"}};
  if (tool == "yarn") return {{"yarn", "config", "get", "registry"}};
  if (tool != "conda") return {};
  return {{"conda", "config", "--show", "channel_alias"},
          {"mamba", "config", "list", "channel_alias"},
          {"micromamba", "config", "list", "channel_alias"}};
}

Strings ask_installed(std::string_view tool, Environment environment, const std::string& project) {
  Strings avoided{current_directory() + "/node_modules"};
  if (project != value_of(environment, "HOME") && project != "/") avoided.push_back(project);
  for (Strings argv : questions_for(tool)) {
    const auto program = find_program(argv[0], value_of(environment, "PATH"), avoided);
    if (!program) continue;
    argv[0] = *program;
    // Whatever the tool writes goes with this folder. Node's keep the real home, which version managers need.
    const TempDir scratch;
    if (tool == "conda") environment["HOME"] = scratch.path();
    for (const char* name :
         {"TMPDIR", "XDG_CACHE_HOME", "npm_config_cache", "npm_config_logs_dir", "YARN_CACHE_FOLDER"}) {
      environment[name] = scratch.path();
    }
    environment["npm_config_update_notifier"] = "false";
    environment["COREPACK_ENABLE_NETWORK"] = "0";
    const ProcessResult result = run_process({argv, scratch.path(), environment, asking_timeout_ms});
    if (Strings urls = urls_in(result.out, ""); result.status == 0 && !urls.empty()) return urls;
  }
  return {};
}

// apt uses all its sources at once.
std::vector<Value> apt_sources(const Run& run) {
  std::vector<Value> urls;
  for (const char* pattern :
       {"/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources"}) {
    for (const auto& file : matching_files(run.disk(), pattern)) {
      for (Value& url : urls_in_file(run, {file}, "")) urls.push_back(std::move(url));
    }
  }
  return urls;
}

std::vector<Value> as_user_config(const Strings& urls) {
  std::vector<Value> values;
  for (const auto& url : urls) values.push_back({url, Source::user_config});
  return values;
}

}  // namespace

Strings DefaultRegistries::ask(const std::string& tool, const std::string& project) const {
  if (asking_environment_.empty()) return {};
  const std::lock_guard lock(mutex_);
  const auto [answer, is_first] = answers_.emplace(tool, Strings());
  try {
    if (is_first) answer->second = ask_installed(tool, asking_environment_, project);
  } catch (const SystemError&) {
    return {};  // no scratch folder or no process: the same as no answer
  }
  return answer->second;
}

void DefaultRegistries::note_unanswered(std::string_view tool) const {
  const std::lock_guard lock(mutex_);
  unanswered_.emplace(tool);
}

Strings DefaultRegistries::unanswered() const {
  const std::lock_guard lock(mutex_);
  return {unanswered_.begin(), unanswered_.end()};
}

std::vector<Value> registry_urls(const Run& run, const std::string& tool, bool required) {
  const DefaultRegistries& defaults = run.inquiry.shared().registries;
  const std::string given = defaults.given(tool);
  // Where each tool keeps its setting is data, in knowledge/registries.toml.
  if (!text::is_one_of(tool, {"npm", "yarn", "apt", "conda"})) {
    return given.empty() ? std::vector<Value>() : as_user_config({given});
  }
  if (auto moved = shared_value(run, fmt::format("@{}-registry-here", tool)); !moved.empty()) return moved;
  if (!given.empty()) return as_user_config({given});
  auto configured = tool == "apt" ? apt_sources(run) : shared_value(run, fmt::format("@{}-registry-of-user", tool));
  if (!configured.empty()) return configured;
  if (tool == "yarn" && !defaults.given("npm").empty()) return as_user_config({defaults.given("npm")});
  if (!required) return {};
  if (const Strings answer = defaults.ask(tool, run.site().project()); !answer.empty()) return as_user_config(answer);
  defaults.note_unanswered(tool);
  run.inquiry.add_unknown(Unknown::Kind::target, fmt::format("the {} registry", tool));
  return {};
}

}  // namespace sandcast::infer
