#include "sandbox/proxy_session.hpp"

#include <fmt/core.h>

#include <array>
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
using Result = Observation::Result;
using Then = std::function<void()>;

// Pending handlers keep it alive.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Sessions& sessions, tcp::socket client)
      : sessions_(sessions),
        client_(std::move(client)),
        server_(client_.get_executor()),
        timer_(client_.get_executor()) {
    ++sessions_.count;
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { --sessions_.count; }

  void serve() {
    allow(sessions_.settings.setup_time, [this] { close(); });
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
      case ProxyRequest::State::malformed: return refuse("400 Bad Job", "cannot read this proxy request");
      case ProxyRequest::State::too_large: return refuse("431 Job Header Fields Too Large", "headers too large");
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
    allow(sessions_.settings.setup_time, [this] { close(); });
    send(client_, reply, [this] {
      // Closing with input unread would reset the connection, and the client might lose the reason.
      asio::error_code ignored;
      client_.shutdown(tcp::socket::shutdown_send, ignored);
      outward_.allowance = 0;
      pump(outward_);
    });
  }

  void fail(Result result, const std::string& detail) {
    sessions_.settings.observer(
        of_connection(request_.to, result, result == Result::unlisted ? rule_ : nullptr, detail));
    const std::string to = to_string(request_.to);
    if (result == Result::unreachable) return refuse("502 Bad Gateway", "cannot reach " + to + ": " + detail);
    refuse("403 Forbidden", result == Result::unlisted
                                ? "the policy does not allow " + to
                                : to + " is at " + detail + ", an address that the policy does not list");
  }

  void decide() {
    const ProxySettings& settings = sessions_.settings;
    const Endpoint& to = request_.to;
    from_client_.erase(0, request_.size);
    const Decision decision = reach_host(settings.rules, to);
    rule_ = decision.entry;
    if (!decision.allowed) return fail(Result::unlisted, "");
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
    allow(sessions_.settings.setup_time, [this, self = shared_from_this()] {
      looked_up_ = true;
      fail(Result::unreachable, "the name lookup timed out");
    });
    std::thread([name, weak = weak_from_this(), mailbox = sessions_.mailbox, resolve = sessions_.settings.resolve] {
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
      if (upstream_ || may_dial(sessions_.settings.rules, {address, port})) addresses_.push_back({address, port});
    }
    if (addresses_.empty() && !found.empty()) return fail(Result::private_address, found[0]);
    dial_next("the name does not resolve");
  }

  void dial_next(const std::string& last_error) {
    if (addresses_.empty()) return fail(Result::unreachable, (upstream_ ? "upstream proxy: " : "") + last_error);
    const Endpoint next = sessions_.settings.dial_at(addresses_.front());
    addresses_.erase(addresses_.begin());
    asio::error_code error;
    server_.close(error);
    const auto address = asio::ip::make_address(next.host, error);
    if (error) return dial_next(error.message());
    // An address that stays silent, as IPv6 often does, must leave time for the others.
    allow(sessions_.settings.setup_time / (addresses_.empty() ? 1 : 10), [this] {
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
    allow(sessions_.settings.setup_time, [this] { close(); });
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
    sessions_.settings.observer(of_connection(request_.to, Result::allowed, rule_));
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
    if (watches_idle_) allow(sessions_.settings.idle_time, [this] { close(); });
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

  Sessions& sessions_;
  tcp::socket client_;
  tcp::socket server_;
  asio::steady_timer timer_;
  Direction outward_{client_, server_};
  Direction inward_{server_, client_};
  std::string from_client_;  // received before the streams are joined
  std::string from_server_;
  ProxyRequest request_;
  const Entry* rule_ = nullptr;
  std::optional<Upstream> upstream_;
  std::vector<Endpoint> addresses_;  // still to try
  bool looked_up_ = false;
  bool watches_idle_ = false;
};

}  // namespace

void serve_client(Sessions& sessions, tcp::socket client) {
  std::make_shared<Session>(sessions, std::move(client))->serve();
}

void relay_client(Sessions& sessions, tcp::socket client, UniqueFd server) {
  std::make_shared<Session>(sessions, std::move(client))->relay_to(std::move(server));
}

}  // namespace sandcast::sandbox
