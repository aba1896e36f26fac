#include "analysis/confinement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/implied_needs.hpp"
#include "base/error.hpp"
#include "base/secrets.hpp"
#include "infer/infer.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "policy/project_policy.hpp"
#include "policy/synthesis.hpp"
#include "policy/wish.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

policy::PolicyFile choose_file(const Options& options, Confinement& confinement) {
  const Site& site = confinement.site;
  if (!options.policy_file.empty()) {
    const auto content = real_disk().read_config(options.policy_file);
    if (!content)
      throw InputError(options.policy_file, "no such file", "`sandcast export --target sandcast` prints one.");
    auto file = policy::parse_policy_file(*content, options.policy_file);
    file.policy.add({.kind = RuleKind::deny_write,
                     .target = site.portable(options.policy_file),
                     .is_file = true,
                     .reason = "it is the policy in force"});
    confinement.policy_file = options.policy_file;
    return file;
  }
  auto project = policy::load_project_policy(site, real_disk());
  if (!project) return {};
  (project->trusted ? confinement.policy_file : confinement.unaccepted) = project->path;
  return std::move(project->file);
}

std::optional<std::string> refusal_of(const Rule& grant, const Confinement& confinement) {
  if (grant.kind == RuleKind::write && grant.target == policy::git_data) return std::nullopt;
  return policy::why_never(grant, confinement.site, confinement.policy);
}

Obstacle explain(DeniedNeed denied, bool observed, const Confinement& confinement) {
  Obstacle obstacle{std::move(denied), observed};
  const Need& need = obstacle.denied.need;
  const bool writes = need.kind == NeedKind::write;
  for (const auto& rule : confinement.policy.rules()) {
    const bool applies = writes ? is_guard(rule.kind) && has_path_target(rule.kind)
                                : need.kind == NeedKind::read && rule.kind == RuleKind::deny_read;
    if (!applies || !path_covers(rule.absolute_target(confinement.site), need.target)) continue;
    obstacle.guard = rule;
    return obstacle;
  }
  if (const auto wish = policy::wish_for(need, confinement.site);
      wish && obstacle.denied.cause != Cause::inexpressible) {
    obstacle.grant = wish->rule;
    obstacle.never = refusal_of(wish->rule, confinement).value_or("");
  }
  return obstacle;
}

}  // namespace

Confinement confinement_for(const Options& options, bool offline) {
  Confinement confinement{.site = local_site(options), .offline = offline};
  const Site& site = confinement.site;
  if (!site.on_disk) throw InputError("--project", site.workspace + " is not a folder", "Give the project's folder.");
  const policy::PolicyFile file = choose_file(options, confinement);
  Policy stored;
  for (const auto& rule : file.policy.rules()) {
    const bool is_granted = !confinement.policy_file.empty() && rule.kind != RuleKind::outside &&
                            !(offline && rule.kind == RuleKind::host) && !policy::names_rule(file.refused, rule, site);
    if (is_guard(rule.kind) || is_granted) stored.add(rule);
  }
  confinement.policy = policy::fitted_to(stored, site, real_disk());
  for (const auto& rule : stored.rules()) {
    if (const auto refusal = refusal_of(rule, confinement)) {
      throw InputError(confinement.policy_file,
                       fmt::format("{} is never granted: {}", mask_secrets(rule.portable_id()), *refusal),
                       fmt::format("Remove it from `{}`.", list_name(rule.kind)));
    }
  }
  confinement.enforced = targets::target_named("sandcast").read_back(confinement.policy, site, real_disk(), {});
  return confinement;
}

std::vector<Obstacle> obstacles_of(const Confinement& confinement, const Options& options, const Strings& argv,
                                   const std::vector<Need>& observed) {
  const Site& site = confinement.site;
  const FileRules guards = replay::guard_paths(confinement.policy, site);
  // No installed tool is asked for its registry: the proxy has seen which host the command wanted.
  const infer::Engine engine(real_disk(), {site.config_dir() + "/knowledge", options.registries, {}});
  const std::string command = text::shell_join(argv);
  Inference inference = engine.infer({command, options.cwd, &site, true});
  add_guarded_reach(inference, guards, site, real_disk());

  std::vector<Obstacle> obstacles;
  const auto consider = [&](const Need& need, bool was_observed) {
    const auto is_same = [&](const Obstacle& known) {
      const Need& other = known.denied.need;
      return other.kind == need.kind && other.target == need.target && other.port == need.port;
    };
    if (std::any_of(obstacles.begin(), obstacles.end(), is_same)) return;
    if (auto denied = replay::judge_need(need, confinement.enforced, guards)) {
      obstacles.push_back(explain(std::move(*denied), was_observed, confinement));
    }
  };
  for (const auto& need : observed) consider(need, true);
  for (const auto& need : inference.needs) {
    if (need.kind == NeedKind::read && !real_disk().exists(need.target)) continue;
    // The proxy logs every request, so a host that it has not logged was not asked for.
    if (need.hard && (need.kind != NeedKind::host || need.direct)) consider(need, false);
  }
  return obstacles;
}

}  // namespace sandcast::analysis
