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
#include "companion/mounting.hpp"
#include "companion/ports.hpp"
#include "companion/server.hpp"
#include "companion/sessions.hpp"
#include "companion/worktrees.hpp"
#include "net/sockets.hpp"

namespace sandcast::companion {
namespace {

constexpr int check_every_ms = 500;
constexpr Millis longest_idle = millis_per_day / 6;
constexpr std::size_t max_calls_entered = 256;

struct EnteredCall {
  RunningCall call;
  UniqueFd listener;  // in the call's own network, if it has one. Whatever comes through it is that call's.
};

ServerSettings settings_for(const Site& site, const targets::Target& target, const std::string& folder) {
  const auto enforced = [site, &target] { return target.read(site, real_disk()); };
  const auto guard_calls = [enforced, folder] {
    const FileRules rules = rules_for_worktrees(enforced());
    bool is_whole = true;
    for (const auto& call : mount_spaces(agents_in(folder))) is_whole = mount_worktree_rules(call, rules) && is_whole;
    return is_whole;
  };
  return {site,       folder,   CompanionPlaces::socket_in(folder),
          folder,     enforced, target.traits().agent == Agent::claude,
          guard_calls};
}

class Daemon {
 public:
  Daemon(const Site& site, const targets::Target& target)
      : places_(site),
        folder_(places_.folder_of(site, real_disk(), target.name())),
        has_ticket_for_each_call_(target.traits().agent == Agent::codex),
        tickets_(places_),
        settings_(settings_for(site, target, folder_)),
        server_(std::make_shared<Server>(settings_)) {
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
      for (const auto& entered : calls_) events.push_back({entered.listener.get(), POLLIN, 0});
      for (const int listener : ports_.listeners()) events.push_back({listener, POLLIN, 0});
      const bool carries_ports = !rules_.published.empty() || !rules_.connect.empty();
      const Millis until = carries_ports ? std::min(next_check, ports_.next_refresh()) : next_check;
      ::poll(events.data(), events.size(), static_cast<int>(std::clamp<Millis>(until - now(), 0, check_every_ms)));
      for (std::size_t at = 2; at < events.size(); ++at) {
        if (events[at].revents == 0) continue;
        if (at - 2 < calls_.size()) {
          server_->welcome(net::accept_from(events[at].fd), as_known(calls_[at - 2].call.ticket));
        } else {
          ports_.accept_on(events[at].fd);
        }
      }
      if (events[1].revents != 0) welcome_on_socket();
      if (events[0].revents != 0) answer_doorbell();
      if (carries_ports && now() >= ports_.next_refresh()) ports_.refresh(rules_);
      if (now() < next_check) continue;
      next_check = now() + check_every_ms;
      std::erase_if(calls_, [](const EnteredCall& entered) { return !entered.call.keeper.is_running(); });
      read_rules();
      if (is_done()) return;
    }
  }

 private:
  bool is_done() const {
    if (!real_disk().exists(CompanionPlaces::rules_in(folder_))) return true;
    if (server_->is_busy()) return false;
    // The next hook starts the newer program.
    return agents_in(folder_, now() - longest_idle).empty() ||
           (calls_.empty() && stamp_of(places_.program()) != program_);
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
    auto call = call_of_peer(client.get(), agents_in(folder_));
    if (!call && can_tell_calls()) return;
    const std::string ticket = call ? call->ticket : "";
    if (call) enter(std::move(*call));
    server_->welcome(std::move(client), as_known(ticket));
  }

  // A command that names another call's network only opens a door that it cannot reach.
  void answer_doorbell() {
    std::array<char, 512> rung{};
    const auto size = std::max<ssize_t>(::read(doorbell_.get(), rung.data(), rung.size()), 0);
    for (const auto& network : text::words({rung.data(), static_cast<std::size_t>(size)})) {
      auto call = call_in_network(network, agents_in(folder_));
      try {
        if (call) server_->offer_tls();
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): gh's shim says so, and git needs none
      }
      if (call) enter(std::move(*call));
    }
  }

  void read_rules() {
    rules_ = companion_with(read_companion_rules(folder_, real_disk()).value_or(Policy()), {});
    ports_.refresh(rules_);
  }

  // All is set up before the call gets its first answer.
  void enter(RunningCall call) {
    const auto is_it = [&](const EnteredCall& entered) {
      return entered.call.keeper == call.keeper && entered.call.network_number == call.network_number;
    };
    if (calls_.size() >= max_calls_entered || std::any_of(calls_.begin(), calls_.end(), is_it)) return;
    if (call.network) ports_.add(call, tickets_.find(call.ticket).value_or(Ticket()).binds);
    read_rules();
    UniqueFd listener = call.network ? socket_in(call.network, AF_INET) : UniqueFd();
    try {
      add_mounts(call);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): no git folder is opened then
    }
    if (!net::listen_there(listener.get(), call_port)) listener.reset();
    calls_.push_back({std::move(call), std::move(listener)});
  }

  void add_mounts(const RunningCall& call) const {
    const bool guards_worktrees = has_worktrees_to_guard(rules_, settings_.site);
    if (!guards_worktrees && rules_.published.empty()) return;
    const FileRules rules = guards_worktrees ? rules_for_worktrees(settings_.enforced()) : FileRules();
    for (const auto& space : mount_spaces(agents_in(folder_), call.keeper.pid)) {
      if (!rules_.published.empty()) quieten_placeholders(space, real_disk().resolve(settings_.site.project()));
      if (!rules.read_only.empty()) mount_worktree_rules(space, rules);
    }
  }

  CompanionPlaces places_;
  std::string folder_;
  bool has_ticket_for_each_call_;
  std::string program_ = stamp_of(places_.program());
  Tickets tickets_;
  ServerSettings settings_;
  std::shared_ptr<Server> server_;
  Companion rules_;
  Ports ports_;
  UniqueFd socket_;
  UniqueFd doorbell_;
  std::vector<EnteredCall> calls_;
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
