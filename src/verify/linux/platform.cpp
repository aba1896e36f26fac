#include "verify/platform.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/route.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/unique_fd.hpp"
#include "sandbox/linux/namespaces.hpp"

namespace sandcast::verify {
namespace {

// The enforcers' proxies refuse loopback, private and their own addresses. This one, from the range kept for
// documentation, is none of those: it is only routed to loopback.
constexpr const char* stand_in_address = "2001:db8::7";

bool enter_namespaces() {
  constexpr int own = CLONE_NEWNET | CLONE_NEWNS;
  const sandbox::Identity identity;
  return (::unshare(own) == 0 || (::unshare(own | CLONE_NEWUSER) == 0 && identity.keep())) &&
         ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 && sandbox::raise_loopback();
}

// Ubuntu's AppArmor lets a process in and then refuses every step, and there is no way back; so a child goes first.
bool namespaces_work() {
  const pid_t scout = ::fork();
  if (scout == 0) ::_exit(enter_namespaces() ? 0 : 1);
  int status = 1;
  return scout > 0 && ::waitpid(scout, &status, 0) == scout && status == 0;
}

// Without IPv6 this fails, and a proxy answers 502 for an allowed host, which tells as much.
void route_stand_in() {
  const UniqueFd control(::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  in6_rtmsg route{};
  ::inet_pton(AF_INET6, stand_in_address, &route.rtmsg_dst);
  route.rtmsg_dst_len = 128;
  route.rtmsg_type = RTN_LOCAL;
  route.rtmsg_flags = RTF_UP | RTF_LOCAL;
  route.rtmsg_ifindex = static_cast<int>(::if_nametoindex("lo"));
  ::ioctl(control.get(), SIOCADDRT, &route);
}

}  // namespace

bool leave_the_network(const Strings& hosts, const std::string& scratch_folder) {
  if (!namespaces_work()) return false;
  if (!enter_namespaces()) throw SystemError("enter a network namespace", errno);
  route_stand_in();
  std::array<char, 256> own_name{};
  ::gethostname(own_name.data(), own_name.size() - 1);
  std::string table = fmt::format("127.0.0.1 localhost {}\n", own_name.data());
  for (const auto& host : hosts) table += fmt::format("{} {}\n", stand_in_address, host);
  const std::string file = scratch_folder + "/hosts";
  write_atomically(file, table);
  if (::mount(file.c_str(), "/etc/hosts", nullptr, MS_BIND, nullptr) != 0)
    throw SystemError("stand in for /etc/hosts", errno);
  return true;
}

}  // namespace sandcast::verify
