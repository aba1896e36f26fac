#include "report/run.hpp"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "sandbox/npm_settings.hpp"
#include "sandbox/refusals.hpp"

namespace sandcast::cli {
namespace {

struct RunArguments {
  SharedOptions shared;
  std::string policy;
  bool offline = false;
  bool ephemeral = false;
  std::string keep;
  std::string log;
  std::string max_processes;
  std::string max_memory;
  std::string max_cpu;
  Strings argv;
};

// 0 when not given. Each letter of `units` stands for a further factor of 1024.
std::uint64_t parse_limit(const char* option, std::string_view given, std::string_view units, const char* remedy) {
  if (given.empty()) return 0;
  const auto unit = units.find(text::lower(given).back());
  const bool has_unit = unit != std::string_view::npos;
  const auto count = text::to_integer(given.substr(0, given.size() - (has_unit ? 1 : 0))).value_or(0);
  if (count < 1 || count > 100'000'000 || has_unit == units.empty()) {
    throw InputError(option, "cannot read '" + std::string(given) + "'", remedy);
  }
  return static_cast<std::uint64_t>(count) << (has_unit ? 10 * (unit + 1) : 0);
}

sandbox::Request request_for(const RunArguments& arguments, const analysis::Options& options, const Site& site) {
  return {.argv = arguments.argv,
          .cwd = options.cwd,
          .environment = options.environment,
          .state_dir = site.state_dir(),
          .routes = sandbox::routes_from(options.environment),
          .limits = {parse_limit("--max-processes", arguments.max_processes, "", "Give a number, such as 500."),
                     parse_limit("--max-memory", arguments.max_memory, "kmg", "Give a size, such as 512M or 4G."),
                     parse_limit("--max-cpu", arguments.max_cpu, "", "Give a number of seconds, such as 600.")},
          .ephemeral = arguments.ephemeral || !arguments.keep.empty(),
          .keep_dir = arguments.keep.empty() ? "" : path::join(options.cwd, arguments.keep)};
}

// Opened before the command runs, which could otherwise leave a link under that name.
UniqueFd open_log(const std::string& name) {
  if (name.empty()) return {};
  UniqueFd log(::open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!log)
    throw InputError("--log", SystemError("write " + name, errno).what(), "Give a plain file in a folder that exists.");
  return log;
}

// The command's own status matters more than our account of it.
void explain_failure(const analysis::Confinement& confinement, const analysis::Options& options, const Strings& argv,
                     const sandbox::Outcome& outcome) {
  try {
    const auto obstacles =
        analysis::obstacles_of(confinement, options, argv, sandbox::refused_needs(outcome.connections));
    print_aside(report::run_denials(confinement, outcome, obstacles));
  } catch (const InputError& error) {
    print_error(error.what());
  }
}

int run(const RunArguments& arguments) {
  if (arguments.argv.empty()) throw InputError("", "no command to run", "Give one: sandcast run -- npm test");
  analysis::Options options = arguments.shared.resolve();
  if (!arguments.policy.empty()) options.policy_file = path::join(options.cwd, arguments.policy);
  const auto confinement = analysis::confinement_for(options, arguments.offline);
  sandbox::Request request = request_for(arguments, options, confinement.site);
  sandbox::pass_npm_settings(confinement.enforced, confinement.site.home, request);
  const UniqueFd log = open_log(arguments.log);
  print_aside(report::run_notices(confinement));

  const sandbox::Outcome outcome = sandbox::run(confinement.enforced, request);
  const bool was_ended = outcome.signal == SIGINT || outcome.signal == SIGTERM || outcome.signal == SIGPIPE ||
                         outcome.signal == SIGHUP || !outcome.replaced_guard.empty();
  if (outcome.status != 0 && outcome.start_error == 0 && !was_ended)
    explain_failure(confinement, options, request.argv, outcome);
  print_aside(report::run_ending(confinement, request, outcome));
  // A pipe cannot be truncated, and need not be.
  if (log && ((::ftruncate(log.get(), 0) != 0 && errno != EINVAL) ||
              !write_all(log.get(), report::run_json(confinement, outcome)))) {
    throw SystemError("write " + arguments.log, errno);
  }
  return outcome.replaced_guard.empty() ? outcome.status : exit_run_failed;
}

}  // namespace

Command run_command() {
  const auto given = std::make_shared<RunArguments>();
  return {
      .name = "run",
      .summary = "Run a command under the policy in sandcast's own sandbox",
      .description =
          "Enforces --policy, else the project's accepted sandcast.toml, else the defaults: the project and /tmp "
          "writable, no network. All guards hold in each case. After a failure it names what was denied, by which "
          "rule, "
          "and the smallest fix.\n\n"
          "The exit status is the command's, or 125 when the sandbox could not be set up or had to stop it.",
      .options = {{"argv", &given->argv, "COMMAND", "The program and its arguments"},
                  {"--policy", &given->policy, "FILE", "A policy in the form of sandcast.toml"},
                  {"--offline", &given->offline, "", "Drop all hosts"},
                  {"--ephemeral", &given->ephemeral, "", "Throw away all writes, and list them (Linux)"},
                  {"--keep", &given->keep, "DIR", "As --ephemeral, and save new and changed files in this new folder"},
                  {"--log", &given->log, "FILE", "Write each decision on a connection, and each change, as JSON"},
                  {"--max-processes", &given->max_processes, "N", "Limit processes and threads (Linux, not as root)"},
                  {"--max-memory", &given->max_memory, "SIZE", "Limit each process's memory, as in 4G (Linux)"},
                  {"--max-cpu", &given->max_cpu, "SECONDS", "Limit each process's CPU time"},
                  {"--project", &given->shared.project, "DIR", "The project; by default the repository you are in"},
                  {"--home", &given->shared.home, "DIR",
                   "The home that `~` stands for in the policy; by default $HOME"}},
      .examples = {"sandcast run -- npm test", "sandcast run --offline -- make  # build with no network",
                   "sandcast run --ephemeral -- ./install.sh  # see what it would change"},
      .run = [given] { return run(*given); },
      .error_status = exit_run_failed};
}

}  // namespace sandcast::cli
