// A repository's git service on its forge, over HTTPS or SSH.
#pragma once

#include <memory>
#include <string>

#include "broker/outside.hpp"

namespace sandcast::broker {

inline constexpr std::string_view fetch_service = "git-upload-pack";
inline constexpr std::string_view push_service = "git-receive-pack";
// The longest list of refs, or of wanted commits.
inline constexpr std::size_t max_list_bytes = std::size_t{32} << 20U;

// The forge wants a login, or says that there is no such repository.
struct NotOpen : net::StreamError {
  using net::StreamError::StreamError;
};

class GitServer {
 public:
  virtual ~GitServer() = default;

  // Its refs or, in version 2 of the protocol, its capabilities: packets up to a flush.
  const std::string& greeting() const { return greeting_; }
  bool speaks_version_2() const { return greeting_.substr(4).starts_with("version 2"); }

  // Sends `start`, then all of `rest` if there is any, and writes the whole answer to `client`.
  virtual void exchange(const std::string& start, net::Stream* rest, net::Stream& client) = 0;
  // Carries a whole fetch.
  virtual void serve_fetch(net::Stream& client) = 0;

 protected:
  std::string greeting_;
};

std::unique_ptr<GitServer> open_https(const Remote& remote, std::string_view service, bool with_login,
                                      Outside& outside);
// `protocol` is git's own GIT_PROTOCOL.
std::unique_ptr<GitServer> open_ssh(const Remote& remote, std::string_view service, const std::string& protocol,
                                    Outside& outside);

}  // namespace sandcast::broker
