// Messages, with descriptors, between the supervisor and the first process or the warden. Nothing here allocates.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/unique_fd.hpp"

namespace sandcast::sandbox {

struct Message {
  enum class Kind : std::uint8_t {
    // Reports.
    root,         // with a handle on the sandbox's view of the files
    mount_table,  // with its mountinfo
    mount_namespace,
    proxy_port,     // with the listening socket
    notifications,  // with the mediator's end of the filter
    failed,         // `number` is the Stage
    mount_failed,   // `number` is the step
    exec_failed,
    stopped,  // `number` is the wait status
    exited,   // the same
    // Orders.
    signal,
    resume,  // continues the job, and is reported back
    socket,  // `number` is the family; the answer has a TCP socket of the sandbox's network
    // To and from the warden.
    follow,  // `number` is a thread; is sent back when done
    frozen,
    placeholder_changed,
  };
  Kind kind = Kind::exited;
  int number = 0;
  int error = 0;
};

// Both ends close on exec.
std::array<UniqueFd, 2> make_channel();

bool send_message(int channel, Message message, int fd = -1);
// Nothing once the other end has closed.
std::optional<Message> receive_message(int channel, UniqueFd& fd);

}  // namespace sandcast::sandbox
