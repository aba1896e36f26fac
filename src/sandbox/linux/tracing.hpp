// What the warden does with ptrace. Unlike SIGSTOP, that shows to no parent and leaves job control alone, and all of
// it ends with the tracing process. Only needs_following() allocates.
#pragma once

#include <sys/types.h>

#include "base/unique_fd.hpp"

namespace sandcast::sandbox {

// Holds every thread in the sandbox still, but for those that a debugger inside has taken.
void freeze_sandbox(const UniqueFd& mount_namespace, pid_t init);

// A signal that comes before the mediator has taken a call fails it with EINTR although nothing was done, whereas
// callers take an interrupted connect() to go on by itself. Only a tracer can have the call made again.
// This says whether the thread handles signals that come in the course of its work, and has no tracer yet.
bool needs_following(pid_t thread);
// Traces all threads of that process, until it starts another program.
void follow_process(pid_t thread);
// Passes on the signals of the followed threads. Call on SIGCHLD.
void serve_followed();

}  // namespace sandcast::sandbox
