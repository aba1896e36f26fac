#include "report/audit.hpp"

#include <memory>

#include "analysis/projects.hpp"
#include "audit/setup.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"

namespace sandcast::cli {
namespace {

struct AuditArguments {
  SharedOptions shared;
  std::string scenario;
  std::string fail_on;
  bool full = false;
};

struct Audited {
  std::string report;
  bool fails = false;
};

Audited audit_one(analysis::Options options, const AuditArguments& arguments, const Strings& of_each_project = {}) {
  options.with_file_tools = true;
  const analysis::ProjectAnalysis analysed(options);
  const audit::Audit audit = audit::run_audit(audit::inputs_from(analysed), analysed.disk());
  std::optional<audit::Assessment> assessment;
  if (!arguments.scenario.empty()) assessment = audit::assess(audit, arguments.scenario);
  const auto level = audit::severity_named(arguments.fail_on);
  return {arguments.shared.json ? report::audit_json(audit, assessment, of_each_project)
                                : report::audit_text(audit, assessment, arguments.full, output_style()),
          (assessment && !assessment->met()) || (level && audit.has_finding_from(*level))};
}

int audit_setup(const AuditArguments& arguments) {
  const analysis::Options options = arguments.shared.resolve();
  Strings reports;
  bool fails = false;
  for (const auto& project :
       options.all_projects ? analysis::each_project(options) : std::vector<analysis::Options>()) {
    Audited audited = audit_one(project, arguments);
    fails = fails || audited.fails;
    reports.push_back(std::move(audited.report));
  }
  // The JSON of all projects together keeps its keys, beside that of each.
  if (reports.empty() || arguments.shared.json) {
    Audited whole = audit_one(options, arguments, reports);
    fails = fails || whole.fails;
    reports = {std::move(whole.report)};
  }
  print(text::join(reports, "\n\n"));
  return fails ? exit_check_failed : exit_done;
}

}  // namespace

Command audit_command() {
  const auto arguments = std::make_shared<AuditArguments>();
  std::vector<Option> options{
      {"--scenario", &arguments->scenario, "NAME", "Exit 1 unless the isolation is enough for this work",
       audit::scenario_names()},
      {"--fail-on", &arguments->fail_on, "LEVEL", "Exit 1 on a finding this severe", {"high", "medium", "low"}},
      {"--full", &arguments->full, "", "Show all evidence, and the fixes of low findings"},
      {"--target", &arguments->shared.target, "NAME", "One agent; by default all in use", audit::audited_targets()}};
  return {.name = "audit",
          .summary = "Review how your agents are really set up",
          .description =
              "Reads the configs of Claude Code, Codex, Gemini CLI and srt, the project's dev container and Compose "
              "files, and the history if there is one. Answers eight questions about isolation, and lists findings, "
              "worst first, with evidence and a fix. Secrets are named and never shown.",
          .options = arguments->shared.after(
              std::move(options), {"--project", "--all-projects", "--home", "--history", "--since", "--platform",
                                   "--registry", "--threads", "--json"}),
          .examples = {"sandcast audit", "sandcast audit --scenario unattended   # is this enough to leave it running?",
                       "sandcast audit --json --fail-on high"},
          .run = [arguments] { return audit_setup(*arguments); }};
}

}  // namespace sandcast::cli
