#include <map>
#include <memory>

#include "analysis/project_analysis.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/interview.hpp"
#include "cli/parser.hpp"
#include "cli/shared_options.hpp"
#include "companion/install.hpp"
#include "report/apply.hpp"

namespace sandcast::cli {
namespace {

struct ApplyOptions {
  SharedOptions shared;
  apply::Instructions instructions;
  bool yes = false;
  bool dry_run = false;
  std::string scope;
  std::map<const targets::Consent*, bool> consents;
};

analysis::Options checked(const ApplyOptions& given) {
  analysis::Options options = given.shared.resolve();
  options.rendering.scope = scope_named(given.scope);
  if (!options.target.empty() && !targets::target_named(options.target).traits().is_applied) {
    throw InputError("--target", "apply does not write the config of " + options.target,
                     "Use `sandcast export --target " + options.target + "`.");
  }
  if (options.all_projects && given.scope != "user") {
    throw InputError("--all-projects", "would give one project the grants of all",
                     "Add --scope user, or apply in each project.");
  }
  return options;
}

int verify_applied(const analysis::Options& options, const Site& site) {
  Strings arguments{"verify", "--project", site.project(), "--home", options.home};
  for (const auto& place : options.history) arguments.insert(arguments.end(), {"--history", place});
  if (!options.target.empty()) arguments.insert(arguments.end(), {"--target", options.target});
  return run_command_line(arguments);
}

int run_apply(const ApplyOptions& given) {
  const analysis::ProjectAnalysis analysed(checked(given));
  const Site& site = analysed.site();
  if (!analysed.is_local()) {
    throw InputError(site.workspace, "this project is not on this machine, so its config cannot be written",
                     "Run apply where the agent ran, or print the config with `sandcast export`.");
  }
  apply::Instructions instructions = given.instructions;
  const bool asks = instructions.may_ask = is_interactive() && !given.yes && !given.dry_run && !given.shared.json;
  for (const auto& [consent, is_given] : given.consents) {
    if (is_given) instructions.consents.push_back(consent);
  }
  TerminalInterview terminal(site, given.shared.json);
  const report::ApplyText text(site, output_style());
  const std::string owner = apply::owner_of_grants(analysed.options(), site);
  const auto interruption = apply::find_interruption(owner, site.state_dir());
  if (interruption) terminal.say(text.interruption(*interruption));

  const apply::Settlement settled = apply::settle(analysed, instructions, terminal);
  const apply::Plan plan = apply::make_plan(settled.inputs, real_disk());
  report::ApplySummary summary{settled, plan, !analysed.ran().empty(), interruption.has_value()};
  const analysis::JudgedConfig config{&plan.portable, apply::once_started(settled.inputs.rendering)};
  for (const auto& planned : plan.targets)
    summary.costs.push_back(analysis::cost_of(analysed, *planned.target, config));
  terminal.say((asks ? "\n" : "") + text.plan(summary));

  const bool has_companion = settled.inputs.rendering.companion && !plan.targets.empty();
  std::string backup;
  if (given.dry_run) {
    terminal.say("Dry run: nothing was written.\n");
  } else if (plan.changes.empty()) {
    if (interruption) apply::close_interruption(owner, site.state_dir());
    if (has_companion && companion::install(site))
      terminal.say("The companion's copy of sandcast was brought up to date.\n");
  } else if (agrees(given.yes, asks, "Apply these changes?")) {
    // First, so that no hook ever names a missing program.
    if (has_companion) companion::install(site);
    backup = apply::commit(plan.changes, owner, site.state_dir());
    apply::check_written(plan, site, real_disk());
    terminal.say(text.applied(plan, backup));
  }
  if (given.shared.json) print(report::apply_json(summary, backup));
  return !backup.empty() && asks && confirm("Run `sandcast verify` now?") ? verify_applied(analysed.options(), site)
                                                                          : exit_done;
}

std::vector<Option> own_options(ApplyOptions& given) {
  apply::Instructions& instructions = given.instructions;
  std::vector<Option> options{
      {"--yes", &given.yes, "", "Write without asking"},
      {"--dry-run", &given.dry_run, "", "Show everything and write nothing"},
      scope_option(given.scope),
      companion_option(given.shared),
      {"--prune", &instructions.prune, "", "Remove sandcast's own grants that the history no longer shows"},
      {"--refuse", &instructions.refuse, "ID", "Refuse a grant or review item, now and in future; repeatable"},
      {"--trust-policy", &instructions.trust_policy, "FINGERPRINT",
       "Accept a sandcast.toml; apply shows its grants and fingerprint"},
      {"--agent-note", &instructions.agent_note, "", "Tell the agent the forms in which gh and git push work"}};
  for (const auto* consent : targets::all_consents())
    options.push_back(consent_option(*consent, given.consents[consent]));
  return options;
}

}  // namespace

Command apply_command() {
  const auto given = std::make_shared<ApplyOptions>();
  return {
      .name = "apply",
      .summary = "Write the policy into the agent's own config",
      .description =
          "Shows a diff and the access that it adds, asks, backs up, writes, and reads the result back. Everything "
          "else in the config is kept, and `sandcast undo` restores it. Your decisions go into the project's "
          "sandcast.toml.\n\n"
          "--yes agrees to the diff and to nothing else: review items, and each step that widens access further, have "
          "their own option.",
      .options = given->shared.after(own_options(*given)),
      .examples = {"sandcast apply  # review, see the diff, confirm",
                   "sandcast apply --companion  # also make gh and git push work inside",
                   "sandcast apply --dry-run --accept recommended  # only look",
                   "sandcast apply --yes --target codex --trust-project --open-network  # in a script",
                   "sandcast apply --prune  # also drop grants that are no longer used"},
      .run = [given] { return run_apply(*given); }};
}

}  // namespace sandcast::cli
