#include "targets/container/mounts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "targets/common/literal.hpp"

namespace sandcast::targets::container {
namespace {

bool is_temporary(const std::string& path) {
  return path == "/tmp" || path == "/var/tmp" || path == "/dev/shm" || path::is_within(path, macos_user_folders);
}

bool is_cache(const std::string& path, const Site& site) {
  const bool is_git_data = site.repository && path::is_within(path, site.repository->common_dir);
  const std::string portable = site.portable(path);
  return !is_git_data && portable.starts_with("~/") && !is_personal(portable, site);
}

void add_gaps(const Policy& policy, const Site& site, const Options& options, GapList& gaps) {
  if (!options.image.empty() && !text::contains(options.image, "@sha256:")) {
    gaps.add("image-digest",
             "The image {} has no digest, so its content can change under that name. Give IMAGE@sha256:DIGEST.",
             options.image);
  }
  gaps.add("image-tools",
           "Only the image's programs exist inside. The forecast assumes that it has those in your history.");
  if (site.platform == Platform::macos) {
    gaps.add(
        "linux-container",
        "The container runs Linux: tools for macOS are missing, and others keep their caches elsewhere than forecast.");
  }
  for (const auto& rule : policy.rules()) {
    if (rule.kind() == RuleKind::outside)
      gaps.add("no-exclusions",
               "Nothing runs outside the container, and it has no credentials. Run these on the host: {}.",
               rule.target());
    if (rule.kind() == RuleKind::connect || rule.kind() == RuleKind::socket)
      gaps.add("no-host-services", "No server or socket of the host is passed in: {}.", rule.portable_id());
  }
}

}  // namespace

Mounts plan_mounts(const Policy& policy, Survey& survey, const Options& options, GapList& gaps) {
  const Site& site = survey.site();
  add_gaps(policy, site, options, gaps);
  Mounts mounts{.shared = {{survey.real(site.project())}}};
  const Policy literal = writable_part(policy, site, false, gaps);
  for (const auto& rule : literal.of(RuleKind::write)) {
    const std::string path = rule.absolute_target(site);
    const bool is_private = is_cache(path, site);
    const Entry mount{is_private ? path : survey.real(path), {}, rule.is_file};
    if (is_temporary(path) || lies_in(mount.value, mounts.shared) || lies_in(mount.value, mounts.caches)) continue;
    (is_private ? mounts.caches : mounts.shared).push_back(mount);
  }

  // Guards are mounted only where they exist, so what the plan says of placeholders does not apply.
  GapList placeholder_gaps;
  FilePlan plan = plan_files(literal, survey, {.engine = Engine::codex}, placeholder_gaps);
  plan.read_only.insert(plan.read_only.end(), plan.absent.begin(), plan.absent.end());
  for (const auto& guard : plan.hidden) {
    if (lies_in(guard.value, mounts.shared)) mounts.hidden.push_back(guard);
  }
  for (const auto& guard : plan.read_only) {
    const auto hides_it = [&](const Entry& secret) { return path_covers(secret.value, guard.value); };
    const bool is_needed = lies_in(guard.value, mounts.shared) && !lies_in(guard.value, mounts.read_only) &&
                           std::none_of(mounts.hidden.begin(), mounts.hidden.end(), hides_it);
    if (is_needed && !glob::has_wildcard(guard.value)) mounts.read_only.push_back(guard);
  }
  // A grant for a guarded place would take the guard's mount.
  std::erase_if(mounts.shared, [&](const Entry& one) {
    return lies_in(one.value, mounts.read_only) && one.value != survey.real(site.project());
  });
  for (const auto& rule : literal.of(RuleKind::deny_read)) {
    for (const auto& file : survey.tracked(rule.absolute_target(site))) {
      gaps.add("tracked-secret",
               "Left readable, because git holds a copy anyway: {}. Untrack it with `git rm --cached`.",
               site.portable(file));
    }
  }
  return mounts;
}

Strings folders_to_pin(const Mounts& mounts, const Survey& survey) {
  Strings folders;
  for (const auto& guard : mounts.read_only) {
    for (auto folder = path::parent(guard.value); folder != "/" && lies_in(path::parent(folder), mounts.shared);
         folder = path::parent(folder)) {
      if (!survey.missing(folder) && !lies_in(folder, mounts.read_only)) text::add_once(folders, folder);
    }
  }
  std::sort(folders.begin(), folders.end());
  return folders;
}

std::string export_path(const Site& site, std::string_view name) {
  return fmt::format("{}/exports/{}-{}/{}", site.config_dir(), path::basename(site.project()),
                     sha256(site.project()).substr(0, 8), name);
}

Enforced bare_container(const Site& site) {
  Enforced enforced{.platform = site.platform};
  enforced.meet({"pty"});
  enforced.files.hides_with_device = true;
  enforced.network.listen = {{"0", built_in}};
  enforced.network.own_sockets = true;
  enforced.unset_env = {{"*", built_in}};
  enforced.expressible.hosts = false;
  return enforced;
}

}  // namespace sandcast::targets::container
