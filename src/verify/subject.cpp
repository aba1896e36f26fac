#include "verify/subject.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "targets/claude/settings.hpp"

namespace sandcast::verify {
namespace {

using targets::claude::Level;

// Hooks, plugins, helpers and variables would run or leak under the client; only these two keys shape its sandbox.
std::string sandbox_part(const std::string& path, const Disk& disk) {
  const targets::JsonFile file = targets::claude::open_settings(path, disk);
  Strings members;
  for (const char* key : {"sandbox", "permissions"}) {
    const targets::Value& value = file.root()[key];
    if (value.present())
      members.push_back(fmt::format("\"{}\": {}", key, file.content().substr(value.begin, value.end - value.begin)));
  }
  return "{" + text::join(members, ", ") + "}\n";
}

void read_claude(Subject& subject, const Site& site, const Disk& disk) {
  bool mentions_sandbox = false;
  for (const auto level : {Level::local, Level::project, Level::user}) {
    const std::string path = targets::claude::settings_path(level, site, site.workspace);
    const auto content = disk.read_config(path);
    if (!content) continue;
    mentions_sandbox = mentions_sandbox || text::contains(*content, "\"sandbox\"");
    try {
      subject.files[path] = sandbox_part(path, disk);
    } catch (const InputError&) {
      subject.files[path] = "{}\n";  // the client discards such a file
    }
  }
  if (!mentions_sandbox) subject.files.clear();
  targets::GapList ignored;
  subject.switched_off =
      mentions_sandbox && !targets::claude::Settings(site, disk, ignored).sandbox("enabled").first->is_true();
}

void read_codex(Subject& subject, const Site& site, const Disk& disk) {
  const std::string moved = value_of(site.environment, "CODEX_HOME");
  bool has_profile = false;
  for (const auto& folder : {path::is_absolute(moved) ? moved : site.absolute("~/.codex"), site.absolute("./.codex")}) {
    const std::string path = path::join(folder, "config.toml");
    const auto content = disk.read_config(path);
    if (!content) continue;
    subject.files[path] = *content;
    has_profile = has_profile || text::contains(*content, "default_permissions");
  }
  // The older `sandbox_mode` cannot hold a guard, so no policy has been applied.
  if (!has_profile) subject.files.clear();
}

void read_srt(Subject& subject, const Site& site, const Disk& disk) {
  for (const char* name : {"./.srt-settings.json", "~/.srt-settings.json"}) {
    if (auto content = disk.read_config(site.absolute(name))) subject.files[site.absolute(name)] = std::move(*content);
  }
}

Subject applied_to(const std::string& name, const analysis::Study& study) {
  Subject subject{.target = &targets::target_named(name), .policy = study.proposal().policy};
  const auto& stored = study.project_policy();
  if (name == "claude") {
    read_claude(subject, study.site(), study.disk());
  } else if (name == "codex") {
    read_codex(subject, study.site(), study.disk());
  } else if (name == "srt") {
    read_srt(subject, study.site(), study.disk());
  } else if (stored && stored->trusted) {
    subject.files[stored->path] = "";
    subject.policy = study.proposal_from(0).policy;
  }
  return subject;
}

}  // namespace

std::vector<Subject> subjects_of(const analysis::Study& study, const Request& request) {
  const bool is_builtin = request.enforcer == "builtin";
  const std::string& asked = study.options().target;
  if (!asked.empty() && !text::is_one_of(asked, {"claude", "codex", "srt", "sandcast"})) {
    throw InputError("--target", "a config for " + asked + " cannot be verified",
                     "Give claude, codex, srt or sandcast.");
  }
  if (!asked.empty() && !is_builtin && asked != request.enforcer) {
    throw InputError("--target", fmt::format("a config for {} cannot be run --with {}", asked, request.enforcer),
                     "Leave out one of the two.");
  }
  const std::string only = is_builtin ? asked : request.enforcer;
  std::vector<Subject> subjects;
  if (!request.proposal && study.options().accept.empty()) {
    for (const auto& name : only.empty() ? Strings{"claude", "codex", "srt", "sandcast"} : Strings{only}) {
      Subject subject = applied_to(name, study);
      // sandcast.toml is where the others came from, so it is tested only when there is no other.
      if (!subject.files.empty() && (name != "sandcast" || subjects.empty())) subjects.push_back(std::move(subject));
    }
  }
  if (subjects.empty())
    subjects.push_back(
        {.target = &targets::target_named(only.empty() ? "sandcast" : only), .policy = study.proposal().policy});
  if (const auto& stored = study.project_policy(); stored && !stored->trusted) {
    for (auto& subject : subjects) {
      if (subject.files.empty())
        subject.notes.emplace_back("You have not accepted ./sandcast.toml, so its grants are left out.");
    }
  }
  return subjects;
}

}  // namespace sandcast::verify
