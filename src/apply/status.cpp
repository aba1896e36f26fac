#include "apply/status.hpp"

#include <algorithm>

#include "apply/earlier.hpp"
#include "apply/plan.hpp"
#include "base/error.hpp"
#include "policy/in_force.hpp"

namespace sandcast::apply {
namespace {

// Not what a client saves when a person answers "always", nor what it finds for itself on the disk.
std::vector<AccessChange> edits_since_apply(const targets::Target& target, const Enforced& now, const Site& site,
                                            const Disk& disk) {
  const auto written = as_last_applied(target, site, disk);
  auto changes = written ? access_changes(*written, now) : std::vector<AccessChange>();
  std::erase_if(changes,
                [](const AccessChange& change) { return !change.widens() || change.facet.code == "unprompted"; });
  return changes;
}

std::vector<AccessChange> guards_to_come(const targets::Target& target,
                                         const std::optional<policy::ProjectPolicy>& file, const Site& site,
                                         const Disk& disk) {
  PlanInputs inputs{.site = site, .project = disk.resolve(site.project()), .policy_file = file};
  const auto in_force = policy::policy_in_force(
      file ? policy::Decisions{.file = file->file, .trusted = file->trusted, .last_accepted = file->last_accepted}
           : policy::Decisions(),
      site, disk);
  inputs.proposal = {.portable = in_force.portable, .refused = in_force.refused};
  for (auto& planned : make_plan(inputs, disk).targets) {
    std::erase_if(planned.access, [](const AccessChange& change) { return change.widens(); });
    if (planned.target == &target) return planned.access;
  }
  return {};
}

bool has_policy(const targets::Target& target, const Site& site, const Disk& disk) {
  const Enforced enforced = target.read(site, disk);
  const auto is_configured = [](const Entry& entry) { return !entry.is_built_in(); };
  return !target.applied_config(site, disk).files.empty() &&
         std::any_of(enforced.files.hidden.begin(), enforced.files.hidden.end(), is_configured);
}

}  // namespace

std::vector<Drift> drift_of(const targets::Target& target, const Site& site, const Disk& disk) try {
  const targets::AppliedConfig config = target.applied_config(site, disk);
  const Enforced now = target.read(site, disk);
  const auto voids = [](const Gap& gap) { return gap.kind.voids_policy && gap.kind.code != gap::companion_off.code; };
  const auto voiding = std::find_if(now.gaps.begin(), now.gaps.end(), voids);
  const bool was_applied = !applied_scopes(target, site, disk).empty();
  if (was_applied && !config.switched_off.empty()) return {{Drift::Kind::not_in_force, config.switched_off}};
  if (was_applied && voiding != now.gaps.end()) return {{Drift::Kind::not_in_force, voiding->text}};
  if (!has_policy(target, site, disk) || !config.switched_off.empty() || voiding != now.gaps.end())
    return {{Drift::Kind::not_applied}};

  std::vector<Drift> drift;
  const auto file = policy::load_project_policy(site, disk);
  if (file && !file->trusted) drift.push_back({Drift::Kind::unaccepted_policy});
  if (auto edits = edits_since_apply(target, now, site, disk); !edits.empty())
    drift.push_back({Drift::Kind::edited, "", std::move(edits)});
  if (auto guards = guards_to_come(target, file, site, disk); !guards.empty())
    drift.push_back({Drift::Kind::behind, "", std::move(guards)});
  for (const auto& gap : now.gaps) {
    if (gap.kind.code == gap::companion_off.code) drift.push_back({Drift::Kind::companion_off, gap.text});
  }
  for (const auto& root : site.repository ? worktrees_of(disk, *site.repository) : Strings()) {
    if (root != site.project() && disk.is_directory(root) &&
        !has_policy(target, site_at(disk, site.platform, site.home, root, site.environment), disk))
      drift.push_back({Drift::Kind::bare_worktree, root});
  }
  return drift;
} catch (const InputError& error) {
  return {{Drift::Kind::unreadable, error.without_remedy()}};
}

}  // namespace sandcast::apply
