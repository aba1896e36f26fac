#include "net/proxy.hpp"

#include <sys/resource.h>

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <thread>

#include "net/proxy/connection.hpp"

namespace sandcast::net {
namespace {

using Welcome = std::function<void(Connection&)>;

// Two open files for each, and some for the rest of the program and for clients that are being refused.
std::size_t connections_that_fit(std::size_t wanted) {
  constexpr rlim_t spare = 128;
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(2 * wanted + spare, files.rlim_max));
  ::setrlimit(RLIMIT_NOFILE, &files);
  ::getrlimit(RLIMIT_NOFILE, &files);
  return std::min<rlim_t>(wanted, (files.rlim_cur - std::min(spare, files.rlim_cur / 2)) / 2);
}

// A granted port may carry a database session that rests for hours, so it has no idle limit.
void join(Connection& connection, UniqueFd server) {
  adopt(connection.server, std::move(server));
  if (const std::string excess = connection.excess(); !excess.empty()) {
    asio::error_code ignored;
    const Endpoint to{"localhost", connection.server.remote_endpoint(ignored).port()};
    return connection.settings.observer(of_connection(to, Observation::Result::unreachable, nullptr, excess));
  }
  relay(connection);
}

class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(Connections& connections, asio::io_context& io, UniqueFd listener, Welcome welcome)
      : connections_(connections), acceptor_(io), pause_(io), welcome_(std::move(welcome)) {
    adopt(acceptor_, std::move(listener));
  }

  void accept() {
    acceptor_.async_accept([self = shared_from_this()](asio::error_code error, Tcp::socket client) {
      if (error) return self->pause();
      self->accept();
      self->welcome_(*std::make_shared<Connection>(self->connections_, std::move(client)));
    });
  }

 private:
  void pause() {
    pause_.expires_after(std::chrono::milliseconds(20));
    pause_.async_wait([self = shared_from_this()](asio::error_code) { self->accept(); });
  }

  Connections& connections_;
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  Welcome welcome_;
};

}  // namespace

class Proxy::Loop {
 public:
  explicit Loop(const ProxySettings& settings)
      : connections_{settings, connections_that_fit(settings.max_connections)} {
    connections_.mailbox->io = &io_;
    thread_ = std::thread([this] { run(); });
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    io_.stop();
    thread_.join();
    const std::lock_guard lock(connections_.mailbox->mutex);
    connections_.mailbox->io = nullptr;
  }

  void accept_on(UniqueFd listener, Welcome welcome) {
    asio::post(io_, [acceptor = std::make_shared<Acceptor>(connections_, io_, std::move(listener),
                                                           std::move(welcome))] { acceptor->accept(); });
  }

  void relay(UniqueFd one, UniqueFd other) {
    asio::post(io_, [this, one = std::move(one), other = std::move(other)]() mutable {
      Tcp::socket client(io_);
      adopt(client, std::move(one));
      join(*std::make_shared<Connection>(connections_, std::move(client)), std::move(other));
    });
  }

 private:
  void run() {
    const auto busy = asio::make_work_guard(io_);
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception& error) {
        // Such as no thread for a lookup. That costs one connection, not the command's whole network.
        connections_.settings.observer(
            of_connection({"proxy", 0}, Observation::Result::unreachable, nullptr, error.what()));
      }
    }
  }

  Connections connections_;  // before io_, whose end destroys them
  asio::io_context io_;
  std::thread thread_;
};

Proxy::Proxy(ProxySettings settings) : settings_(std::move(settings)) {
  check_upstreams(settings_.routes, settings_.rules);
}

Proxy::~Proxy() = default;

Proxy::Loop& Proxy::loop() {
  std::call_once(started_, [this] { loop_ = std::make_unique<Loop>(settings_); });
  return *loop_;
}

void Proxy::serve(UniqueFd listener) {
  loop().accept_on(std::move(listener), [](Connection& connection) {
    connection.allow(connection.settings.setup_time, [&] { connection.close(); });
    handshake(connection);
  });
}

void Proxy::relay(UniqueFd one, UniqueFd other) {
  loop().relay(std::move(one), std::move(other));
}

void Proxy::forward(UniqueFd listener, std::function<UniqueFd()> dial) {
  loop().accept_on(std::move(listener), [dial = std::move(dial)](Connection& connection) {
    if (UniqueFd server = dial()) join(connection, std::move(server));
  });
}

}  // namespace sandcast::net
