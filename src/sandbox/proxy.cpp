#include "sandbox/proxy.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <limits>
#include <thread>

#include "sandbox/egress.hpp"
#include "sandbox/proxy_request.hpp"

namespace sandcast::sandbox {
namespace {

using asio::ip::tcp;
using Protocol = ProxyRequest::Protocol;
using Result = Connection::Result;
using Then = std::function<void()>;

// Lookups cannot be cancelled, so they run on threads that nobody waits for, and may outlive the loop.
struct Mailbox {
  std::mutex mutex;
  asio::io_context* io = nullptr;
};

// What every session shares. Only the loop's thread touches it.
struct Shared {
  const ProxySettings& settings;
  ConnectionLog& log;
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  std::size_t sessions = 0;
};

tcp::endpoint local_endpoint(int socket) {
  tcp::endpoint local;
  auto size = static_cast<socklen_t>(local.capacity());
  ::getsockname(socket, local.data(), &size);
  return local;
}

template <class Socket>
void adopt(Socket& socket, UniqueFd fd) {
  asio::error_code error;
  socket.assign(local_endpoint(fd.get()).protocol(), fd.get(), error);
  if (!error) fd.release();
}

// One client, from its request to the end of its stream. Pending handlers keep it alive.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Shared& shared, tcp::socket client)
      : shared_(shared), client_(std::move(client)), server_(client_.get_executor()), timer_(client_.get_executor()) {
    ++shared_.sessions;
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { --shared_.sessions; }

  void serve() {
    allow(shared_.settings.setup_time, [this] { close(); });
    read_request();
  }

  // A granted port may carry a database session that rests for hours, so it has no idle limit.
  void relay_to(UniqueFd server) {
    adopt(server_, std::move(server));
    start_streams();
  }

 private:
  struct Direction {
    tcp::socket& from;
    tcp::socket& to;
    std::uint64_t allowance = std::numeric_limits<std::uint64_t>::max();
    std::array<char, 32768> buffer;
  };

  void close() {
    asio::error_code ignored;
    client_.close(ignored);
    server_.close(ignored);
    timer_.cancel();
  }

  void allow(std::chrono::milliseconds time, Then late) {
    timer_.expires_after(time);
    timer_.async_wait([weak = weak_from_this(), late = std::move(late)](asio::error_code cancelled) {
      const auto self = weak.lock();
      if (self && !cancelled && self->timer_.expiry() <= std::chrono::steady_clock::now()) late();
    });
  }

  void send(tcp::socket& to, std::string bytes, Then then) {
    const auto kept = std::make_shared<std::string>(std::move(bytes));
    asio::async_write(to, asio::buffer(*kept),
                      [self = shared_from_this(), kept, then = std::move(then)](asio::error_code error, std::size_t) {
                        error ? self->close() : then();
                      });
  }

  void receive(Direction& way, std::string& into, Then then) {
    way.from.async_read_some(asio::buffer(way.buffer), [self = shared_from_this(), &way, &into, then = std::move(then)](
                                                           asio::error_code error, std::size_t size) {
      into.append(way.buffer.data(), size);
      error ? self->close() : then();
    });
  }

  void read_request() {
    const bool was_greeted = request_.greeted;
    request_ = parse_proxy_request(from_client_);
    if (request_.greeted && !was_greeted) return send(client_, {5, 0}, [this] { read_request(); });
    switch (request_.state) {
      case ProxyRequest::State::incomplete: return receive(outward_, from_client_, [this] { read_request(); });
      case ProxyRequest::State::malformed: return refuse("400 Bad Request", "cannot read this proxy request");
      case ProxyRequest::State::too_large: return refuse("431 Request Header Fields Too Large", "headers too large");
      case ProxyRequest::State::complete: return decide();
    }
  }

  static std::string socks_reply(char code) { return {5, code, 0, 1, 0, 0, 0, 0, 0, 0}; }

  void refuse(std::string_view status, const std::string& why) {
    std::string reply = fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\nsandcast: {}\n",
        status, why.size() + std::string_view("sandcast: \n").size(), why);
    if (request_.protocol == Protocol::socks) {
      enum : char { not_allowed = 2, host_unreachable = 4, not_supported = 7 };
      const char code = status.starts_with("403") ? not_allowed : status[0] == '5' ? host_unreachable : not_supported;
      reply = request_.greeted ? socks_reply(code) : "\5\xFF";
    }
    allow(shared_.settings.setup_time, [this] { close(); });
    send(client_, reply, [this] {
      // Closing with input unread would reset the connection, and the client might lose the reason.
      asio::error_code ignored;
      client_.shutdown(tcp::socket::shutdown_send, ignored);
      outward_.allowance = 0;
      pump(outward_);
    });
  }

  void fail(Result result, const std::string& detail) {
    shared_.log.record({request_.to, result, detail});
    const std::string to = to_string(request_.to);
    if (result == Result::unreachable) return refuse("502 Bad Gateway", "cannot reach " + to + ": " + detail);
    refuse("403 Forbidden", result == Result::unlisted
                                ? "the policy does not allow " + to
                                : to + " is at " + detail + ", an address that the policy does not list");
  }

  void decide() {
    const ProxySettings& settings = shared_.settings;
    const Endpoint& to = request_.to;
    from_client_.erase(0, request_.size);
    const Decision decision = reach_host(settings.rules, to);
    if (!decision.allowed) return fail(Result::unlisted, "");
    if (decision.entry != nullptr) rule_ = decision.entry->value;
    const bool is_address = classify_host(to.host) != HostClass::name;
    if (is_address && !may_dial(settings.rules, to)) return fail(Result::private_address, to.host);

    const auto& stand_ins = settings.routes.stand_ins;
    if (const auto found = stand_ins.find(stand_ins.contains(to.host) ? to.host : "*"); found != stand_ins.end()) {
      addresses_ = {{"127.0.0.1", found->second}};
      return dial_next("");
    }
    upstream_ = upstream_for(settings.routes, to, request_.protocol != Protocol::http);
    if (upstream_ && request_.protocol == Protocol::http) {
      // Anything after the body would reach the upstream as a second request, which nobody has judged.
      if (!request_.body_bytes) return refuse("411 Length Required", "an upstream proxy needs a Content-Length");
      outward_.allowance = *request_.body_bytes;
    }
    look_up(upstream_ ? upstream_->endpoint : to);
  }

  void look_up(const Endpoint& name) {
    // The timer's handler holds the session meanwhile; the lookup's thread must not, as it may outlive the loop.
    allow(shared_.settings.setup_time, [this, self = shared_from_this()] {
      looked_up_ = true;
      fail(Result::unreachable, "the name lookup timed out");
    });
    std::thread([name, weak = weak_from_this(), mailbox = shared_.mailbox, resolve = shared_.settings.resolve] {
      const Strings addresses = resolve(name.host);
      const std::lock_guard lock(mailbox->mutex);
      if (mailbox->io == nullptr) return;
      asio::post(*mailbox->io, [weak, addresses, port = name.port] {
        if (const auto self = weak.lock(); self && !self->looked_up_) self->check_addresses(addresses, port);
      });
    }).detach();
  }

  // These very addresses are dialled, so a second answer for the name cannot lead elsewhere.
  void check_addresses(const Strings& found, int port) {
    looked_up_ = true;
    for (const auto& address : found) {
      if (upstream_ || may_dial(shared_.settings.rules, {address, port})) addresses_.push_back({address, port});
    }
    if (addresses_.empty() && !found.empty()) return fail(Result::private_address, found[0]);
    dial_next("the name does not resolve");
  }

  void dial_next(const std::string& last_error) {
    if (addresses_.empty()) return fail(Result::unreachable, (upstream_ ? "upstream proxy: " : "") + last_error);
    const Endpoint next = shared_.settings.dial_at(addresses_.front());
    addresses_.erase(addresses_.begin());
    asio::error_code error;
    server_.close(error);
    const auto address = asio::ip::make_address(next.host, error);
    if (error) return dial_next(error.message());
    // An address that stays silent, as IPv6 often does, must leave time for the others.
    allow(shared_.settings.setup_time / (addresses_.empty() ? 1 : 10), [this] {
      asio::error_code ignored;
      server_.close(ignored);
    });
    server_.async_connect(
        {address, static_cast<std::uint16_t>(next.port)}, [self = shared_from_this()](asio::error_code failure) {
          if (!failure) return self->greet_server();
          self->dial_next(failure == asio::error::operation_aborted ? "timed out" : failure.message());
        });
  }

  void greet_server() {
    allow(shared_.settings.setup_time, [this] { close(); });
    if (!upstream_ || request_.protocol == Protocol::http) return open();
    send(server_,
         fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", to_string(request_.to), upstream_->authorization),
         [this] { read_upstream_answer(); });
  }

  void read_upstream_answer() {
    const auto end = from_server_.find("\r\n\r\n");
    if (end == std::string::npos && from_server_.size() < max_head_bytes) {
      return receive(inward_, from_server_, [this] { read_upstream_answer(); });
    }
    const Strings words = text::words(std::string_view(from_server_).substr(0, 16));
    const auto status = words.size() < 2 ? 0 : text::to_integer(words[1]).value_or(0);
    if (end == std::string::npos || status / 100 != 2) {
      return fail(Result::unreachable, fmt::format("the upstream proxy answered {}", status));
    }
    from_server_.erase(0, end + 4);
    open();
  }

  void open() {
    shared_.log.record({request_.to, Result::allowed, rule_});
    from_client_.resize(std::min<std::uint64_t>(from_client_.size(), outward_.allowance));
    outward_.allowance -= from_client_.size();
    if (request_.protocol == Protocol::http) {
      from_client_.insert(0,
                          forwarded_head(request_, upstream_.has_value(), upstream_ ? upstream_->authorization : ""));
    } else {
      from_server_.insert(
          0, request_.protocol == Protocol::socks ? socks_reply(0) : "HTTP/1.1 200 Connection established\r\n\r\n");
    }
    watches_idle_ = true;
    send(client_, from_server_, [this] { send(server_, from_client_, [this] { start_streams(); }); });
  }

  void start_streams() {
    asio::error_code ignored;
    client_.set_option(tcp::no_delay(true), ignored);
    server_.set_option(tcp::no_delay(true), ignored);
    pump(outward_);
    pump(inward_);
  }

  void pump(Direction& way) {
    if (watches_idle_) allow(shared_.settings.idle_time, [this] { close(); });
    way.from.async_read_some(asio::buffer(way.buffer), [self = shared_from_this(), &way](asio::error_code error,
                                                                                         std::size_t size) {
      if (error == asio::error::eof) return static_cast<void>(way.to.shutdown(tcp::socket::shutdown_send, error));
      if (error) return self->close();
      size = std::min<std::uint64_t>(size, way.allowance);
      way.allowance -= size;
      if (size == 0) return self->pump(way);
      asio::async_write(way.to, asio::buffer(way.buffer, size), [self, &way](asio::error_code failure, std::size_t) {
        failure ? self->close() : self->pump(way);
      });
    });
  }

  Shared& shared_;
  tcp::socket client_;
  tcp::socket server_;
  asio::steady_timer timer_;
  Direction outward_{client_, server_};
  Direction inward_{server_, client_};
  std::string from_client_;  // received before the streams are joined
  std::string from_server_;
  ProxyRequest request_;
  std::string rule_;
  std::optional<Upstream> upstream_;
  std::vector<Endpoint> addresses_;  // still to try
  bool looked_up_ = false;
  bool watches_idle_ = false;
};

// Accepts clients while there is room for them; the others wait in the kernel's queue.
class Door : public std::enable_shared_from_this<Door> {
 public:
  Door(Shared& shared, asio::io_context& io, UniqueFd listener, std::function<void(Session&)> welcome)
      : shared_(shared), acceptor_(io), pause_(io), welcome_(std::move(welcome)) {
    adopt(acceptor_, std::move(listener));
  }

  void accept() {
    if (shared_.sessions >= shared_.settings.max_connections) return pause();
    acceptor_.async_accept([self = shared_from_this()](asio::error_code error, tcp::socket client) {
      if (error) return self->pause();
      self->welcome_(*std::make_shared<Session>(self->shared_, std::move(client)));
      self->accept();
    });
  }

 private:
  void pause() {
    pause_.expires_after(std::chrono::milliseconds(20));
    pause_.async_wait([self = shared_from_this()](asio::error_code) { self->accept(); });
  }

  Shared& shared_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::function<void(Session&)> welcome_;
};

}  // namespace

class Proxy::Loop {
 public:
  Loop(const ProxySettings& settings, ConnectionLog& log) : shared_{settings, log} {
    shared_.mailbox->io = &io_;
    thread_ = std::thread([this] { run(); });
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    io_.stop();
    thread_.join();
    const std::lock_guard lock(shared_.mailbox->mutex);
    shared_.mailbox->io = nullptr;
  }

  void open_door(UniqueFd listener, std::function<void(Session&)> welcome) {
    asio::post(io_, [door = std::make_shared<Door>(shared_, io_, std::move(listener), std::move(welcome))] {
      door->accept();
    });
  }

  void relay(UniqueFd one, UniqueFd other) {
    asio::post(io_, [this, one = std::move(one), other = std::move(other)]() mutable {
      if (shared_.sessions >= shared_.settings.max_connections) return;
      tcp::socket client(io_);
      adopt(client, std::move(one));
      std::make_shared<Session>(shared_, std::move(client))->relay_to(std::move(other));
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
        shared_.log.record({{"proxy", 0}, Result::unreachable, error.what()});
      }
    }
  }

  Shared shared_;  // before io_, whose end destroys the sessions
  asio::io_context io_;
  std::thread thread_;
};

Proxy::Proxy(ProxySettings settings) : settings_(std::move(settings)) {
  check_upstreams(settings_.routes, settings_.rules);
}

Proxy::~Proxy() = default;

Proxy::Loop& Proxy::loop() {
  std::call_once(started_, [this] { loop_ = std::make_unique<Loop>(settings_, log_); });
  return *loop_;
}

void Proxy::serve(UniqueFd listener) {
  loop().open_door(std::move(listener), [](Session& session) { session.serve(); });
}

void Proxy::relay(UniqueFd one, UniqueFd other) {
  loop().relay(std::move(one), std::move(other));
}

void Proxy::forward(UniqueFd listener, std::function<UniqueFd()> dial) {
  loop().open_door(std::move(listener), [dial = std::move(dial)](Session& session) {
    if (UniqueFd server = dial()) session.relay_to(std::move(server));
  });
}

Strings resolve_name(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  Strings addresses;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return addresses;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    std::array<char, 128> address{};
    if (::getnameinfo(at->ai_addr, at->ai_addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      text::add_once(addresses, address.data());
    }
  }
  ::freeaddrinfo(found);
  return addresses;
}

UniqueFd listen_on_loopback(int port) {
  UniqueFd listener(::socket(AF_INET, SOCK_STREAM, 0));
  const tcp::endpoint address(asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port));
  const int on = 1;
  if (!listener || ::fcntl(listener.get(), F_SETFD, FD_CLOEXEC) != 0 ||
      ::setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(listener.get(), address.data(), static_cast<socklen_t>(address.size())) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    return {};
  }
  return listener;
}

int port_of(int socket) {
  return local_endpoint(socket).port();
}

}  // namespace sandcast::sandbox
