#include "sandbox/proxy.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <thread>

#include "sandbox/egress.hpp"
#include "sandbox/proxy_session.hpp"

namespace sandcast::sandbox {
namespace {

using asio::ip::tcp;
using Welcome = std::function<void(Sessions&, tcp::socket)>;

// Accepts clients while there is room for them; the others wait in the kernel's queue.
class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(Sessions& sessions, asio::io_context& io, UniqueFd listener, Welcome welcome)
      : sessions_(sessions), acceptor_(io), pause_(io), welcome_(std::move(welcome)) {
    adopt(acceptor_, std::move(listener));
  }

  void accept() {
    if (sessions_.is_full()) return pause();
    acceptor_.async_accept([self = shared_from_this()](asio::error_code error, tcp::socket client) {
      if (error) return self->pause();
      self->welcome_(self->sessions_, std::move(client));
      self->accept();
    });
  }

 private:
  void pause() {
    pause_.expires_after(std::chrono::milliseconds(20));
    pause_.async_wait([self = shared_from_this()](asio::error_code) { self->accept(); });
  }

  Sessions& sessions_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  Welcome welcome_;
};

}  // namespace

class Proxy::Loop {
 public:
  explicit Loop(const ProxySettings& settings) : sessions_{settings} {
    sessions_.mailbox->io = &io_;
    thread_ = std::thread([this] { run(); });
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    io_.stop();
    thread_.join();
    const std::lock_guard lock(sessions_.mailbox->mutex);
    sessions_.mailbox->io = nullptr;
  }

  void open_door(UniqueFd listener, Welcome welcome) {
    asio::post(io_, [acceptor = std::make_shared<Acceptor>(sessions_, io_, std::move(listener), std::move(welcome))] {
      acceptor->accept();
    });
  }

  void relay(UniqueFd one, UniqueFd other) {
    asio::post(io_, [this, one = std::move(one), other = std::move(other)]() mutable {
      if (sessions_.is_full()) return;
      tcp::socket client(io_);
      adopt(client, std::move(one));
      relay_client(sessions_, std::move(client), std::move(other));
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
        sessions_.settings.observer(
            of_connection({"proxy", 0}, Observation::Result::unreachable, nullptr, error.what()));
      }
    }
  }

  Sessions sessions_;  // before io_, whose end destroys the sessions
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
  loop().open_door(std::move(listener), serve_client);
}

void Proxy::relay(UniqueFd one, UniqueFd other) {
  loop().relay(std::move(one), std::move(other));
}

void Proxy::forward(UniqueFd listener, std::function<UniqueFd()> dial) {
  loop().open_door(std::move(listener), [dial = std::move(dial)](Sessions& sessions, tcp::socket client) {
    if (UniqueFd server = dial()) relay_client(sessions, std::move(client), std::move(server));
  });
}

}  // namespace sandcast::sandbox
