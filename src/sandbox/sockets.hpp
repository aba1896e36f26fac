// Blocking stream sockets on this machine, which close on exec. A failure gives an empty descriptor, with errno set.
#pragma once

#include <string>

#include "base/text.hpp"
#include "base/unique_fd.hpp"

namespace sandcast::sandbox {

// On 127.0.0.1; port 0 picks a free one. Does not allocate.
UniqueFd listen_on_loopback(int port);
// Only for use inside a network namespace of our own.
UniqueFd listen_on_all_ipv6(int port);
UniqueFd listen_on_path(const std::string& path);
int port_of(int socket);

UniqueFd connect_to_loopback(int port);
UniqueFd connect_to_path(const std::string& path);

// Whether a Unix socket's address has room for this path.
bool fits_socket_address(const std::string& path);

// A name's addresses, as text, from the system's resolver.
Strings resolve_name(const std::string& host);

}  // namespace sandcast::sandbox
