// The server's side of TLS, for a client that can be pointed at us only as an HTTPS proxy. The authority and its key
// are made for this object and are never stored, and only a program that is handed the certificate trusts them.
#pragma once

#include <memory>
#include <string>

#include "net/stream.hpp"

namespace sandcast::net {

// Linux only. Safe to share between threads.
class TlsFront {
 public:
  // Loads the system's OpenSSL.
  TlsFront();
  ~TlsFront();

  // In PEM.
  const std::string& authority() const;
  // Answers the handshake as `host`, on a socket that must outlive the result.
  std::unique_ptr<Stream> accept(int socket, const std::string& host) const;

 private:
  struct Keys;
  std::unique_ptr<Keys> keys_;
};

}  // namespace sandcast::net
