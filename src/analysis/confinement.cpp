#include "analysis/confinement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/implied_needs.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "infer/infer.hpp"
#include "model/host.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "policy/project_policy.hpp"
#include "policy/synthesis.hpp"
#include "policy/wish.hpp"
#include "replay/judge.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::analysis {
namespace {

// --home moves what `~` means in the policy, but the command still runs with our own home and variables.
void guard_own_home(const Options& options, const Site& site, Policy& policy) {
  Site own = site;
  own.home = path::normalize(value_of(options.environment, "HOME"));
  own.environment = options.environment;
  if (!path::is_absolute(own.home)) own.home = site.home;
  if (own.home == site.home && own.environment == site.environment) return;
  const Policy guards = policy::guards_for(own, real_disk());
  for (Rule guard : guards.rules()) {
    if (guard.target.starts_with("~/")) guard.target = site.portable(own.absolute(guard.target));
    policy.add(std::move(guard));
  }
}

// Only secrets: tools that find a folder in the place of a missing .env fail, and take an empty file in their stride.
Strings ignored_secrets(const Confinement& confinement) {
  targets::Survey survey(confinement.site, real_disk());
  Strings ignored;
  for (const auto& secret : confinement.enforced.files.hidden) {
    if (text::is_one_of(secret.value, confinement.enforced.placeholders.paths) && survey.ignored(secret.value))
      ignored.push_back(real_disk().resolve(secret.value));
  }
  return ignored;
}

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
    confinement.is_given = true;
    return file;
  }
  auto project = policy::load_project_policy(site, real_disk());
  if (!project) return {};
  (project->trusted ? confinement.policy_file : confinement.unaccepted) = project->path;
  return std::move(project->file);
}

std::optional<std::string> refusal_of(const Rule& grant, const Confinement& confinement) {
  if (grant.kind == RuleKind::write && grant.target == policy::git_data) return std::nullopt;
  const Site& site = confinement.site;
  if (auto refusal = policy::why_never(grant, site, confinement.policy)) return refusal;
  if (is_guard(grant.kind) || !has_path_target(grant.kind)) return std::nullopt;
  // Nor may a link give another name to the home, or to a part of it that is never granted.
  const std::string written = site.absolute(grant.target);
  const std::string real = real_path(written);
  const std::string home = real_path(site.home);
  if (path::is_within(real, real_path(site.workspace)) && !path::is_within(home, real)) return std::nullopt;
  Rule meant = grant;
  if (path::is_within(real, home)) {
    meant.target = path::rebase(real, home, site.home);
  } else if (path::is_within(home, real) && !path::is_within(site.home, written) && real != "/tmp") {
    meant.target = site.home;
  }
  return site.absolute(meant.target) == written ? std::nullopt : policy::why_never(meant, site, confinement.policy);
}

bool allows(const Rule& grant, const Need& need, const Rule& wanted, const Site& site) {
  if (grant.kind != wanted.kind) return false;
  if (grant.kind == RuleKind::host) return host_matches(grant.target, need.target, need.port);
  return has_path_target(grant.kind) ? path::is_within(need.target, site.absolute(grant.target))
                                     : grant.target == wanted.target || grant.target == "0";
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
    const auto& withheld = confinement.withheld.rules();
    obstacle.is_withheld = std::any_of(withheld.begin(), withheld.end(), [&](const Rule& grant) {
      return allows(grant, need, wish->rule, confinement.site);
    });
    obstacle.never = refusal_of(wish->rule, confinement).value_or("");
  }
  return obstacle;
}

}  // namespace

Confinement confinement_for(const Options& options, bool offline, const std::string& log_file) {
  Confinement confinement{.site = local_site(options), .offline = offline};
  const Site& site = confinement.site;
  if (!site.on_disk) throw InputError("--project", site.workspace + " is not a folder", "Give the project's folder.");
  const policy::PolicyFile file = choose_file(options, confinement);
  Policy stored;
  for (const auto& rule : file.policy.rules()) {
    if (rule.kind == RuleKind::outside || (!is_guard(rule.kind) && policy::names_rule(file.refused, rule, site)))
      continue;
    const bool counts = !confinement.policy_file.empty() && !(offline && rule.kind == RuleKind::host);
    (is_guard(rule.kind) || counts ? stored : confinement.withheld).add(rule);
  }
  if (!log_file.empty()) {
    stored.add({RuleKind::deny_write, site.portable(log_file), true, false, "it is the log of this run"});
  }
  confinement.policy = policy::fitted_to(stored, site, real_disk());
  guard_own_home(options, site, confinement.policy);
  for (const auto& rule : stored.rules()) {
    if (const auto refusal = refusal_of(rule, confinement)) {
      throw InputError(confinement.policy_file,
                       fmt::format("{} is never granted: {}", mask_secrets(rule.portable_id()), *refusal),
                       fmt::format("Remove it from `{}`.", list_name(rule.kind)));
    }
  }
  confinement.enforced = targets::target_named("sandcast").read_back(confinement.policy, site, real_disk(), {});
  confinement.ignored_secrets = ignored_secrets(confinement);
  return confinement;
}

std::vector<Obstacle> obstacles_of(const Confinement& confinement, const Options& options, const Strings& argv,
                                   const std::vector<Need>& observed) {
  const Site& site = confinement.site;
  const FileRules guards = replay::guard_paths(confinement.policy, site);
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
  if (argv.empty()) return obstacles;

  // No installed tool is asked for its registry: the proxy has seen which host the command wanted.
  const infer::Engine engine(real_disk(), {site.config_dir() + "/knowledge", options.registries, {}});
  const std::string command = text::shell_join(argv);
  Inference inference = engine.infer({command, options.cwd, &site, true});
  add_guarded_reach(inference, guards, site, real_disk());
  for (const auto& need : inference.needs) {
    if (need.kind == NeedKind::read && !real_disk().exists(need.target)) continue;
    // The proxy logs every request, so a host that it has not logged was not asked for.
    if (need.hard && (need.kind != NeedKind::host || need.direct)) consider(need, false);
  }
  return obstacles;
}

}  // namespace sandcast::analysis
