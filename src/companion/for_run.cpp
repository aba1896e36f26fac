#include "companion/for_run.hpp"

#include <cerrno>
#include <csignal>

#include "base/error.hpp"
#include "companion/install.hpp"
#include "companion/opening.hpp"
#include "net/sockets.hpp"
#include "targets/target.hpp"

namespace sandcast::companion {

BrokerForRun::BrokerForRun(const Policy& policy, Enforced& enforced, sandbox::Job& job,
                           const std::function<bool(const std::string&)>& confirms)
    : tickets_(CompanionPlaces(job.site)) {
  const Site& site = job.site;
  const CompanionPlaces places(site);
  install(site);
  const std::string journal_folder = places.folder_of(site, real_disk(), targets::own_sandbox().name());
  make_directories(journal_folder, 0700);
  // Among the tickets, so that it is swept with them if this process is killed.
  make_directories(places.root + "/calls", 0700);
  tickets_.sweep();
  const std::string folder = folder_.emplace(places.root + "/calls").path();
  write_hastily(CompanionPlaces::rules_in(folder), format_companion_rules(companion_rules_for_run(policy)));

  const std::string command = text::shell_join(job.argv);
  const Inference inference = infer_call(command, job.cwd, site);
  Ticket ticket = ticket_for(command, inference.secrets, journal_folder, site);
  open_verbs(ticket, inference, policy, tickets_);
  if (!ticket.awaiting.empty() && confirms("Use your login to " + describe_awaited(ticket) + "?"))
    ticket.opened.insert(ticket.opened.end(), ticket.awaiting.begin(), ticket.awaiting.end());
  ticket.folder = folder;
  ticket.socket = CompanionPlaces::socket_in(folder);
  if (!net::fits_socket_address(ticket.socket))
    ticket.socket = CompanionPlaces::socket_in(short_folder_.emplace("/tmp").path());
  listener_ = net::listen_on_path(ticket.socket);
  if (!listener_) throw SystemError("listen at " + ticket.socket, errno);
  tickets_.put(id_, ticket);

  const auto server = std::make_shared<Server>(
      ServerSettings{site, folder, ticket.socket, journal_folder, [enforced] { return enforced; }});
  enforced.network.sockets.push_back({ticket.socket, built_in, true});
  job.environment["PATH"] = places.shims() + ":" + value_of(job.environment, "PATH");
  job.environment[ticket_variable] = id_;

  // Signals are for the thread that passes them on to the command.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread([this, server, ticket] {
    const auto identify = [ticket, id = id_](const std::string& shown) {
      return shown == id ? std::optional(ticket) : std::nullopt;
    };
    for (UniqueFd client; (client = net::accept_from(listener_.get())) && !is_ending_;)
      server->welcome(std::move(client), identify);
  });
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  socket_ = ticket.socket;
}

BrokerForRun::~BrokerForRun() {
  is_ending_ = true;
  net::connect_to_path(socket_) ? thread_.join() : thread_.detach();
  tickets_.remove(id_);
}

}  // namespace sandcast::companion
