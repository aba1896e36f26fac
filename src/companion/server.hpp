// Serves the connections of one project's commands, each on a thread of its own: for the companion, and for `run`.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "broker/broker.hpp"
#include "companion/service_request.hpp"
#include "companion/tickets.hpp"
#include "model/enforced.hpp"
#include "net/tls_front.hpp"

namespace sandcast::companion {

// Where gh finds its settings, for one way to the broker.
inline std::string gh_folder_in(const std::string& folder, bool by_socket) {
  return folder + (by_socket ? "/gh-socket" : "/gh-proxy");
}
inline std::string authority_in(const std::string& folder) {
  return folder + "/authority.pem";
}

// Its threads share it, and may outlive whoever made it.
class Server : public std::enable_shared_from_this<Server> {
 public:
  static constexpr int max_connections = 256;
  // The ticket that counts for a request that shows this one.
  using Identify = std::function<std::optional<Ticket>(const std::string& shown)>;

  explicit Server(ServerSettings settings);

  void welcome(UniqueFd client, Identify identify);
  // Lets gh reach the broker as a proxy, where it may not open a Unix socket.
  void offer_tls();
  bool is_busy() const { return connections_ > 0; }

 private:
  void serve(UniqueFd client, const Identify& identify);
  Strings serve_service(const Strings& request, const std::optional<Ticket>& ticket);
  // Its decisions are journalled under that kind of rule.
  broker::Gate gate_for(const std::optional<Ticket>& ticket, RuleKind kind = RuleKind::forge);
  void write_gh_settings() const;

  ServerSettings settings_;
  broker::Outside outside_;
  std::mutex mutex_;
  std::optional<std::string> rules_stamp_;
  Strings open_hosts_;
  std::shared_ptr<net::TlsFront> tls_;
  std::atomic<int> connections_ = 0;
};

}  // namespace sandcast::companion
