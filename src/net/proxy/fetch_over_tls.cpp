// Some clients, such as axios, send a proxy "GET https://…" and leave TLS to it.
#include <fcntl.h>

#include <atomic>
#include <thread>

#include "net/exchange.hpp"
#include "net/proxy/connection.hpp"

namespace sandcast::net {
namespace {

// Each takes a thread.
constexpr int max_fetches = 256;
std::atomic<int> fetches = 0;

// What the proxy has read already, then the rest of the socket.
class ResumedStream : public Stream {
 public:
  ResumedStream(std::string start, UniqueFd socket) : start_(std::move(start)), socket_(std::move(socket)) {}
  void write(std::string_view bytes) override { socket_.write(bytes); }
  void finish() override { socket_.finish(); }

 private:
  std::size_t receive(char* into, std::size_t most) override {
    const std::size_t count = start_.take_some(into, most);
    return count > 0 ? count : socket_.take_some(into, most);
  }

  TextStream start_;
  FdStream socket_;
};

struct Fetch {
  HttpsRequest request;
  Routes routes;
  Observer observer;
  Entry rule;
};

void carry(Fetch fetch, Stream& client) {
  Exchange exchange(client, true);
  try {
    exchange.read_head();
    exchange.stream_body_into(fetch.request);
    HttpsClient(fetch.routes).send(fetch.request, [&](const HttpsResponse& response) {
      fetch.observer(of_connection(fetch.request.server, Observation::Result::allowed, &fetch.rule));
      return exchange.begin_answer(response);
    });
    exchange.end_answer();
  } catch (const std::exception& error) {
    if (exchange.has_answered()) return;
    fetch.observer(of_connection(fetch.request.server, Observation::Result::unreachable, nullptr, error.what()));
    client.write(plain_answer("502 Bad Gateway", error.what()));
  }
}

}  // namespace

void fetch_over_tls(Connection& connection) {
  if (fetches >= max_fetches)
    return connection.refuse("503 Service Unavailable", "too many https:// requests at once; use CONNECT");
  const ProxySettings& settings = connection.settings;
  const ProxyRequest& asked = connection.request;
  Fetch fetch{{asked.method, asked.to, asked.path, asked.headers},
              settings.routes,
              settings.observer,
              connection.rule != nullptr ? *connection.rule : Entry()};
  std::erase_if(fetch.request.headers, [](const auto& header) {
    return text::is_one_of(text::lower(header.first), {"content-length", "transfer-encoding", "expect"});
  });
  if (!connection.upstream) {
    // IPv4 is the likelier to have a route, and libcurl is given one address.
    const auto is_v4 = [](const Endpoint& address) { return !text::contains(address.host, ":"); };
    std::stable_partition(connection.addresses.begin(), connection.addresses.end(), is_v4);
    fetch.request.address = settings.dial_at(connection.addresses.front());
    fetch.routes.https_upstream.clear();
  }
  UniqueFd socket(connection.client.release());
  ::fcntl(socket.get(), F_SETFL, 0);
  limit_silence(socket.get(), settings.idle_time);
  connection.close();
  std::thread([fetch = std::move(fetch), start = std::move(connection.from_client),
               socket = std::move(socket)]() mutable {
    ++fetches;
    ignore_broken_pipes();
    ResumedStream client(std::move(start), std::move(socket));
    try {
      carry(std::move(fetch), client);
    } catch (const StreamError&) {  // NOLINT(bugprone-empty-catch): the client has gone
    }
    --fetches;
  }).detach();
}

}  // namespace sandcast::net
