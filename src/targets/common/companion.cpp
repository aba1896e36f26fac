#include "targets/common/companion.hpp"

#include <algorithm>
#include <utility>

#include "forge/table.hpp"
#include "targets/common/worktree_guards.hpp"

namespace sandcast::targets {

bool has_companion(const Target& target, const Site& site, const Disk& disk) {
  return target.traits().takes_companion &&
         disk.exists(CompanionPlaces::rules_in(CompanionPlaces(site).folder_of(site, disk, target.name())));
}

bool has_companion(const Site& site, const Disk& disk) {
  return std::any_of(all_targets().begin(), all_targets().end(),
                     [&](const Target* target) { return has_companion(*target, site, disk); });
}

bool bypasses_broker(const Rule& rule, const Policy& policy) {
  if (rule.kind() != RuleKind::outside) return false;
  const std::string& words = rule.command().words;
  return forge::serves_command(words) || (policy.has(rule_for(Service::signing)) &&
                                          text::is_one_of(words, {"git commit", "git tag", "git merge", "git rebase",
                                                                  "git cherry-pick", "git revert", "git am"}));
}

BesideCompanion::BesideCompanion(const Target& target, Policy whole, const Site& site, const Disk& disk, Options given)
    : policy(std::move(whole)),
      options(std::move(given)),
      folder(CompanionPlaces(site).folder_of(site, disk, target.name())) {
  options.companion = !options.exported && (options.companion || has_companion(target, site, disk));
  for (const auto& rule : options.companion ? policy.of(RuleKind::outside) : std::vector<Rule>()) {
    if (!bypasses_broker(rule, policy)) continue;
    policy.remove(rule);
    options.withdrawn.add(rule);
  }
}

void BesideCompanion::finish(Rendering& rendering) const {
  if (options.companion) {
    rendering.files.push_back(
        {CompanionPlaces::rules_in(folder), format_companion_rules(policy), "the companion's rules"});
    return;
  }
  GapList gaps;
  for (const auto& rule : policy.rules()) {
    if (is_for_companion(rule))
      gaps.add("no-companion", "Without --companion these have no effect: {}.", rule.portable_id());
  }
  gaps.append_to(rendering.gaps);
}

void read_companion(std::string_view enforcer, const std::string& problem, const Site& site, const Disk& disk,
                    Enforced& enforced, GapList& gaps) {
  const std::string folder = CompanionPlaces(site).folder_of(site, disk, enforcer);
  const auto rules = read_companion_rules(folder, disk);
  if (!rules) return;
  if (!problem.empty()) return gaps.add(gap::companion_off, "The companion does not start: {}.", problem);
  enforced.companion = companion_with(*rules, CompanionPlaces::rules_in(folder), site.platform);
  enforced.companion.is_on = true;
  if (enforced.companion.serves(Service::worktrees))
    enforced.companion.files = worktree_rules(enforced.files, site, disk);
  // Calls then reach loopback directly, and no longer through the proxy.
  if (enforced.companion.serves(Service::ports)) {
    enforced.network.proxies_loopback = false;
    if (std::exchange(enforced.network.connect_needs_proxy, false)) enforced.network.connect.clear();
  }
  for (const auto& excluded : enforced.escapes.excluded) {
    const Rule rule(RuleKind::outside, excluded.value);
    if (bypasses_broker(rule, {}) || covers(rule.form(), rule.target(), "gh pr") ||
        covers(rule.form(), rule.target(), "git push")) {
      gaps.add(
          gap::broker_bypassed,
          "These run outside with your full login, whatever the forge: rules say: {}. Take them out of the config.",
          excluded.value, excluded.origin.file);
    }
  }
}

void replace_file(Rendering& rendering, RenderedFile file) {
  const auto found = std::find_if(rendering.files.begin(), rendering.files.end(),
                                  [&](const RenderedFile& one) { return one.path == file.path; });
  if (found == rendering.files.end()) return rendering.files.push_back(std::move(file));
  if (found->content != file.content) found->purpose += ", and " + file.purpose;
  found->content = std::move(file.content);
}

}  // namespace sandcast::targets
