// Fetches, pushes and large files of one command.
#pragma once

#include "broker/gate.hpp"
#include "broker/outside.hpp"

namespace sandcast::broker {

// A remote on a host that some rule is about.
struct KnownRemote {
  // Nothing for an address that the broker leaves to the sandbox's own network.
  static std::optional<KnownRemote> find(const std::string& url, const Gate& gate, Outside& outside);

  // Whether it may be read as anyone could, with no login, and its address for that.
  bool may_read_as_anyone(const Gate& gate) const;
  Remote for_anyone() const;

  Remote remote;
  std::string repository;
};

// Speaks git's own protocol with `client`, refusals included. A push comes with its proof; see ancestry.hpp.
void serve_git(net::Stream& client, const KnownRemote& known, const std::string& service, const std::string& protocol,
               const Gate& gate, Outside& outside);

struct LargeFile {
  bool is_upload = false;
  std::string id;
  std::uint64_t size = 0;
};
// Answers "send" and reads the content, or "receive" and writes it, or "done". Throws a Refusal or a StreamError.
void serve_large_file(net::Stream& client, const KnownRemote& known, const LargeFile& file, const Gate& gate,
                      Outside& outside);

}  // namespace sandcast::broker
