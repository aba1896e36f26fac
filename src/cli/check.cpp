#include "report/check.hpp"

#include <memory>

#include "audit/check/project_files.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"

namespace sandcast::cli {
namespace {

struct CheckArguments {
  SharedOptions shared;
  std::string against;
  std::string format;
  bool fail_on_added = false;
  bool staged = false;
};

int check_project(const CheckArguments& arguments) {
  using Kind = audit::Version::Kind;
  if (arguments.fail_on_added && arguments.against.empty()) {
    throw InputError("--fail-on-added", "has nothing to compare with", "Give --against REF too.");
  }
  const analysis::Options options = arguments.shared.resolve();
  const Site site = analysis::local_site(options);
  if (!site.on_disk) throw InputError("--project", options.project + " is not a folder", "Give the project's root.");
  const audit::ProjectFiles files(site, options.environment, {arguments.staged ? Kind::staged : Kind::working});
  std::optional<audit::ProjectFiles> earlier;
  if (!arguments.against.empty())
    earlier.emplace(site, options.environment, audit::Version{Kind::commit, arguments.against});

  const audit::Check check =
      audit::run_check({.files = &files,
                        .earlier = earlier ? &*earlier : nullptr,
                        .ref = arguments.against,
                        .fail_on_added = arguments.fail_on_added,
                        .target = options.target,
                        .platforms = options.platform ? std::vector{*options.platform}
                                                      : std::vector{Platform::linux_os, Platform::macos},
                        .registries = options.registries,
                        .rendering = options.rendering});
  const std::string format = arguments.format.empty() && arguments.shared.json ? "json" : arguments.format;
  print(format == "json"       ? report::check_json(check)
        : format == "markdown" ? report::check_markdown(check)
        : format == "sarif"    ? report::check_sarif(check, SANDCAST_VERSION)
                               : report::check_text(check, output_style()));
  return check.passed() ? exit_done : exit_check_failed;
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<CheckArguments>();
  SharedOptions& shared = arguments->shared;
  std::vector<Option> options{
      {"--against", &arguments->against, "REF", "Also show the access added since this git ref"},
      {"--fail-on-added", &arguments->fail_on_added, "", "With --against, fail if any access was added"},
      {"--staged", &arguments->staged, "", "Check what is staged, as a pre-commit hook should"},
      {"--format", &arguments->format, "NAME", "By default text", {"text", "json", "markdown", "sarif"}},
      {"--target", &shared.target, "NAME", "One enforcer; by default each with a config", audit::checked_targets()},
      {"--platform", &shared.platform, "NAME", "One platform; by default both", {"linux", "macos"}}};
  return {.name = "check",
          .summary = "Hold the committed configs to sandcast.toml, in CI or before a commit",
          .description =
              "Fails when a guard is missing, a config grants more than sandcast.toml, a command listed there as "
              "expected to work would break, or one expected to be blocked would pass. Judges Linux and macOS from "
              "either.\n"
              "Reads only the project's shared files, so the answer is the same on every machine. With no committed "
              "agent config it checks the policy as it would be rendered; with nothing to check it exits 2.",
          .options = shared.after(std::move(options), {"--project", "--home", "--registry", "--strict", "--json"}),
          .examples = {"sandcast check", "sandcast check --against origin/main --format markdown",
                       "sandcast check --format sarif > sandcast.sarif"},
          .run = [arguments] { return check_project(*arguments); }};
}

}  // namespace sandcast::cli
