#include "companion/server.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <thread>

#include "base/files.hpp"
#include "base/secrets.hpp"
#include "companion/git_settings.hpp"
#include "companion/guarded_files.hpp"
#include "companion/install.hpp"
#include "companion/journal.hpp"
#include "companion/signing.hpp"
#include "companion/worktrees.hpp"
#include "net/sockets.hpp"

namespace sandcast::companion {
namespace {

// git may be silent for long while it packs.
constexpr std::chrono::minutes longest_silence{30};

Strings writable_places(const Enforced& enforced, const Site& site) {
  Strings places{CompanionPlaces(site).root, site.project(), "/tmp", "/var/folders"};
  for (const auto& entry : enforced.files.writable) places.push_back(entry.value);
  if (site.repository) {
    for (auto& root : worktrees_of(real_disk(), *site.repository)) places.push_back(std::move(root));
  }
  return places;
}

Strings forge_targets(const Strings& ids) {
  Strings targets;
  for (const auto& id : ids) {
    if (const auto rule = Rule::with_id(id); rule && rule->kind() == RuleKind::forge) targets.push_back(rule->target());
  }
  return targets;
}

}  // namespace

Server::Server(ServerSettings settings)
    : settings_(std::move(settings)),
      outside_(settings_.site, writable_places(settings_.enforced(), settings_.site), settings_.folder) {
  write_gh_settings();
}

// JSON is YAML too.
void Server::write_gh_settings() const {
  Strings hosts;
  // Only those of this project: `gh auth status` fails on any other.
  std::string named = real_disk().read(CompanionPlaces::rules_in(settings_.folder)).value_or("");
  const GitConfig config = settings_.site.git_config(real_disk());
  for (const auto& setting : config.settings) named += setting.key.starts_with("remote.") ? setting.value : "";
  for (const auto& host : outside_.user.github_hosts()) {
    if (text::contains(named, host))
      hosts.push_back(
          fmt::format(R"({}: {{"git_protocol": "{}"}})", string_literal(host), outside_.user.gh_protocol(host)));
  }
  for (const bool by_socket : {true, false}) {
    Node settings = outside_.user.gh_settings();
    settings.items.push_back({Node::Kind::string, "version", "1"});
    if (by_socket) settings.items.push_back({Node::Kind::string, "http_unix_socket", settings_.socket});
    const std::string folder = gh_folder_in(settings_.folder, by_socket);
    make_directories(folder, 0700);
    write_hastily(folder + "/config.yml", as_json(settings) + "\n");
    write_hastily(folder + "/hosts.yml", "{" + text::join(hosts, ", ") + "}\n");
  }
}

void Server::offer_tls() {
#ifdef __linux__
  const std::lock_guard lock(mutex_);
  if (tls_) return;
  tls_ = std::make_shared<net::TlsFront>();
  write_hastily(authority_in(settings_.folder), tls_->authority());
#endif
}

broker::Gate Server::gate_for(const std::optional<Ticket>& ticket, RuleKind kind) {
  broker::Gate gate;
  const Ticket known = ticket.value_or(Ticket());
  gate.tell = [folder = settings_.journal_folder, known, kind](const broker::Ruling& ruling) {
    add_to_journal(folder, {now(), known.command, known.digest, std::string(name_of(kind)), ruling.target,
                            std::string(name_of(ruling.outcome)), mask_secrets(ruling.operation),
                            broker::fix_for(ruling, name_of(kind))});
  };
  const auto rules = read_companion_rules(settings_.folder, real_disk());
  if (!ticket || !rules) return gate;
  gate.granted = forge_targets(rules->portable_ids());
  for (const auto& opened : ticket->opened) {
    const auto end = std::min(opened.find('\n'), opened.size());
    for (const auto& target : forge_targets({opened.substr(0, end)}))
      (end == opened.size() ? gate.opened : gate.confirmed).push_back(target + opened.substr(end));
  }

  // Any apply may have changed the hosts, and each rewrites its ledger.
  const std::string stamp = stamp_of(settings_.site.state_dir() + "/ledgers");
  const std::lock_guard lock(mutex_);
  if (rules_stamp_ != stamp) {
    rules_stamp_ = stamp;
    const NetworkRules network = settings_.enforced().network;
    open_hosts_.clear();
    for (const auto& host : network.allowed) {
      if (network.host(host.value, 443).allowed) open_hosts_.push_back(host.value);
    }
  }
  gate.open_hosts = open_hosts_;
  return gate;
}

// The service's name, the ticket, and its own words.
Strings Server::serve_service(const Strings& request, const std::optional<Ticket>& ticket) {
  const auto rules = read_companion_rules(settings_.folder, real_disk());
  const auto service = service_named(request[0]);
  if (!ticket || !rules || !service || !companion_with(*rules, {}).serves(*service) || request.size() < 3)
    return {broker::answer::unserved};
  const broker::Gate gate = gate_for(ticket, RuleKind::companion);
  const ServiceRequest asked{{request.begin() + 2, request.end()}, *ticket, gate, outside_.user, settings_};
  switch (*service) {
    case Service::git_config:
      write_git_settings(request[2], changes_in({request.begin() + 3, request.end()}), settings_.site, gate,
                         outside_.user, settings_.folder);
      break;
    case Service::worktrees: serve_worktrees(asked); break;
    case Service::guarded_files: serve_guarded_files(asked); break;
    case Service::signing: return {broker::answer::served, signature_for(asked)};
    default: return {broker::answer::unserved};
  }
  return {broker::answer::served};
}

void Server::serve(UniqueFd client, const Identify& identify) {
  net::limit_silence(client.get(), longest_silence);
  const int on = 1;
  ::setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  net::FdStream stream(std::move(client));
  broker::Reception reception{[&](const std::string& shown) { return gate_for(identify(shown)); }};
  reception.serve_other = [&](const Strings& request) { return serve_service(request, identify(request[1])); };
#ifdef __linux__
  reception.start_tls = [&](const std::string& host) {
    offer_tls();
    return tls_->accept(stream.fd(), host);
  };
#endif
  broker::serve(stream, reception, outside_);
  // Closing with input unread would reset the connection, and the client might lose the last answer.
  stream.finish();
  net::limit_silence(stream.fd(), std::chrono::seconds(2));
  while (stream.wait_for_more()) stream.drop(stream.waiting().size());
}

void Server::welcome(UniqueFd client, Identify identify) {
  if (!client) return;
  if (connections_ >= max_connections) {
    write_all(client.get(),
              net::plain_answer("503 Service Unavailable", "the broker serves at most 256 connections at once"));
    return;
  }
  ++connections_;
  std::thread([self = shared_from_this(), client = std::move(client), identify = std::move(identify)]() mutable {
    net::ignore_broken_pipes();
    try {
      self->serve(std::move(client), identify);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it costs this connection alone
    }
    --self->connections_;
  }).detach();
}

}  // namespace sandcast::companion
