// Answers the command's connect() and listen() calls, which is how one Unix socket or one loopback port is granted.
//
// A connect() is never allowed to go on once checked, since another thread could swap its address or its socket in
// between. The mediator copies both, and makes the call itself; for a path it connects to the very file it checked.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "base/unique_fd.hpp"
#include "net/proxy.hpp"

namespace sandcast::sandbox {

class SocketMediator {
 public:
  struct Parts {
    UniqueFd notifications;
    UniqueFd root;    // the sandbox's view of the files
    Strings sockets;  // the granted paths, resolved
    std::shared_ptr<net::Proxy> proxy;
    std::function<void(int port)> port_is_taken;
    // A non-blocking TCP socket of that family in the sandbox's network. Called from any thread, also after the end.
    std::function<UniqueFd(int)> socket_inside;
    // These are called by take_call(), while the caller waits.
    std::function<void(pid_t thread)> before_socket_call;
    std::function<void()> before_debugger_attaches;
  };
  explicit SocketMediator(Parts parts);

  int fd() const;
  // Call when fd() is readable. Each call is answered on a thread of its own, as a connect() may block.
  void take_call();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace sandcast::sandbox
