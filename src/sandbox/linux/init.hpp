// The sandbox's first process. It builds the sandbox around itself, starts the command, and then only reaps and
// obeys the supervisor. When it ends, the kernel ends everything else in its PID namespace.
//
// It is forked from a process that may have threads, so all that it needs is prepared here and it never allocates.
#pragma once

#include <sys/types.h>

#include <csignal>

#include "sandbox/environment.hpp"
#include "sandbox/linux/channel.hpp"
#include "sandbox/linux/filter.hpp"
#include "sandbox/linux/mounts.hpp"
#include "sandbox/streams.hpp"
#include "sandbox/terminal.hpp"

namespace sandcast::sandbox {

// On the sandbox's own loopback. Above the range of automatic ports, and the default of no server.
inline constexpr int proxy_port = 61080;

enum class Stage : std::uint8_t { identity, streams, network, folder, privileges, fork, limits, filter };

struct Launch {
  const Job& job;
  const Streams& streams;
  Terminal& terminal;
  MountScript& mounts;
  Filter filter;
  ExecList argv;
  ExecList environment;
  sigset_t signal_mask;  // the command's
};

struct Init {
  pid_t pid = -1;
  UniqueFd reports;
  UniqueFd orders;
};

// An InputError with the remedy if the kernel refuses the namespaces.
Init start_init(Launch& launch);

// The InputError for a `failed` or `mount_failed` report.
[[noreturn]] void report_failure(const Launch& launch, const Message& failure);

}  // namespace sandcast::sandbox
