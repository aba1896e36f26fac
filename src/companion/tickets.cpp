#include "companion/tickets.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fcntl.h>
#include <random>

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/rows.hpp"
#include "base/secrets.hpp"
#include "base/sha256.hpp"

namespace sandcast::companion {
namespace {

constexpr std::string_view ticket_kind = "ticket";
constexpr Millis minute = 60'000;
// A person may take long over a prompt.
constexpr Millis ticket_lifetime = 120 * minute;
constexpr Millis confirmation_lifetime = 15 * minute;
constexpr std::size_t max_command_shown = 2000;

std::string confirmation_id(const std::string& folder, const std::string& digest) {
  return fmt::format("confirmed\n{}\n{}", folder, digest);
}

}  // namespace

Ticket ticket_for(const std::string& command, const Strings& secrets, const std::string& folder, const Site& site) {
  std::string shown = mask_secrets(mask_values(command.substr(0, 8 * max_command_shown), secrets));
  if (shown.size() > max_command_shown)
    shown.replace(max_command_shown, npos, fmt::format("… ({} bytes in all)", command.size()));
  return {folder,
          CompanionPlaces::socket_in(folder),
          real_disk().resolve(site.repository ? site.repository->common_dir : site.workspace),
          text::valid_utf8(shown),
          sha256(command),
          now() + ticket_lifetime};
}

Millis Ticket::made() const {
  return until - ticket_lifetime;
}

std::string new_ticket_id() {
  std::random_device source("/dev/urandom");
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

std::string Tickets::path_of(const std::string& id) const {
  return path::join(folder_, sha256(id));
}

void Tickets::put(const std::string& id, const Ticket& ticket) const {
  Rows rows{
      {ticket.folder, ticket.socket, ticket.repository, ticket.command, ticket.digest, std::to_string(ticket.until)}};
  for (const auto& rule : ticket.opened) rows.push_back({"opened", rule});
  for (const auto& rule : ticket.awaiting) rows.push_back({"awaiting", rule});
  for (const auto& port : ticket.binds) rows.push_back({"binds", port});
  make_directories(folder_, 0700);
  write_hastily(path_of(id), format_rows(ticket_kind, rows));
}

std::optional<Ticket> Tickets::find(const std::string& id) const {
  const auto content = real_disk().read(path_of(id));
  // A crash of the machine can leave one empty.
  const Rows rows = content && !content->empty() ? parse_rows(ticket_kind, *content, path_of(id)) : Rows();
  if (rows.empty() || rows[0].size() != 6) return std::nullopt;
  Ticket ticket{rows[0][0], rows[0][1], rows[0][2], rows[0][3], rows[0][4], text::to_integer(rows[0][5]).value_or(0)};
  for (const auto& row : rows) {
    if (row.size() == 2 && now() < ticket.until)
      (row[0] == "opened" ? ticket.opened : row[0] == "binds" ? ticket.binds : ticket.awaiting).push_back(row[1]);
  }
  return ticket;
}

void Tickets::remove(const std::string& id) const {
  ::unlink(path_of(id).c_str());
}

bool Tickets::claim(const std::string& id) const {
  make_directories(folder_, 0700);
  return static_cast<bool>(
      UniqueFd(::open(path_of("claim\n" + id).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
}

void Tickets::sweep() const {
  for (const auto& name : real_disk().list(folder_)) {
    const std::string path = path::join(folder_, name);
    struct stat facts {};
    if (::lstat(path.c_str(), &facts) == 0 && Millis{facts.st_mtime} * 1000 < now() - 2 * millis_per_day)
      remove_tree(path);
  }
}

void Tickets::confirm(const std::string& folder, const std::string& digest, const std::string& use) const {
  const std::string id = confirmation_id(folder, digest);
  Ticket confirmed = find(id).value_or(Ticket());
  confirmed.until = now() + confirmation_lifetime;
  text::add_once(confirmed.opened, use);
  put(id, confirmed);
}

Strings Tickets::take_opened(const std::string& id) const {
  const auto found = find(id);
  // Of two calls at once, only one can remove it.
  return found && ::unlink(path_of(id).c_str()) == 0 ? found->opened : Strings();
}

Strings Tickets::take_confirmed(const Ticket& ticket) const {
  return take_opened(confirmation_id(ticket.folder, ticket.digest));
}

void Tickets::await(const Ticket& ticket, const Strings& uses) const {
  put("not " + confirmation_id(ticket.folder, ticket.digest), {.until = now() + confirmation_lifetime, .opened = uses});
}

Strings Tickets::take_awaited(const Ticket& ticket) const {
  return take_opened("not " + confirmation_id(ticket.folder, ticket.digest));
}

void Tickets::put_start(const std::string& id, const std::string& script) const {
  make_directories(folder_, 0700);
  if (text::consists_of(id, "_-.:")) write_hastily(path::join(folder_, "start-" + id), script);
}

}  // namespace sandcast::companion
