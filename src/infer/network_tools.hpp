// SSH, as git and the copying tools share it.
#pragma once

#include <string_view>

#include "infer/run.hpp"

namespace sandcast::infer {

// Whether this is `[user@]host:path` or an ssh:// URL, and not a local path.
bool is_ssh_address(std::string_view text);
// The HostName of the first block that lists `alias` by name.
std::string real_ssh_host(const Run& run, std::string_view alias);

// The host behind any alias in ~/.ssh/config, and the user's keys.
void add_ssh_connection(Run& run, const Value& address, bool upload, int port = 0);

}  // namespace sandcast::infer
