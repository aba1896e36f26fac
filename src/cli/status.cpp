#include "report/status.hpp"

#include <memory>

#include "analysis/projects.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "verify/versions.hpp"

namespace sandcast::cli {
namespace {

report::ProjectStatus status_of(const analysis::Options& options) {
  report::ProjectStatus status{analysis::local_site(options)};
  const Site& site = status.site;
  if (!site.on_disk) throw InputError("--project", site.workspace + " is not a folder", "Give the project's folder.");
  std::vector<const targets::Target*> agents;
  for (const auto* target : targets::all_targets()) {
    if (target->traits().agent && target->traits().is_applied && target->is_in_use(site, real_disk()))
      agents.push_back(target);
  }
  if (agents.empty()) agents.push_back(&targets::target_named(sandcast::agents().front().enforcer));
  for (const auto* target : agents) {
    const auto program = verify::installed_program(*target, site);
    report::AgentStatus agent{target, program ? verify::version_of(*program, site) : "",
                              apply::drift_of(*target, site, real_disk())};
    const bool is_in_force = agent.drift.empty() || !agent.drift[0].leaves_unprotected();
    if (is_in_force && !agent.version.empty() && !verify::is_verified(*target, agent.version, site))
      agent.drift.push_back({apply::Drift::Kind::unverified_client, agent.version});
    status.agents.push_back(std::move(agent));
  }
  return status;
}

int status(const SharedOptions& given) {
  const analysis::Options options = given.resolve();
  std::vector<report::ProjectStatus> projects;
  for (const auto& each : options.all_projects ? analysis::each_project(options) : std::vector{options})
    projects.push_back(status_of(each));
  print(given.json ? report::status_json(projects)
                   : report::status_text(projects, options.all_projects || !options.project.empty(), output_style()));
  return exit_done;
}

}  // namespace

Command status_command() {
  const auto given = std::make_shared<SharedOptions>();
  return {.name = "status",
          .summary = "Say whether the policy is really in force, and what has drifted",
          .description =
              "Prints a line for each agent that you use: protected, stale or unprotected. It names an edited config, "
              "a new secret or worktree, an untrusted hook and a client version that has not been verified, each with "
              "a line to paste.",
          .options = given->after({}, {"--project", "--all-projects", "--home", "--history", "--json"}),
          .examples = {"sandcast status", "sandcast status --all-projects --json"},
          .run = [given] { return status(*given); }};
}

}  // namespace sandcast::cli
