#include "report/verify.hpp"

#include <memory>

#include "base/path.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "verify/versions.hpp"

namespace sandcast::cli {
namespace {

struct VerifyArguments {
  SharedOptions shared;
  verify::VerifyOptions request;
  bool all = false;
};

int run_verify(const VerifyArguments& arguments) {
  const analysis::ProjectAnalysis analysed(arguments.shared.resolve());
  verify::VerifyOptions request = arguments.request;
  if (!request.program.empty()) request.program = path::join(analysed.options().cwd, request.program);
  const auto verification = verify::verify(analysed, request);
  print(arguments.shared.json ? report::verify_json(verification)
                              : report::verify_text(verification, arguments.all, output_style()));
  if (verification.passed() && !verification.program.empty()) {
    const Site here = analysis::local_site(analysed.options());
    const targets::Target& client = targets::target_named(verification.enforcer);
    if (client.traits().agent) verify::note_verified(client, verify::version_of(verification.program, here), here);
  }
  return verification.passed() ? exit_done : exit_check_failed;
}

}  // namespace

Command verify_command() {
  const auto arguments = std::make_shared<VerifyArguments>();
  verify::VerifyOptions& request = arguments->request;
  return {
      .name = "verify",
      .summary = "Run probes in a real sandbox and compare them with the forecast",
      .description =
          "Tests the applied config, or the proposal if there is none, with a harmless probe for each grant and "
          "guard. They run in a scratch replica of your home and project, with dummy secrets and no internet. "
          "A disagreement or an open guard exits 1.",
      .options = arguments->shared.after({
          companion_option(arguments->shared),
          {"--with", &request.enforcer, "ENFORCER", "Where the probes run; by default sandcast's own sandbox",
           verify::enforcer_names()},
          {"--enforcer-path", &request.program, "FILE", "That enforcer's program, if it is not the one on PATH"},
          {"--proposal", &request.proposal, "", "Test the proposal even if a config is applied; --accept implies it"},
          {"--all", &arguments->all, "", "Show every probe, not one line for each kind of guard"},
      }),
      .examples = {"sandcast verify", "sandcast verify --with claude   # drives the real client; no login, no tokens"},
      .run = [arguments] { return run_verify(*arguments); }};
}

}  // namespace sandcast::cli
