#include "audit/check/shared_version.hpp"

#include <algorithm>

#include "audit/check/project_files.hpp"
#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "policy/guards.hpp"
#include "targets/common/rendering.hpp"

namespace sandcast::audit {
namespace {

const Site& anywhere() {
  static const Site site = neutral_site(Platform::linux_os);
  return site;
}

Strings config_files(std::string_view target, const Disk& disk) {
  return targets::target_named(target).shared_files(anywhere(), disk);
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
  policy::Decisions decisions{.trusted = true};
  for (const auto platform : both_platforms) decisions.guards.add_all(policy::fixed_guards(platform));
  const std::string file = path::join(anywhere().project(), policy::policy_file_name);
  if (is_shared(file, files)) policy_file_ = decisions.file = policy::parse_policy_file(*files.read_config(file), file);
  in_force_ = policy::policy_in_force(decisions, anywhere(), files);
}

std::string SharedVersion::config_of(std::string_view target) {
  return anywhere().absolute(targets::target_named(target).traits().shared_config);
}

bool SharedVersion::has_config(std::string_view target) const {
  const Strings files = config_files(target, files_);
  return std::any_of(files.begin(), files.end(), [&](const std::string& file) { return is_shared(file, files_); });
}

// Trust is the worst case too: it is what puts all of a project's rules in force.
MemoryDisk SharedVersion::machine() const {
  const Site& site = anywhere();
  MemoryDisk disk(&files_);
  for (const auto* target : targets::all_targets()) target->assume_in_use(site, disk);
  for (const auto& grant : policy().of(RuleKind::write)) {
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
    const bool is_listed = !grant.is_built_in() && !glob::has_wildcard(grant.value);
    if (is_listed && !disk.exists(grant.value)) disk.put_directory(grant.value);
  }
  Setup setup = read_setup(enforcer, site, disk);
  if (setup.enforced.placeholders.seen_by_git.empty()) {
    return {std::move(disk), std::move(setup)};
  }
  // `apply` hides placeholders from git in each checkout, through a file that cannot be committed.
  std::string excluded;
  for (const auto& placeholder : setup.enforced.placeholders.seen_by_git) {
    if (!disk.exists(placeholder)) excluded += "/" + path::relative(placeholder, site.project()) + "\n";
  }
  disk.put_file(site.absolute("./.git/info/exclude"), excluded);
  setup = read_setup(enforcer, site, disk);
  return {std::move(disk), std::move(setup)};
}

Sandbox SharedVersion::rendered(std::string_view target, Platform platform, Platform written_on) const {
  MemoryDisk disk = machine();
  for (const auto& file : config_files(target, files_)) disk.remove(file);
  const targets::Rendering rendering =
      targets::target_named(target).render(policy(), neutral_site(written_on), disk, rendering_);
  targets::put(rendering, disk);
  Setup setup = read_setup(targets::target_named(target), neutral_site(platform), disk);
  return {std::move(disk), std::move(setup)};
}

}  // namespace sandcast::audit
