// Names resolve from a table, and whatever address the proxy settles on is recorded and replaced by a server on
// loopback, so nothing is ever sent to the private and metadata addresses below.
#include "net/proxy.hpp"

#include <csignal>
#include <future>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "net/egress.hpp"
#include "net/observation.hpp"
#include "net/proxy/request.hpp"
#include "support/servers.hpp"
#include "support/test.hpp"

namespace sandcast::net {
namespace {

using namespace std::string_literals;
using Result = Observation::Result;
using State = ProxyRequest::State;
using test::read_from;

const std::string established = "HTTP/1.1 200 Connection established\r\n\r\n";

Strings resolve_from_table(const std::string& host) {
  static const std::map<std::string, Strings> table{
      {"a.example", {"203.0.113.5"}},          {"upstream.example", {"10.9.9.9"}},
      {"mirror.example", {"10.1.2.3"}},        {"mixed.example", {"192.168.0.1", "203.0.113.6"}},
      {"loop.example", {"127.0.0.1"}},         {"link.example", {"fe80::1"}},
      {"mapped.example", {"::ffff:10.1.2.3"}}, {"meta.example", {"169.254.169.254"}}};
  if (classify_host(host) != HostClass::name) return {host};
  return table.contains(host) ? table.at(host) : Strings();
}

class Rig {
 public:
  explicit Rig(const Strings& hosts, const std::function<void(ProxySettings&)>& adjust = {},
               std::function<void(int)> serve = test::echo)
      : server_(std::move(serve)) {
    std::signal(SIGPIPE, SIG_IGN);
    ProxySettings settings{.rules = {.mode = NetworkRules::Mode::listed}, .resolve = resolve_from_table};
    for (const auto& host : hosts) settings.rules.allowed.push_back({host});
    settings.dial_at = [this](const Endpoint& address) {
      const std::lock_guard lock(mutex_);
      dialled_.push_back(to_string(address));
      return Endpoint{"127.0.0.1", server_.port()};
    };
    settings.observer = [this](const Observation& observation) { log_.record(observation); };
    if (adjust) adjust(settings);
    UniqueFd listener = listen_on_loopback(0);
    port_ = port_of(listener.get());
    proxy_.emplace(std::move(settings)).serve(std::move(listener));
  }

  UniqueFd send(std::string_view bytes) const {
    UniqueFd client = connect_to_loopback(port_);
    write_all(client.get(), bytes);
    return client;
  }
  std::string exchange(std::string_view bytes) const {
    const UniqueFd client = send(bytes);
    ::shutdown(client.get(), SHUT_WR);
    return read_from(client.get());
  }
  std::string tunnel(const std::string& to) const { return exchange("CONNECT " + to + " HTTP/1.1\r\n\r\nping"); }
  std::string dialled() {
    const std::lock_guard lock(mutex_);
    return text::join(dialled_, " ");
  }
  std::vector<Observation> log() { return log_.entries(); }

 private:
  ConnectionLog log_;
  test::Server server_;
  std::mutex mutex_;
  Strings dialled_;
  int port_ = 0;
  std::optional<Proxy> proxy_;
};

std::string socks_request(const std::string& name) {
  return "\5\1\0\5\1\0\3"s + static_cast<char>(name.size()) + name + "\x01\xBB";
}

TEST_CASE("a request names one valid host and port, or is refused") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"CONNECT A.Example.:443 HTTP/1.1\r\n\r\n", "a.example:443"},
      {"CONNECT [::1]:8080 HTTP/1.0\n\n", "[::1]:8080"},
      {"GET http://a.example HTTP/1.1\r\n\r\n", "a.example:80"},
      {"GET http://good.example@b.example:81/x HTTP/1.1\r\nHost: good.example\r\n\r\n", "b.example:81"},
      {socks_request("A.example"), "a.example:443"},
      {"\5\1\0\5\1\0\1\xCB\0\x71\5\0\x50"s, "203.0.113.5:80"},
      {"CONNECT a.example HTTP/1.1\r\n\r\n", ""},
      {"CONNECT a.example:70000 HTTP/1.1\r\n\r\n", ""},
      {"GET /x HTTP/1.1\r\nHost: a.example\r\n\r\n", ""},
      {"GET https://a.example/ HTTP/1.1\r\n\r\n", "a.example:443"},
      {"GET ftp://a.example/ HTTP/1.1\r\n\r\n", ""},
      {"PUT http://a.example/ HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", ""},
      {"GET http://a.example/ HTTP/1.1\r\nA: b\r\n folded\r\n\r\n", ""},
      {"GET http://a.example/ HTTP/1.1\r\nA: b\rHost: c\r\n\r\n", ""},
      {"PUT http://a.example/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", ""},
      {"PUT http://a.example/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", ""},
      {socks_request("b.example\0.a.example"s), ""},
      {socks_request("a.example\r\nX: y"), ""},
      {"\5\1\2"s, ""},
      {"\5\1\0\5\2\0\1\1\1\1\1\0\x50"s, ""}};
  for (const auto& row : cases) {
    CAPTURE(row.first);
    const ProxyRequest request = parse_proxy_request(row.first);
    CHECK(request.state == (row.second.empty() ? State::malformed : State::complete));
    CHECK(to_string(request.to) == row.second);
    for (std::size_t size = 0; size < request.size; ++size) {
      CHECK(parse_proxy_request(row.first.substr(0, size)).state == State::incomplete);
    }
  }
}

TEST_CASE("an allowed host is reached by CONNECT, SOCKS5 and plain HTTP") {
  Rig rig({"a.example"});
  CHECK(rig.tunnel("a.example:443") == established + "ping");
  CHECK(rig.exchange(socks_request("a.example") + "ping") == "\5\0\5\0\0\1\0\0\0\0\0\0ping"s);
  CHECK(rig.exchange("POST http://a.example/x?y HTTP/1.1\r\nHost: other.example\r\nProxy-Authorization: x\r\n"
                     "Content-Length: 4\r\nConnection: keep-alive\r\n\r\nbody") ==
        "POST /x?y HTTP/1.1\r\nHost: a.example\r\nContent-Length: 4\r\nConnection: close\r\n\r\nbody");
  CHECK(rig.dialled() == "203.0.113.5:443 203.0.113.5:443 203.0.113.5:80");
  REQUIRE(rig.log().size() == 2);
  CHECK(rig.log()[0].count == 2);
  CHECK(rig.log()[0].rule.value == "a.example");
}

TEST_CASE("a large stream arrives whole") {
  std::string payload;
  for (int i = 0; payload.size() < 3'000'000; ++i) payload += std::to_string(i);
  const bool same =
      Rig({"a.example"}).exchange("CONNECT a.example:1 HTTP/1.1\r\n\r\n" + payload) == established + payload;
  CHECK(same);
}

TEST_CASE("what the policy does not list is refused, logged and never dialled") {
  struct Case {
    Strings hosts;
    std::string to;
    Result result;
  };
  const std::vector<Case> cases{{{"a.example"}, "b.example:443", Result::unlisted},
                                {{"a.example"}, "x.a.example:443", Result::unlisted},
                                {{"a.example:443"}, "a.example:22", Result::unlisted},
                                {{"a.example"}, "203.0.113.5:443", Result::unlisted},
                                {{"*"}, "localhost:80", Result::unlisted},
                                {{"*"}, "0x7f.1:80", Result::unlisted},
                                {{"*"}, "10.1.2.3:80", Result::private_address},
                                {{"169.254.169.254"}, "169.254.169.254:80", Result::unlisted},
                                {{"mirror.example"}, "mirror.example:443", Result::private_address},
                                {{"mirror.example", "10.1.2.3:80"}, "mirror.example:443", Result::private_address},
                                {{"loop.example"}, "loop.example:443", Result::private_address},
                                {{"link.example"}, "link.example:443", Result::private_address},
                                {{"mapped.example"}, "mapped.example:443", Result::private_address},
                                {{"meta.example", "169.254.169.254"}, "meta.example:80", Result::private_address}};
  for (const auto& row : cases) {
    CAPTURE(row.to);
    Rig rig(row.hosts);
    CHECK(rig.tunnel(row.to).starts_with("HTTP/1.1 403 "));
    CHECK(rig.dialled().empty());
    REQUIRE(rig.log().size() == 1);
    CHECK(rig.log()[0].result == row.result);
  }
  CHECK(Rig({}).exchange(socks_request("a.example")) == "\5\0\5\2\0\1\0\0\0\0\0\0"s);
}

TEST_CASE("a private address is dialled only if listed, and a name is resolved once") {
  const auto lookups = std::make_shared<std::atomic<int>>(0);
  Rig rig({"mirror.example", "10.1.2.3", "mixed.example"}, [&](ProxySettings& settings) {
    settings.resolve = [lookups](const std::string& host) {
      ++*lookups;
      return resolve_from_table(host);
    };
  });
  CHECK(rig.tunnel("mirror.example:443") == established + "ping");
  CHECK(rig.tunnel("mixed.example:443") == established + "ping");
  CHECK(rig.dialled() == "10.1.2.3:443 203.0.113.6:443");
  CHECK(*lookups == 2);
}

TEST_CASE("a name that does not resolve is unreachable, not denied") {
  Rig rig({"gone.example"});
  CHECK(rig.tunnel("gone.example:443").starts_with("HTTP/1.1 502 "));
  CHECK(rig.log().at(0).result == Result::unreachable);
  CHECK(!rig.log().at(0).denial());
}

TEST_CASE("an upstream proxy gets what is allowed, and nothing behind a request's body") {
  const auto with_upstream = [](ProxySettings& settings) {
    settings.routes =
        routes_from({{"ALL_PROXY", "http://me:p%40ss@upstream.example:3128"}, {"no_proxy", "x, .a.example"}});
  };
  const std::string authorization = "Proxy-Authorization: Basic bWU6cEBzcw==\r\n";
  Rig tunnels({"b.example"}, with_upstream, [](int client) {
    write_all(client, "HTTP/1.0 200 OK\r\n\r\n" + read_from(client, "\r\n\r\n"));
    test::echo(client);
  });
  CHECK(tunnels.tunnel("b.example:443") ==
        established + "CONNECT b.example:443 HTTP/1.1\r\nHost: b.example:443\r\n" + authorization + "\r\nping");
  CHECK(tunnels.tunnel("c.example:443").starts_with("HTTP/1.1 403 "));
  CHECK(tunnels.dialled() == "10.9.9.9:3128");

  Rig plain({"b.example", "a.example"}, with_upstream);
  CHECK(plain.exchange(
            "PUT http://b.example/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nhiGET http://c.example/ HTTP/1.1\r\n\r\n") ==
        "PUT http://b.example/ HTTP/1.1\r\nHost: b.example\r\nContent-Length: 2\r\n" + authorization +
            "Connection: close\r\n\r\nhi");
  CHECK(plain.exchange("PUT http://b.example/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
            .starts_with("HTTP/1.1 411 "));
  CHECK(plain.tunnel("a.example:443") == established + "ping");
  CHECK(plain.dialled() == "10.9.9.9:3128 203.0.113.5:443");

  Rig refusing({"b.example"}, with_upstream, [](int client) {
    read_from(client, "\r\n\r\n");
    write_all(client, "HTTP/1.1 407 No\r\n\r\n");
  });
  CHECK(text::contains(refusing.tunnel("b.example:443"), "the upstream proxy answered 407"));
}

TEST_CASE("NO_PROXY takes networks, and an unusable upstream is an error only if it would be used") {
  const Routes routes{"proxy.example:3128", "socks5://me:hunter2@proxy.example:1080", {"10.0.0.0/8"}};
  CHECK(!upstream_for(routes, {"10.1.2.3", 80}, false));
  CHECK(upstream_for(routes, {"11.1.2.3", 80}, false)->endpoint == Endpoint{"proxy.example", 3128});
  CHECK_NOTHROW(check_upstreams(routes, {.mode = NetworkRules::Mode::listed}));
  CHECK_THROWS_AS(check_upstreams(routes, {.mode = NetworkRules::Mode::listed, .allowed = {{"a.example"}}}),
                  InputError);
}

TEST_CASE("headers, waiting, idling and connections are bounded") {
  using std::chrono::milliseconds;
  CHECK(Rig({})
            .exchange("GET http://a.example/ HTTP/1.1\r\nA: " + std::string(max_head_bytes, 'a'))
            .starts_with("HTTP/1.1 431 "));

  const Rig hasty({}, [](ProxySettings& settings) { settings.setup_time = milliseconds(30); });
  CHECK(read_from(hasty.send("GET http://").get()).empty());

  const std::string request = "CONNECT a.example:443 HTTP/1.1\r\n\r\n";
  const Rig idle({"a.example"}, [](ProxySettings& settings) { settings.idle_time = milliseconds(30); });
  CHECK(read_from(idle.send(request).get()) == established);

  const Rig narrow({"a.example"}, [](ProxySettings& settings) { settings.max_connections = 1; });
  UniqueFd first = narrow.send(request);
  CHECK(read_from(first.get(), "\r\n\r\n") == established);
  const std::string refusal = narrow.exchange(request);
  CHECK(refusal.starts_with("HTTP/1.1 503 "));
  CHECK(text::contains(refusal, "at most 1 connection at once"));
}

TEST_CASE("thousands of connections are held at once, at the proxy and at a granted port") {
  constexpr int count = 1500;
  const UniqueFd server = listen_on_loopback(0);
  const int port = port_of(server.get());
  ProxySettings settings{.rules = {.mode = NetworkRules::Mode::listed, .allowed = {{"a.example"}}},
                         .routes = {.stand_ins = {{"a.example", port}}}};
  settings.max_connections = 4 * count;  // this process also holds the other ends
  Proxy proxy(settings);
  std::array listeners{listen_on_loopback(0), listen_on_loopback(0)};
  const std::array ports{port_of(listeners[0].get()), port_of(listeners[1].get())};
  proxy.serve(std::move(listeners[0]));
  proxy.forward(std::move(listeners[1]), [port] { return connect_to_loopback(port); });

  std::vector<std::pair<UniqueFd, UniqueFd>> ends;
  for (int i = 0; i < 2 * count; ++i) {
    UniqueFd client = connect_to_loopback(ports.at(static_cast<std::size_t>(i % 2)));
    if (i % 2 == 0) write_all(client.get(), "CONNECT a.example:443 HTTP/1.1\r\n\r\n");
    pollfd arrival{server.get(), POLLIN, 0};
    REQUIRE(::poll(&arrival, 1, test::patience_ms) == 1);
    ends.emplace_back(std::move(client), UniqueFd(::accept(server.get(), nullptr, nullptr)));
  }
  for (const auto& [client, served] : ends) write_all(served.get(), "ping");
  const auto is_carried = [](const auto& pair) { return read_from(pair.first.get(), "ping").ends_with("ping"); };
  CHECK(std::all_of(ends.begin(), ends.end(), is_carried));
}

TEST_CASE("the proxy ends without waiting for a lookup that hangs") {
  std::promise<void> release;
  const auto began = std::make_shared<std::promise<void>>();
  {
    const Rig rig({"a.example"}, [&](ProxySettings& settings) {
      settings.resolve = [began, released = release.get_future().share()](const std::string&) {
        began->set_value();
        released.wait();
        return Strings();
      };
    });
    const UniqueFd client = rig.send("CONNECT a.example:443 HTTP/1.1\r\n\r\n");
    CHECK(began->get_future().wait_for(std::chrono::milliseconds(test::patience_ms)) == std::future_status::ready);
  }
  release.set_value();
}

TEST_CASE("a flood of allowed connections cannot push a refusal out of the log") {
  ConnectionLog log;
  for (int port = 1; port < 1500; ++port) log.record(of_connection({"a.example", port}, Result::allowed));
  log.record(of_connection({"b.example", 443}, Result::unlisted));
  CHECK(log.entries().size() == ConnectionLog::max_entries + 1);
  CHECK(log.entries().back().denial().value().need.target == "b.example");
}

}  // namespace
}  // namespace sandcast::net
