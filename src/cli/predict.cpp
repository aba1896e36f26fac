#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "report/predict.hpp"

namespace sandcast::cli {
namespace {

struct PredictArguments {
  SharedOptions shared;
  bool calls = false;
  std::string html;
  std::string policy;
};

void save_page(const std::string& file, const std::string& page) {
  try {
    write_atomically(file, page, 0600);  // private, like the logs that it quotes
  } catch (const SystemError& error) {
    throw InputError("--html", error.what(), "Name a file in a folder that you can write, or - for standard output.");
  }
}

int predict(const PredictArguments& arguments) {
  if (arguments.html == "-" && arguments.shared.json) {
    throw InputError("--html -", "does not go with --json, which also prints", "Give --html a file.");
  }
  analysis::Options options = arguments.shared.resolve();
  if (!arguments.policy.empty()) options.policy_file = path::join(options.cwd, arguments.policy);
  const analysis::ProjectAnalysis& analysed = analysis_until_exit(options);
  try {
    analysed.require_history();
  } catch (const InputError& error) {
    if (analysed.seeds().empty() || arguments.shared.json || !arguments.html.empty()) throw;
    print_error(error.what());
    print("\n" + report::first_day_text(analysed, output_style()));
    return exit_bad_input;  // there is no forecast, which is what a script asks for
  }
  const analysis::Forecast forecast = analysis::forecast(analysed);
  if (arguments.html == "-") {
    print(report::predict_html(analysed, forecast));
    return exit_done;
  }
  if (!arguments.html.empty())
    save_page(path::join(options.cwd, arguments.html), report::predict_html(analysed, forecast));
  if (arguments.shared.json) {
    print(report::predict_json(analysed, forecast, arguments.calls ? report::Calls::listed : report::Calls::left_out));
  } else {
    print(report::predict_text(analysed, forecast, arguments.shared.to_repeat(), output_style()));
    if (arguments.calls) print(report::calls_text(analysed, forecast, output_style()));
  }
  if (!arguments.html.empty()) print_aside("Wrote " + report::printable(arguments.html) + "\n");
  return exit_done;
}

}  // namespace

Command predict_command() {
  const auto arguments = std::make_shared<PredictArguments>();
  return {.name = "predict",
          .summary = "Forecast what a sandbox breaks, today and under a learned policy (the default)",
          .description =
              "Reads the project's agent history, learns a policy from the oldest 80% of its commands, and judges the "
              "newest 20% both under today's config and under that policy. It changes nothing.",
          .options = arguments->shared.after({
              companion_option(arguments->shared),
              {"--calls", &arguments->calls, "", "List every call with its verdict today"},
              {"--html", &arguments->html, "FILE",
               "Also write the forecast as one self-contained page; - prints only the page"},
              {"--policy", &arguments->policy, "FILE", "Judge this sandcast.toml instead of learning a policy"},
          }),
          .examples = {"sandcast                              # the repository you are in",
                       "sandcast predict --since 30d --target codex",
                       "sandcast predict --accept recommended --html forecast.html"},
          .run = [arguments] { return predict(*arguments); }};
}

}  // namespace sandcast::cli
