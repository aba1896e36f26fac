#include "verify/http.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/text.hpp"

namespace sandcast::verify {
namespace {

constexpr int silence_ms = 15'000;
constexpr std::size_t max_message_bytes = std::size_t{16} << 20U;

bool receive_more(const UniqueFd& socket, std::string& received) {
  pollfd waiting{socket.get(), POLLIN, 0};
  if (received.size() > max_message_bytes || ::poll(&waiting, 1, silence_ms) <= 0) return false;
  std::array<char, 65536> buffer;
  const auto got = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
  if (got > 0) received.append(buffer.data(), static_cast<std::size_t>(got));
  return got > 0;
}

std::size_t content_length(std::string_view head) {
  for (const auto line : text::lines(head)) {
    constexpr std::string_view name = "content-length:";
    if (text::lower(line).starts_with(name))
      return static_cast<std::size_t>(text::to_integer(text::trim(line.substr(name.size()))).value_or(0));
  }
  return 0;
}

}  // namespace

bool send_all(const UniqueFd& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto sent = ::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::string receive_until(const UniqueFd& socket, std::string_view end) {
  std::string received;
  while (!text::contains(received, end) && receive_more(socket, received)) {
  }
  return received;
}

HttpServer::HttpServer(std::vector<UniqueFd> listeners, Handler handler)
    : listeners_(std::move(listeners)), handler_(std::move(handler)), thread_([this] { serve(); }) {}

HttpServer::~HttpServer() {
  stopping_ = true;
  thread_.join();
}

void HttpServer::serve() {
  // A client may connect long before it speaks, so connections wait here beside the listeners.
  std::vector<UniqueFd> clients;
  while (!stopping_) {
    std::vector<pollfd> waiting;
    for (const auto* sockets : {&listeners_, &clients}) {
      for (const auto& socket : *sockets) waiting.push_back({socket.get(), POLLIN, 0});
    }
    if (::poll(waiting.data(), static_cast<nfds_t>(waiting.size()), 20) <= 0) continue;
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      if (waiting[i].revents == 0) continue;
      if (i < listeners_.size()) {
        clients.emplace_back(::accept(waiting[i].fd, nullptr, nullptr));
      } else {
        answer(std::exchange(clients[i - listeners_.size()], UniqueFd()));
      }
    }
    std::erase_if(clients, [](const UniqueFd& client) { return !client; });
  }
}

void HttpServer::answer(const UniqueFd& client) {
  constexpr std::string_view blank_line = "\r\n\r\n";
  std::string request = receive_until(client, blank_line);
  const auto head_size = request.find(blank_line);
  if (head_size == std::string::npos) return;
  const std::size_t body_start = head_size + blank_line.size();
  const std::size_t length = content_length(std::string_view(request).substr(0, head_size));
  while (request.size() - body_start < length && receive_more(client, request)) {
  }
  const std::string_view whole = request;
  const Answer reply = handler_(whole.substr(0, whole.find('\r')), whole.substr(body_start));
  send_all(client,
           fmt::format("HTTP/1.1 200 OK\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
                       reply.content_type, reply.body.size(), reply.body));
}

}  // namespace sandcast::verify
