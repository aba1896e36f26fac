#include "analysis/run_policy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/implied_needs.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "infer/infer.hpp"
#include "model/host.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "policy/project_policy.hpp"
#include "policy/wish.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

// --home moves what `~` means in the policy, but the command still runs with our own home and variables.
Policy guards_of_own_home(const Options& options, const Site& site) {
  Site own = site;
  own.home = path::normalize(value_of(options.environment, "HOME"));
  own.environment = options.environment;
  if (!path::is_absolute(own.home)) own.home = site.home;
  if (own.home == site.home && own.environment == site.environment) return {};
  const Policy theirs = policy::guards_for(own, real_disk());
  Policy guards;
  for (const Rule& guard : theirs.rules()) guards.add(guard.absolute(own).portable(site));
  return guards;
}

policy::Decisions decisions_for(const Options& options, RunPolicy& run_policy) {
  const Site& site = run_policy.site;
  policy::Decisions decisions{.offline = run_policy.offline, .guards = guards_of_own_home(options, site)};
  if (!options.policy_file.empty()) {
    decisions.file = policy::load_given_policy(options.policy_file);
    decisions.trusted = run_policy.is_given = true;
    decisions.guards.add({RuleKind::deny_write, site.portable(options.policy_file), "it is the policy in force", true});
    run_policy.policy_file = options.policy_file;
  } else if (auto project = policy::load_project_policy(site, real_disk())) {
    decisions.file = std::move(project->file);
    decisions.trusted = project->trusted;
    decisions.last_accepted = std::move(project->last_accepted);
    if (project->lacks_copy) run_policy.accepted_copy = policy::accepted_copy(site, real_disk(), project->text);

    (project->trusted ? run_policy.policy_file : run_policy.unaccepted) = project->path;
  }
  return decisions;
}

}  // namespace

Obstacle obstacle_for(const DeniedNeed& denied, const RunPolicy& run_policy) {
  const Site& site = run_policy.site;
  const auto wish = policy::wish_for(denied.need, site);
  if (!wish || denied.cause == Cause::inexpressible) return {denied};
  if (denied.guard != nullptr && wish->rule.kind() != RuleKind::dotenv) return {denied};
  const Need& need = denied.need;
  const Rule wanted =
      need.kind == NeedKind::host ? wish->rule.on(to_string({need.target, need.port})) : wish->rule.absolute(site);
  const auto would_allow_it = [&](const policy::SetAside& grant) {
    return grant.reason != policy::SetAside::Reason::refused && covers(grant.rule.absolute(site), wanted);
  };
  const auto& withheld = run_policy.in_force.withheld;
  return {denied, wish->rule, std::any_of(withheld.begin(), withheld.end(), would_allow_it),
          policy::why_never(wish->rule, site, real_disk(), run_policy.in_force.fitted).value_or("")};
}

RunPolicy policy_under(const targets::Target& target, const Site& site) {
  RunPolicy run_policy{.site = site};
  policy::Decisions decisions;
  try {
    decisions = decisions_for({.environment = site.environment}, run_policy);
  } catch (
      const InputError&) {  // NOLINT(bugprone-empty-catch): during a merge conflict, only its guards' names are lost
  }
  run_policy.in_force = policy::policy_in_force(decisions, site, real_disk());
  run_policy.guards = PathGuards(run_policy.in_force.fitted, site);
  run_policy.enforced = target.read(site, real_disk());
  return run_policy;
}

RunPolicy run_policy_for(const Options& options, bool offline, const std::string& log_file) {
  RunPolicy run_policy{.site = local_site(options), .offline = offline};
  const Site& site = run_policy.site;
  if (!site.on_disk) throw InputError("--project", site.workspace + " is not a folder", "Give the project's folder.");
  // Both are remembered, and git takes as long to answer as the rules take to load.
  in_parallel(2, {[&] { site.git_config(real_disk()); }, [&] { policy::fixed_guards(site.platform); }});
  policy::Decisions decisions = decisions_for(options, run_policy);
  if (!log_file.empty())
    decisions.guards.add({RuleKind::deny_write, site.portable(log_file), "it is the log of this run", true});
  run_policy.in_force = policy::policy_in_force(decisions, site, real_disk());
  for (const auto& [rule, reason, why_never] : run_policy.in_force.rejected) {
    if (rule.kind() == RuleKind::outside) continue;  // nothing runs outside this sandbox anyway
    throw InputError(run_policy.policy_file,
                     fmt::format("{} is never granted: {}", mask_secrets(rule.portable_id()), why_never),
                     fmt::format("Remove it from `{}`.", traits_of(rule.kind()).list));
  }
  run_policy.guards = PathGuards(run_policy.in_force.fitted, site);
  run_policy.enforced = targets::own_sandbox().read_back(run_policy.in_force.fitted, site, real_disk(), {});
  return run_policy;
}

std::vector<Obstacle> obstacles_of(const RunPolicy& run_policy, const Options& options, const Strings& argv,
                                   const std::vector<DeniedNeed>& observed) {
  const Site& site = run_policy.site;
  const PathGuards& guards = run_policy.guards;
  std::vector<Obstacle> obstacles;
  const auto add = [&](const DeniedNeed& denied) {
    const auto is_same = [&](const Obstacle& known) {
      const Need& other = known.denied.need;
      return other.kind == denied.need.kind && other.target == denied.need.target && other.port == denied.need.port;
    };
    if (std::none_of(obstacles.begin(), obstacles.end(), is_same))
      obstacles.push_back(obstacle_for(denied, run_policy));
  };
  for (const auto& denied : observed) add(denied);
  if (argv.empty()) return obstacles;

  // No installed tool is asked for its registry: the proxy has seen which host the command wanted.
  const infer::Engine engine(real_disk(), {site.knowledge_dir(), options.registries, {}});
  const std::string command = text::shell_join(argv);
  Inference inference = engine.infer({command, options.cwd, &site, true});
  add_guarded_reach(inference, guards.files(), site, real_disk());
  for (const auto& need : inference.needs) {
    if (need.kind == NeedKind::read && !real_disk().exists(need.target)) continue;
    // The proxy logs every request, so a host that it has not logged was not asked for.
    if (need.brokered && run_policy.enforced.companion.is_on) continue;
    if (!need.hard || (need.kind == NeedKind::host && !need.direct)) continue;
    if (const auto denied = replay::judge_need(need, run_policy.enforced, guards)) add(*denied);
  }
  return obstacles;
}

}  // namespace sandcast::analysis
