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
#include "companion/for_run.hpp"
#include "net/observation.hpp"
#include "sandbox/streams.hpp"

namespace sandcast::cli {
namespace {

// No argument can hold a NUL. An empty value is mostly an unset variable, and `--keep ""` must not write for real.
const std::string not_given(1, '\0');

struct RunArguments {
  SharedOptions shared;
  std::string policy = not_given;
  bool offline = false;
  bool ephemeral = false;
  std::string keep = not_given;
  std::string log = not_given;
  std::string max_processes = not_given;
  std::string max_memory = not_given;
  std::string max_cpu = not_given;
  Strings argv;
};

// Absolute; empty when not given.
std::string path_option(const char* option, const std::string& given, const analysis::Options& options) {
  if (given.empty()) throw InputError(option, "is empty", "Give a path, or leave the option out.");
  return given == not_given ? "" : path::join(options.cwd, given);
}

// 0 when not given. Each letter of `units` stands for a further factor of 1024.
std::uint64_t parse_limit(const char* option, const std::string& given, std::string_view units, const char* remedy) {
  if (given == not_given) return 0;
  const auto digits = std::min(given.find_first_not_of("0123456789"), given.size());
  const std::string suffix = text::lower(given.substr(digits));
  const bool has_unit =
      !suffix.empty() && units.find(suffix[0]) != npos && text::is_one_of(suffix.substr(1), {"", "b", "ib"});
  const auto count = text::to_integer(given.substr(0, digits)).value_or(0);
  if (count < 1 || count > 100'000'000 || !(units.empty() ? suffix.empty() : has_unit)) {
    throw InputError(option, "cannot read '" + given + "'", remedy);
  }
  return static_cast<std::uint64_t>(count) << (has_unit ? 10 * (units.find(suffix[0]) + 1) : 0);
}

sandbox::Job job_for(const RunArguments& arguments, const analysis::Options& options,
                     const analysis::RunPolicy& run_policy) {
  const Site& site = run_policy.site;
  const bool ephemeral = arguments.ephemeral || arguments.keep != not_given;
  if (ephemeral && real_disk().resolve(site.workspace) == "/tmp") {
    throw InputError("--ephemeral", "gives the command an empty /tmp, so /tmp cannot be the project",
                     "Start in a folder below it.");
  }
  return {.argv = arguments.argv,
          .cwd = options.cwd,
          .environment = options.environment,
          .site = site,
          .routes = net::routes_from(options.environment),
          .limits = {parse_limit("--max-processes", arguments.max_processes, "", "Give a number, such as 500."),
                     parse_limit("--max-memory", arguments.max_memory, "kmg", "Give a size, such as 512M or 4G."),
                     parse_limit("--max-cpu", arguments.max_cpu, "", "Give a number of seconds, such as 600.")},
          .port_is_taken = [](int port) { print_aside(report::run_port_taken(port)); },
          .guards_were_off = [&site](const auto& exposures) { print_aside(report::run_exposures(site, exposures)); },
          .ephemeral = ephemeral,
          .keep_dir = path_option("--keep", arguments.keep, options)};
}

bool names_a_stream(const std::string& file) {
  return text::is_one_of(file, {"/dev/stdout", "/dev/stderr"}) || file.starts_with("/dev/fd/") ||
         file.starts_with("/proc/self/fd/");
}

// Emptied first, so that an earlier run's log never passes for this one's. That run could have left a link there.
UniqueFd open_log(const std::string& file) {
  if (file.empty()) return {};
  const int how = names_a_stream(file) ? O_APPEND : O_CREAT | O_TRUNC | O_NOFOLLOW;
  UniqueFd log(::open(file.c_str(), O_WRONLY | O_CLOEXEC | how, 0666));
  if (log) return log;
  throw InputError("--log", errno == ELOOP ? file + " is a symlink" : SystemError("write " + file, errno).what(),
                   "Give a plain file in a folder that exists.");
}

// The command's own status matters more than our account of it.
void explain_failure(const analysis::RunPolicy& run_policy, const analysis::Options& options, const Strings& argv,
                     const sandbox::Outcome& outcome, const std::vector<net::Observation>& connections) {
  if (outcome.status == 0 || outcome.start_error != 0 || outcome.signal == SIGPIPE || outcome.signal == SIGHUP ||
      !outcome.replaced_guard.empty()) {
    return;
  }
  // One that was ended may have been retrying a refused connection; what it had yet to do is beside the point.
  const bool was_ended = outcome.status == 128 + SIGINT || outcome.status == 128 + SIGTERM;
  std::vector<DeniedNeed> observed;
  for (const auto& connection : connections) {
    if (const auto denied = connection.denial()) observed.push_back(*denied);
  }
  try {
    const auto obstacles = analysis::obstacles_of(run_policy, options, was_ended ? Strings() : argv, observed);
    print_aside(report::run_denials(run_policy, outcome, obstacles, connections));
  } catch (const InputError& error) {
    print_error(error.what());
  }
}

// The command can edit sandcast.toml, and an acceptance by an older sandcast has no copy that would keep its guards.
void keep_accepted_copy(const policy::Acceptance& copy) {
  if (copy.path.empty()) return;
  make_directories(path::parent(copy.path));
  write_atomically(copy.path, copy.content, 0600);
}

int run(const RunArguments& arguments) {
  if (arguments.argv.empty()) throw InputError("", "no command to run", "Give one: sandcast run -- npm test");
  analysis::Options options = arguments.shared.resolve();
  options.policy_file = path_option("--policy", arguments.policy, options);
  const std::string log_file = path_option("--log", arguments.log, options);
  sandbox::fill_closed_streams();
  const UniqueFd log = open_log(log_file);
  const auto run_policy = analysis::run_policy_for(
      options, arguments.offline, log_file.starts_with("/dev/") || names_a_stream(log_file) ? "" : log_file);
  keep_accepted_copy(run_policy.accepted_copy);
  sandbox::Job job = job_for(arguments, options, run_policy);

  const auto connections = std::make_shared<net::ConnectionLog>();
  job.observer = [connections](const net::Observation& observation) { connections->record(observation); };
  print_aside(report::run_notices(run_policy));

  Enforced enforced = run_policy.enforced;
  std::optional<companion::BrokerForRun> broker;
  if (enforced.companion.is_on) {
    broker.emplace(run_policy.in_force.fitted, enforced, job,
                   [](const std::string& question) { return is_interactive() && confirm(question); });
  }
  sandbox::Outcome outcome = sandbox::run(enforced, job);
  broker.reset();
  if (!outcome.replaced_guard.empty()) outcome.status = exit_run_failed;
  explain_failure(run_policy, options, job.argv, outcome, connections->entries());
  print_aside(report::run_ending(run_policy, job, outcome));
  if (log && !write_all(log.get(), report::run_json(run_policy, outcome, connections->entries())))
    throw SystemError("write " + log_file, errno);
  if (outcome.interrupted && outcome.replaced_guard.empty()) std::raise(SIGINT);
  return outcome.status;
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
          "rule, and the smallest fix.\n\n"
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
                   "The home that `~` stands for in the policy; $HOME stays guarded too"}},
      .examples = {"sandcast run -- npm test", "sandcast run --offline -- make  # build with no network",
                   "sandcast run --ephemeral -- ./install.sh  # see what it would change"},
      .run = [given] { return run(*given); },
      .error_status = exit_run_failed};
}

}  // namespace sandcast::cli
