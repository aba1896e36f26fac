#include <thread>

#include "broker/git_server.hpp"
#include "broker/packets.hpp"

namespace sandcast::broker {
namespace {

ProcessRequest ssh_for(const Remote& remote, std::string_view service, const std::string& protocol, const User& user) {
  // As git does, which leaves "/~name" for the server's shell to expand.
  const std::string path = remote.path.substr(remote.path.starts_with("/~") ? 1 : 0);
  ProcessRequest request = user.ssh(remote, std::string(service) + " '" + path + "'");
  request.environment["GIT_PROTOCOL"] = protocol == "version=2" && service == fetch_service ? protocol : "";
  return request;
}

class SshServer : public GitServer {
 public:
  explicit SshServer(const ProcessRequest& request)
      : ssh_(request), stream_(std::move(ssh_.output), std::move(ssh_.input)) {
    if (!stream_.wait_for_more()) throw NotOpen("ssh failed: " + std::string(text::trim(ssh_.errors())));
    greeting_ = read_raw_section(stream_, max_list_bytes);
  }

  void exchange(const std::string& start, net::Stream* rest, net::Stream& client) override {
    stream_.write(start);
    if (rest != nullptr) return carry(*rest, client);
    stream_.finish();
    net::copy(stream_, client);
  }

  void serve_fetch(net::Stream& client) override { carry(client, client); }

 private:
  // Both ways at once, since a server reports progress while it reads.
  void carry(net::Stream& from, net::Stream& client) {
    std::thread sender([&] {
      try {
        net::copy(from, stream_);
        stream_.finish();
      } catch (const net::StreamError&) {
        ssh_.kill();
      }
    });
    try {
      net::copy(stream_, client);
    } catch (const net::StreamError&) {
      ssh_.kill();
    }
    client.finish();
    sender.join();
  }

  RunningProcess ssh_;
  net::FdStream stream_;
};

}  // namespace

std::unique_ptr<GitServer> open_ssh(const Remote& remote, std::string_view service, const std::string& protocol,
                                    Outside& outside) {
  return std::make_unique<SshServer>(ssh_for(remote, service, protocol, outside.user));
}

}  // namespace sandcast::broker
