// Runs the command through sandbox-exec, with the proxy on the machine's loopback.
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "model/seatbelt.hpp"
#include "net/proxy.hpp"
#include "net/sockets.hpp"
#include "sandbox/environment.hpp"
#include "sandbox/process_group.hpp"
#include "sandbox/sandbox.hpp"
#include "sandbox/streams.hpp"

namespace sandcast::sandbox {
namespace {

constexpr const char* sandbox_exec = "/usr/bin/sandbox-exec";

void check_job(const Job& job) {
  if (job.ephemeral) throw InputError("--ephemeral", "works on Linux only", "Run it in a copy of the project.");
  if (job.limits.processes != 0 || job.limits.memory_bytes != 0) {
    throw InputError("", "macOS cannot limit one command's processes or memory", "Leave those limits out.");
  }
  if (::access(sandbox_exec, X_OK) != 0) {
    throw InputError(sandbox_exec, "is missing", "It comes with macOS; without it there is no sandbox.");
  }
}

}  // namespace

Outcome run(const Enforced& enforced, const Job& job) {
  check_job(job);
  fill_closed_streams();
  write_stand_in_copies(enforced);
  net::Proxy proxy({enforced.network, job.routes, job.observer});
  UniqueFd listener = net::listen_on_loopback(0);
  if (!listener) throw SystemError("open a port for the proxy", errno);
  const int port = net::port_of(listener.get());
  proxy.serve(std::move(listener));

  const std::string profile = seatbelt::profile(seatbelt::with_links_followed(enforced, real_disk()), port);
  Outcome outcome;
  if (!run_in_process_group({sandbox_exec, "-p", profile}, command_environment(enforced, job.environment, port), job,
                            outcome) &&
      !outcome.interrupted) {
    throw InputError("", "sandbox-exec could not set up the sandbox" + (outcome.err.empty() ? "" : ": " + outcome.err),
                     "Run outside any other sandbox, as Seatbelt does not nest, and in a folder that exists.");
  }

  return outcome;
}

}  // namespace sandcast::sandbox
