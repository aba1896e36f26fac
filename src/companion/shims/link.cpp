#include "companion/shims/link.hpp"

#include <fcntl.h>

#include <fmt/format.h>
#include <algorithm>
#include <thread>

#include "base/files.hpp"
#include "base/path.hpp"
#include "broker/broker.hpp"
#include "broker/packets.hpp"
#include "companion/sessions.hpp"
#include "companion/shims/shims.hpp"
#include "net/sockets.hpp"

namespace sandcast::companion {
namespace {

// Whether some client has the companion in the project around this folder.
bool is_expected_here(const CompanionPlaces& places) {
  Site here{.workspace = current_directory()};
  here.repository = find_repository(real_disk(), here.workspace);
  const std::string start = path::basename(places.folder_of(here, real_disk(), ""));
  const Strings names = real_disk().list(places.root);
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return name.starts_with(start) && real_disk().exists(CompanionPlaces::rules_in(path::join(places.root, name)));
  });
}

}  // namespace

void say(const std::string& line) {
  write_all(STDERR_FILENO, line + "\n");
}

Link::Link() : places(path::parent(path::parent(own_program()))), id(value_of(environment, ticket_variable)) {
  ticket_ = Tickets(places).find(id);
  if (ticket_) return;
  id = value_of(environment, codex_call_variable);
  ticket_ = Tickets(places).find(id);
}

UniqueFd Link::ring_and_connect() const {
  using namespace std::chrono_literals;
  UniqueFd socket = net::connect_to_loopback(call_port);
  const UniqueFd doorbell = socket ? UniqueFd() : open_doorbell(ticket_->folder);
  for (int waited = 0; doorbell && !socket && waited < 10'000; ++waited) {
    if (waited % 2000 == 0) write_all(doorbell.get(), own_network() + "\n");
    std::this_thread::sleep_for(500us);
    socket = net::connect_to_loopback(call_port);
  }
  return socket;
}

std::unique_ptr<net::FdStream> Link::connect() {
  UniqueFd socket = ticket_ ? net::connect_to_path(ticket_->socket) : UniqueFd();
  is_by_socket_ = static_cast<bool>(socket);
  if (ticket_ && !socket && can_tell_calls()) socket = ring_and_connect();
  if (socket) return std::make_unique<net::FdStream>(std::move(socket));
  if (ticket_) {
    say("sandcast: the companion cannot be reached, so this runs with no login. The next call starts it again.");
  } else if (is_expected_here(places)) {
    say("sandcast: the companion's hook did not run for this call, so it has no login. The user can see why with: "
        "sandcast audit");
  }
  return nullptr;
}

Strings Link::ask(const std::string& kind, const Strings& words, std::unique_ptr<net::FdStream>& stream) {
  stream = connect();
  if (!stream) return {};
  Strings request{kind, id};
  request.insert(request.end(), words.begin(), words.end());
  stream->write(broker::section(request));
  return broker::read_section(*stream);
}

std::optional<std::string> Link::have_done(Service service, const Strings& words) {
  const ServiceTraits& traits = traits_of(service);
  std::unique_ptr<net::FdStream> stream;
  const Strings answer = ask(std::string(traits.name), words, stream);
  if (!answer.empty() && answer[0] == broker::answer::served) return answer.size() == 2 ? answer[1] : "";
  say(answer.size() == 2 ? answer[1] : fmt::format("sandcast: the companion is not there to {}.", traits.purpose));
  return std::nullopt;
}

int run_entering() {
  std::unique_ptr<net::FdStream> stream;
  Link().ask("enter", {}, stream);
  return 0;
}

}  // namespace sandcast::companion
