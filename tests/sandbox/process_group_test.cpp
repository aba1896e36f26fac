// The supervisor of macOS, with `env` in the place of sandbox-exec.
#include "sandbox/process_group.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "base/files.hpp"
#include "base/process.hpp"
#include "support/servers.hpp"
#include "support/test.hpp"

namespace sandcast::sandbox {
namespace {

Outcome run_script(const std::string& script, Job job = {.capture = true}) {
  job.argv = {"sh", "-c", script};
  job.cwd = "/";
  Outcome outcome;
  REQUIRE(run_in_process_group({"/usr/bin/env"}, {{"PATH", "/usr/bin:/bin"}}, job, outcome));
  return outcome;
}

TEST_CASE("a wrapped command's output, status and timeout come back, and it inherits no descriptor") {
  const UniqueFd open(::fcntl(1, F_DUPFD, 4));
  const Outcome done = run_script("cat; pwd; echo err >&2; test -e /dev/fd/3 -o -e /dev/fd/" +
                                  std::to_string(open.get()) + " || exit 7");
  CHECK(done.status == 7);
  CHECK(done.out == "/\n");
  CHECK(done.err == "err\n");
  CHECK(run_script("kill -TERM $$").signal == SIGTERM);
  Outcome slow;
  run_in_process_group({"/usr/bin/env"}, {},
                       {.argv = {"/bin/sleep", "600"}, .cwd = "/", .capture = true, .timeout_ms = 50}, slow);
  CHECK(slow.timed_out);
}

TEST_CASE("a wrapper's failure does not pass for the command's") {
  Outcome outcome;
  CHECK(!run_in_process_group({"/bin/sh", "-c", "echo refused >&2; exit 71"}, {},
                              {.argv = {"true"}, .cwd = "/", .capture = true}, outcome));
  CHECK(outcome.err == "refused\n");
}

TEST_CASE("a signal is passed to the wrapped command, and its group ends with it") {
  const TempDir scratch;
  const std::string pipe = scratch.path() + "/pipe";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  const UniqueFd reader(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const std::string script =
      "exec >" + text::shell_quote(pipe) + "; echo up; trap 'exit 42' USR1; sleep 600 & kill -USR1 $PPID; wait";
  CHECK(run_script(script, {}).status == 42);
  // The pipe ends only when the sleeper has.
  CHECK(test::read_from(reader.get()) == "up\n");
}

TEST_CASE("supervise $COMMAND; skipped since it needs the terminal of e2e/test_run_terminal.py" * doctest::skip()) {
  const Environment environment = current_environment();
  const std::string command = value_of(environment, "COMMAND");
  Job job{.cwd = current_directory()};
  for (const auto word : text::split(command, '\n')) job.argv.emplace_back(word);
  std::signal(SIGINT, SIG_DFL);
  Outcome outcome;
  run_in_process_group({"/usr/bin/env"}, environment, job, outcome);
  if (outcome.interrupted) std::raise(SIGINT);
  std::_Exit(outcome.status);
}

}  // namespace
}  // namespace sandcast::sandbox
