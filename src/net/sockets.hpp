// Blocking stream sockets on this machine, which close on exec. A failure gives an empty descriptor, with errno set.
#pragma once

#include <chrono>
#include <string>

#include "base/text.hpp"
#include "base/unique_fd.hpp"

namespace sandcast::net {

// On 127.0.0.1; port 0 picks a free one. Does not allocate.
UniqueFd listen_on_loopback(int port);
// Only for use inside a network namespace of our own.
UniqueFd listen_on_all_ipv6(int port);
UniqueFd listen_on_path(const std::string& path);
int port_of(int socket);

// The next client of a listener.
UniqueFd accept_from(int listener);
// These take a socket that another network has given, and use that network's 127.0.0.1 or ::1. Neither blocks.
bool listen_there(int socket, int port);
bool start_connecting_there(int socket, int port);

UniqueFd connect_to_loopback(int port);
UniqueFd connect_to_path(const std::string& path);

// Whether a Unix socket's address has room for this path.
bool fits_socket_address(const std::string& path);

// A read or write that waits longer fails.
void limit_silence(int socket, std::chrono::milliseconds time);
// For the calling thread: a write to a closed connection fails, and does not end the process.
void ignore_broken_pipes();

// A name's addresses, as text, from the system's resolver.
Strings resolve_name(const std::string& host);

}  // namespace sandcast::net
