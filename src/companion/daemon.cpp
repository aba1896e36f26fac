#include "companion/daemon.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/error.hpp"
#include "companion/install.hpp"
#include "companion/server.hpp"
#include "companion/sessions.hpp"
#include "net/sockets.hpp"

namespace sandcast::companion {
namespace {

constexpr int check_every_ms = 500;
constexpr Millis longest_idle = millis_per_day / 6;
constexpr std::size_t max_calls_entered = 256;

// A listener of ours inside one call's network. Whatever comes through it is that call's.
struct Door {
  std::string network;
  RunningCall call;
  UniqueFd listener;
};

class Daemon {
 public:
  Daemon(const Site& site, const targets::Target& target)
      : places_(site),
        folder_(places_.folder_of(site, real_disk(), target.name())),
        has_ticket_for_each_call_(target.traits().agent == Agent::codex),
        tickets_(places_),
        server_(std::make_shared<Server>(ServerSettings{site, folder_, CompanionPlaces::socket_in(folder_), folder_,
                                                        [site, &target] { return target.read(site, real_disk()); }})) {
    const std::string socket = CompanionPlaces::socket_in(folder_);
    ::unlink(socket.c_str());
    socket_ = net::listen_on_path(socket);
    ::mkfifo(doorbell_in(folder_).c_str(), 0600);
    // Last, since a hook takes this for the sign that all is ready. As a writer too, so that it never reads as ended.
    doorbell_.reset(::open(doorbell_in(folder_).c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (!doorbell_) throw SystemError("open " + doorbell_in(folder_), errno);
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { ::unlink(CompanionPlaces::socket_in(folder_).c_str()); }

  void run() {
    tickets_.sweep();
    for (Millis next_check = 0;;) {
      std::vector<pollfd> events{{doorbell_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
      for (const Door& door : doors_) events.push_back({door.listener.get(), POLLIN, 0});
      ::poll(events.data(), events.size(), check_every_ms);
      for (std::size_t at = 0; at < doors_.size(); ++at) {
        if (events[at + 2].revents != 0)
          server_->welcome(net::accept_from(doors_[at].listener.get()), as_known(doors_[at].call.ticket));
      }
      if (events[1].revents != 0) welcome_on_socket();
      if (events[0].revents != 0) answer_doorbell();
      if (now() < next_check) continue;
      next_check = now() + check_every_ms;
      std::erase_if(doors_, [](const Door& door) { return !door.call.keeper.is_running(); });
      if (is_done()) return;
    }
  }

 private:
  bool is_done() const {
    if (!real_disk().exists(CompanionPlaces::rules_in(folder_))) return true;
    if (server_->is_busy()) return false;
    // The next hook starts the newer program.
    return agents_in(folder_, now() - longest_idle).empty() ||
           (doors_.empty() && stamp_of(places_.program()) != program_);
  }

  // Where the kernel tells which call is speaking, no ticket that it shows can open anything.
  Server::Identify as_known(const std::string& own) const {
    return
        [tickets = tickets_, folder = folder_, own, needs_own = has_ticket_for_each_call_](const std::string& shown) {
          const bool goes_by_shown = !can_tell_calls() || (own.empty() && !needs_own);
          auto ticket = tickets.find(goes_by_shown ? shown : own);
          if (ticket && goes_by_shown && can_tell_calls()) ticket->opened.clear();
          return ticket && ticket->folder == folder ? ticket : std::nullopt;
        };
  }

  void welcome_on_socket() {
    UniqueFd client = net::accept_from(socket_.get());
    const auto call = call_of_peer(client.get(), agents_in(folder_));
    if (call || !can_tell_calls()) server_->welcome(std::move(client), as_known(call ? call->ticket : ""));
  }

  // A command that names another call's network only opens a door that it cannot reach.
  void answer_doorbell() {
    std::array<char, 512> rung{};
    const auto size = std::max<ssize_t>(::read(doorbell_.get(), rung.data(), rung.size()), 0);
    for (const auto& network : text::words({rung.data(), static_cast<std::size_t>(size)})) {
      const auto is_its = [&](const Door& door) { return door.network == network; };
      if (doors_.size() >= max_calls_entered || std::any_of(doors_.begin(), doors_.end(), is_its)) continue;
      auto call = call_in_network(network, agents_in(folder_));
      UniqueFd listener = call ? socket_in(call->network, AF_INET) : UniqueFd();
      if (!listener) continue;
      try {
        server_->offer_tls();
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): gh's shim says so, and git needs none
      }
      if (net::listen_there(listener.get(), call_port))
        doors_.push_back({network, std::move(*call), std::move(listener)});
    }
  }

  CompanionPlaces places_;
  std::string folder_;
  bool has_ticket_for_each_call_;
  std::string program_ = stamp_of(places_.program());
  Tickets tickets_;
  std::shared_ptr<Server> server_;
  UniqueFd socket_;
  UniqueFd doorbell_;
  std::vector<Door> doors_;
};

}  // namespace

void serve_project(const Site& site, const targets::Target& target) {
  // The client waits for a hook until its pipes are closed.
  for (int fd = 3; fd < 1024; ++fd) ::close(fd);
  std::signal(SIGPIPE, SIG_IGN);
  const std::string folder = CompanionPlaces(site).folder_of(site, real_disk(), target.name());
  if (const UniqueFd lock = take_lock(folder)) {
    ::unlink(authority_in(folder).c_str());
    Daemon(site, target).run();
  }
}

bool ensure_running(const Site& site, const targets::Target& target, const std::string& folder) {
  using namespace std::chrono_literals;
  // One that is just ending still holds the lock, so another is started until one listens.
  for (int waited = 0; !open_doorbell(folder); ++waited) {
    if (waited == 2500) return false;
    if (waited % 250 == 0)
      start_detached({{CompanionPlaces(site).program(), daemon_option, std::string(target.name()), site.workspace},
                      "/",
                      site.environment});
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace sandcast::companion
