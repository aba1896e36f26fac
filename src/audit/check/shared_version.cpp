#include "audit/check/shared_version.hpp"

#include <algorithm>

#include "audit/check/project_files.hpp"
#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"

namespace sandcast::audit {
namespace {

const Site& anywhere() {
  static const Site site = neutral_site(Platform::linux_os);
  return site;
}

// The main config first.
Strings config_files(std::string_view target, const Disk& disk) {
  Strings files{SharedVersion::config_of(target)};
  if (target == "claude") files.push_back(anywhere().absolute("./.claude/settings.local.json"));
  const std::string rules = anywhere().absolute("./.codex/rules");
  for (const auto& name : target == "codex" ? disk.list(rules) : Strings()) files.push_back(path::join(rules, name));
  return files;
}

// A link out of the project leads to something else on every machine.
bool is_shared(const std::string& file, const Disk& disk) {
  if (!path::is_within(disk.resolve(file), anywhere().project())) {
    throw InputError(file, "is reached through a link out of the project", "Commit the file itself.");
  }
  return disk.exists(file);
}

}  // namespace

SharedVersion::SharedVersion(const Disk& files, targets::Options rendering)
    : files_(files), rendering_(std::move(rendering)) {
  rendering_.scope = targets::Scope::project;
  for (const auto platform : both_platforms) policy_.add_all(policy::fixed_guards(platform));
  const std::string file = path::join(anywhere().project(), policy::policy_file_name);
  if (!is_shared(file, files)) return;
  policy_file_ = policy::parse_policy_file(*files.read_config(file), file);
  const auto& rules = policy_file_->policy.rules();
  for (const auto& rule : rules) {
    if (is_guard(rule.kind)) policy_.add(rule);
  }
  const Policy guards = policy_;
  for (const auto& rule : rules) {
    const bool is_refused = text::is_one_of(rule.portable_id(), policy_file_->refused);
    if (!is_refused && !policy::why_never(rule, anywhere(), guards)) policy_.add(rule);
  }
}

std::string SharedVersion::config_of(std::string_view target) {
  return anywhere().absolute(target == "claude"  ? "./.claude/settings.json"
                             : target == "codex" ? "./.codex/config.toml"
                                                 : "./.srt-settings.json");
}

bool SharedVersion::has_config(std::string_view target) const {
  const Strings files = config_files(target, files_);
  return std::any_of(files.begin(), files.end(), [&](const std::string& file) { return is_shared(file, files_); });
}

// Trust is the worst case too: it is what puts all of a project's rules in force.
MemoryDisk SharedVersion::machine() const {
  const Site& site = anywhere();
  MemoryDisk disk(&files_);
  disk.put_file(site.absolute("~/.claude.json"),
                R"({"projects": {")" + site.project() + R"(": {"hasTrustDialogAccepted": true}}})");
  // Not in ~/.codex, whose presence would make this developer a user of Codex, with more to guard.
  disk.put_file("/etc/codex/config.toml", "[projects.\"" + site.project() + "\"]\ntrust_level = \"trusted\"\n");
  disk.put_directory("/tmp/claude");
  for (const auto& grant : policy_.of(RuleKind::write)) {
    const std::string place = grant.absolute_target(site);
    if (grant.is_file && !disk.exists(place)) disk.put_file(place, "");
    if (!disk.exists(place)) disk.put_directory(place);
  }
  return disk;
}

Sandbox SharedVersion::configured(std::string_view target, Platform platform) const {
  const Site site = neutral_site(platform);
  const targets::Target& enforcer = targets::target_named(target);
  MemoryDisk disk = machine();
  // Linux skips a grant whose path is missing, but some developer has it. macOS skips none, and so names them all.
  for (const auto& grant : enforcer.read(neutral_site(Platform::macos), disk).files.writable) {
    const bool is_listed = grant.origin != built_in && !glob::has_wildcard(grant.value);
    if (is_listed && !disk.exists(grant.value)) disk.put_directory(grant.value);
  }
  Setup setup = read_setup(target, site, disk);
  if (setup.enforced.placeholders.seen_by_git.empty()) {
    return {std::move(disk), std::move(setup)};
  }
  // `apply` hides placeholders from git in each checkout, through a file that cannot be committed.
  std::string excluded;
  for (const auto& placeholder : setup.enforced.placeholders.seen_by_git) {
    if (!disk.exists(placeholder)) excluded += "/" + path::relative(placeholder, site.project()) + "\n";
  }
  disk.put_file(site.absolute("./.git/info/exclude"), excluded);
  setup = read_setup(target, site, disk);
  return {std::move(disk), std::move(setup)};
}

Sandbox SharedVersion::rendered(std::string_view target, Platform platform, Platform written_on) const {
  MemoryDisk disk = machine();
  for (const auto& file : config_files(target, files_)) disk.remove(file);
  const targets::Rendering rendering =
      targets::target_named(target).render(policy_, neutral_site(written_on), disk, rendering_);
  for (const auto& folder : rendering.folders) disk.put_directory(folder);
  for (const auto& file : rendering.files) disk.put_file(file.path, file.content);
  Setup setup = read_setup(target, neutral_site(platform), disk);
  return {std::move(disk), std::move(setup)};
}

}  // namespace sandcast::audit
