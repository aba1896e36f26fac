#include "report/explain.hpp"

#include <memory>

#include "analysis/forecast.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"

namespace sandcast::cli {
namespace {

struct ExplainArguments {
  SharedOptions shared;
  std::string query;
};

int explain(const ExplainArguments& arguments) {
  const analysis::ProjectAnalysis& analysed = analysis_until_exit(arguments.shared.resolve());
  // A guard can be explained without any history.
  if (arguments.query.empty() && (arguments.shared.json || analysed.seeds().empty())) analysed.require_history();
  const auto rules = analysis::explain(analysed, arguments.query);
  if (rules.empty()) {
    const auto causes =
        arguments.shared.json ? analysis::Groups() : analysis::causes_matching(analysed, arguments.query);
    if (causes.empty())
      throw InputError("", "no rule or review item matches '" + arguments.query + "'",
                       "`sandcast explain` lists them; `sandcast inspect -- 'COMMAND'` judges a command.");
    print(report::explain_causes(analysed, causes, output_style()));
  } else if (arguments.shared.json) {
    print(report::explain_json(analysed, rules));
  } else if (arguments.query.empty()) {
    print(report::explain_overview(analysed, rules, analysis::gaps_of(analysed), output_style()));
  } else {
    print(report::explain_details(analysed, rules, output_style()));
  }
  return exit_done;
}

}  // namespace

Command explain_command() {
  const auto arguments = std::make_shared<ExplainArguments>();
  return {.name = "explain",
          .summary = "Say why each rule is there, and what waits for review",
          .description =
              "Lists the grants, the review items and the guards that calls ran into. Given a rule's id, a path or a "
              "host, shows its calls and dates, the knowledge behind it, its risk, and what breaks without it.",
          .options = arguments->shared.after(
              {companion_option(arguments->shared),
               {"query", &arguments->query, "ID-OR-TARGET", "A rule's id, or part of one, a path or a host"}}),
          .examples = {"sandcast explain", "sandcast explain host:pypi.org",
                       "sandcast explain ~/.ssh   # a guard, and what it costs"},
          .run = [arguments] { return explain(*arguments); }};
}

}  // namespace sandcast::cli
