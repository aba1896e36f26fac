#include "sandbox/linux/socket_mediator.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>
#include <set>
#include <thread>

#include "base/disk.hpp"
#include "base/path.hpp"
#include "net/egress.hpp"
#include "sandbox/linux/init.hpp"

namespace sandcast::sandbox {
namespace {

using Result = net::Observation::Result;

constexpr int max_calls_at_once = 256;
constexpr std::size_t max_published_ports = 64;
constexpr int bridge_timeout_ms = 5000;
constexpr int go_on = -1;                             // in place of an errno: the kernel makes the call
constexpr unsigned long bound_file_request = 0x89E0;  // SIOCUNIXFILE, whose header clashes with <sys/un.h>

struct Address {
  union {
    sockaddr_storage storage{};
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
    sockaddr_un local;
  };
  socklen_t size = sizeof storage;

  bool is_internet() const { return any.sa_family == AF_INET || any.sa_family == AF_INET6; }
  // The port lies at the same place in both families.
  int port() const { return ntohs(v4.sin_port); }
  std::string host() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    // Java asks for every IPv4 address in its IPv6 spelling.
    const bool is_mapped = any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr);
    const void* bytes =
        any.sa_family == AF_INET ? static_cast<const void*>(&v4.sin_addr) : &v6.sin6_addr.s6_addr[is_mapped ? 12 : 0];
    return ::inet_ntop(is_mapped ? AF_INET : any.sa_family, bytes, text.data(), text.size());
  }
};

class SharedAddress {
 public:
  Address get() {
    const std::lock_guard lock(mutex_);
    return address_;
  }
  void set(const Address& address) {
    const std::lock_guard lock(mutex_);
    address_ = address;
  }

 private:
  std::mutex mutex_;
  Address address_;
};

Address address_of(int socket) {
  Address address;
  ::getsockname(socket, &address.any, &address.size);
  return address;
}

int option_of(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  ::getsockopt(socket, SOL_SOCKET, name, &value, &size);
  return value;
}

// 0 or an errno, like most functions here.
int connect_to(int socket, const Address& address) {
  return ::connect(socket, &address.any, address.size) == 0 ? 0 : errno;
}

std::string handle_of(const UniqueFd& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

UniqueFd copy_descriptor(pid_t thread, int fd) {
  UniqueFd process(static_cast<int>(::syscall(SYS_pidfd_open, thread, 0)));
  // Only a process's first thread has a pidfd.
  const auto status = process ? std::nullopt : real_disk().read(fmt::format("/proc/{}/status", thread));
  if (const auto at = status ? status->find("\nTgid:") : std::string::npos; at != std::string::npos) {
    const auto leader = text::to_integer(text::words(status->substr(at, 32)).at(1)).value_or(0);
    process.reset(static_cast<int>(::syscall(SYS_pidfd_open, leader, 0)));
  }
  return UniqueFd(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
}

// The command's socket stays in its own network: handed one of the host's, it could reconnect that anywhere.
UniqueFd dial_host_loopback(const Address& wanted) {
  Address address;
  address.any.sa_family = wanted.any.sa_family;
  address.v4.sin_port = wanted.v4.sin_port;
  if (wanted.any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&wanted.v6.sin6_addr)) {
    address.v6.sin6_addr = in6addr_loopback;
  } else {
    address.any.sa_family = AF_INET;
    address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  }
  UniqueFd socket(::socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return socket && connect_to(socket.get(), address) == 0 ? std::move(socket) : UniqueFd();
}

// A grant of any port is meant for dev servers, not for the system's ports or the automatic ones of test suites.

bool is_published(const NetworkRules& rules, int port) {
  return std::any_of(rules.published.begin(), rules.published.end(), [&](const Entry& entry) {
    return entry.value == std::to_string(port) || (entry.value == "0" && port >= 1024 && port < 32768);
  });
}

}  // namespace

class SocketMediator::State {
 public:
  explicit State(Parts given) : parts(std::move(given)) {}

  void answer(const seccomp_notif& call, int error) const {
    seccomp_notif_resp response{.id = call.id, .error = error == go_on ? 0 : -error};
    if (error == go_on) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ::ioctl(parts.notifications.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }

  int perform(const seccomp_notif& call) {
    const auto caller = static_cast<pid_t>(call.pid);
    const UniqueFd socket = copy_descriptor(caller, static_cast<int>(call.data.args[0]));
    if (!socket) return errno;
    const int family = option_of(socket.get(), SO_DOMAIN);
    if (family < 0) return ENOTSOCK;
    const bool connects = call.data.nr == SYS_connect;
    Address address;
    if (connects) {
      address.size = static_cast<socklen_t>(call.data.args[2]);
      if (address.size > sizeof address.storage) return EINVAL;
      const iovec ours{&address.storage, address.size};
      const iovec theirs{reinterpret_cast<void*>(call.data.args[1]), address.size};
      if (::process_vm_readv(caller, &ours, 1, &theirs, 1, 0) != static_cast<ssize_t>(address.size)) return EFAULT;
    }
    // Had the caller died meanwhile, its number could now be a process outside the sandbox.
    if (::ioctl(parts.notifications.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) != 0) return ESRCH;

    if (family == AF_UNIX) return connects ? connect_unix(socket.get(), address, caller) : listen_unix(socket.get());
    if (!connects) return listen_internet(socket.get(), static_cast<int>(call.data.args[1]));
    return address.is_internet() ? connect_internet(socket.get(), address) : connect_to(socket.get(), address);
  }

  const Parts parts;
  std::atomic<int> calls_in_progress = 0;

 private:
  const NetworkRules& rules() const { return parts.proxy->rules(); }
  void report(const Endpoint& to, Result result, const Entry* rule = nullptr, const std::string& detail = "") const {
    parts.proxy->report(net::of_connection(to, result, rule, detail));
  }

  // Listening opens no way out, so the kernel may make this call, and clients then see the right peer.
  int listen_unix(int socket) {
    if (!rules().own_sockets) return rules().socket("/").allowed ? go_on : EACCES;
    UniqueFd file(::ioctl(socket, bound_file_request));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) return go_on;
    const std::lock_guard lock(mutex_);
    std::erase_if(own_sockets_, [](const auto& own) {
      struct stat now {};
      return ::fstat(own.second.get(), &now) != 0 || now.st_nlink == 0;
    });
    own_sockets_[{status.st_dev, status.st_ino}] = std::move(file);
    return go_on;
  }

  bool is_own_socket(const struct stat& status) {
    const std::lock_guard lock(mutex_);
    return own_sockets_.contains({status.st_dev, status.st_ino});
  }

  // Where the command can write, it could give the granted name to some other socket.
  const std::string* grant_for(const UniqueFd& file, const std::string& real) const {
    struct statvfs mount {};
    const bool name_is_fixed = ::fstatvfs(file.get(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
    for (const auto& granted : parts.sockets) {
      if (granted == "/" || (name_is_fixed && path::is_within(real, granted))) return &granted;
    }
    return nullptr;
  }

  int connect_unix(int socket, const Address& address, pid_t caller) {
    // An abstract name belongs to the network namespace, so it can only be the command's own.
    if (address.any.sa_family != AF_UNIX || address.local.sun_path[0] == '\0') return connect_to(socket, address);
    std::string name(address.local.sun_path, ::strnlen(address.local.sun_path, sizeof address.local.sun_path));
    if (!path::is_absolute(name)) {
      name = real_disk().link_target(fmt::format("/proc/{}/cwd", caller)).value_or("") + "/" + name;
    }
    open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    UniqueFd file;
    // A rename anywhere on the machine can make the kernel give up on a path with "..".
    for (int tries = 0; !file && tries < 16 && (tries == 0 || errno == EAGAIN); ++tries) {
      file.reset(static_cast<int>(::syscall(SYS_openat2, parts.root.get(), name.c_str(), &how, sizeof how)));
    }
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0) return errno;
    if (!S_ISSOCK(status.st_mode)) return ECONNREFUSED;
    if (!is_own_socket(status)) {
      const std::string real = real_disk().link_target(handle_of(file)).value_or(name);
      const std::string* grant = grant_for(file, real);
      const Entry rule{grant != nullptr ? *grant : "", Origin::Kind::policy};
      report({real, 0}, grant != nullptr ? Result::allowed : Result::unlisted, grant != nullptr ? &rule : nullptr);
      if (grant == nullptr) return EACCES;
    }
    Address checked;
    checked.any.sa_family = AF_UNIX;
    checked.size = sizeof checked.local;
    handle_of(file).copy(checked.local.sun_path, sizeof checked.local.sun_path - 1);
    return connect_to(socket, checked);
  }

  int listen_internet(int socket, int backlog) {
    if (!rules().listening(std::to_string(address_of(socket).port())).allowed) return EACCES;
    // Held from before anyone can connect, so that no client is taken for one of the host's server.
    const std::lock_guard lock(mutex_);
    if (::listen(socket, backlog) != 0) return errno;
    const Address address = address_of(socket);
    parts.proxy->report(net::of_listening(address.port()));
    own_ports_.insert(address.port());
    if (is_published(rules(), address.port())) publish(address);
    return 0;
  }

  // On the host's loopback only, whatever address the command asked for. Clients go to its latest address, since
  // servers try a port on one address to see that it is free, and then listen on another.
  void publish(const Address& inside) {
    const int port = inside.port();
    if (const auto known = published_.find(port); known != published_.end()) return known->second->set(inside);
    UniqueFd listener = published_.size() < max_published_ports ? net::listen_on_loopback(port) : UniqueFd();
    if (!listener) {
      if (unpublished_.insert(port).second) parts.port_is_taken(port);
      return;
    }
    const auto server = published_[port] = std::make_shared<SharedAddress>();
    server->set(inside);
    parts.proxy->forward(std::move(listener), [server, socket_inside = parts.socket_inside] {
      const Address address = server->get();
      UniqueFd socket = socket_inside(address.any.sa_family);
      const int error = connect_to(socket.get(), address);
      return error == 0 || error == EINPROGRESS ? std::move(socket) : UniqueFd();
    });
  }

  bool is_own_port(int port) {
    const std::lock_guard lock(mutex_);
    return port == proxy_port || own_ports_.contains(port);
  }

  int connect_internet(int socket, const Address& address) {
    const int port = address.port();
    const bool is_stream = option_of(socket, SO_TYPE) == SOCK_STREAM;
    constexpr int dns_port = 53;
    if (classify_host(address.host()) != HostClass::loopback || (port == dns_port && !is_stream)) {
      // Other datagram sockets are connected only to learn a route.
      if (is_stream || port == dns_port) report({address.host(), port}, Result::direct);
    } else if (is_stream && !is_own_port(port) && !is_connected(socket)) {
      const Decision decision = net::reach_loopback(rules(), port);
      if (decision.allowed && !rules().connect_needs_proxy) return bridge(socket, address, decision.entry);
      report({"localhost", port}, Result::unlisted);
    }
    return connect_to(socket, address);
  }

  // Some clients call connect() again to learn how the first call went.
  static bool is_connected(int socket) {
    Address peer;
    return ::getpeername(socket, &peer.any, &peer.size) == 0;
  }

  // Connects the socket to a listener made for this one call, and joins that to the host's server.
  int bridge(int socket, Address address, const Entry* rule) {
    UniqueFd server = dial_host_loopback(address);
    report({"localhost", address.port()}, server ? Result::allowed : Result::unreachable, rule,
           server ? "" : "nothing listens");
    // Made all the same, so that it is refused in the way that the client expects.
    if (!server) return connect_to(socket, address);
    const UniqueFd listener = parts.socket_inside(address.any.sa_family);
    if (::listen(listener.get(), 1) != 0) return errno;
    address.v4.sin_port = address_of(listener.get()).v4.sin_port;
    const int error = connect_to(socket, address);
    pollfd arrival{listener.get(), POLLIN, 0};
    if ((error == 0 || error == EINPROGRESS) && ::poll(&arrival, 1, bridge_timeout_ms) > 0) {
      parts.proxy->relay(UniqueFd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)), std::move(server));
    }
    return error;
  }

  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, UniqueFd> own_sockets_;  // kept open, so that no other file gets the number
  std::set<int> own_ports_;
  std::set<int> unpublished_;
  std::map<int, std::shared_ptr<SharedAddress>> published_;
};

SocketMediator::SocketMediator(Parts parts) : state_(std::make_shared<State>(std::move(parts))) {}

int SocketMediator::fd() const {
  return state_->parts.notifications.get();
}

void SocketMediator::take_call() {
  seccomp_notif call{};
  if (::ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  if (call.data.nr == SYS_ptrace) {
    state_->parts.before_debugger_attaches();
    return state_->answer(call, go_on);
  }
  state_->parts.before_socket_call(static_cast<pid_t>(call.pid));
  if (state_->calls_in_progress >= max_calls_at_once) return state_->answer(call, EAGAIN);
  ++state_->calls_in_progress;
  const auto finish = [state = state_, call](int error) {
    state->answer(call, error);
    --state->calls_in_progress;
  };
  try {
    std::thread([state = state_, call, finish] {
      try {
        finish(state->perform(call));
      } catch (const std::exception&) {
        finish(ENOBUFS);
      }
    }).detach();
  } catch (const std::system_error&) {
    finish(EAGAIN);
  }
}

}  // namespace sandcast::sandbox
