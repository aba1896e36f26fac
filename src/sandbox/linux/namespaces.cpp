#include "sandbox/linux/namespaces.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/unique_fd.hpp"

namespace sandcast::sandbox {
namespace {

bool write_setting(const char* file, std::string_view value) {
  const UniqueFd fd(::open(file, O_WRONLY | O_CLOEXEC));
  return fd && write_all(fd.get(), value);
}

}  // namespace

pid_t clone_process(unsigned long flags) {
  return static_cast<pid_t>(::syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, nullptr));
}

void exit_now(int status) {
  for (;;) ::syscall(SYS_exit_group, status);
}

bool close_all_but(std::span<int> kept) {
  std::ranges::sort(kept);
  int from = 3;
  for (const int fd : kept) {
    if (fd > from && ::syscall(SYS_close_range, from, fd - 1, 0) != 0) return false;
    from = std::max(from, fd + 1);
  }
  return ::syscall(SYS_close_range, from, ~0U, 0) == 0;
}

Identity::Identity()
    : user_map_(fmt::format("{0} {0} 1", ::geteuid())), group_map_(fmt::format("{0} {0} 1", ::getegid())) {}

bool Identity::keep() const {
  return write_setting("/proc/self/setgroups", "deny") && write_setting("/proc/self/uid_map", user_map_) &&
         write_setting("/proc/self/gid_map", group_map_);
}

bool raise_loopback() {
  const UniqueFd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq device{};
  std::memcpy(device.ifr_name, "lo", 3);
  device.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  return socket && ::ioctl(socket.get(), SIOCSIFFLAGS, &device) == 0;
}

std::string namespace_remedy(const Disk& disk) {
  const auto is_set_to = [&](const std::string& setting, std::string_view value) {
    return text::trim(disk.read("/proc/sys/" + setting).value_or("")) == value;
  };
  if (is_set_to("kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "AppArmor limits user namespaces here, as on Ubuntu 24.04. Put\n"
           "    abi <abi/4.0>,\n"
           "    profile sandcast /PATH/TO/sandcast flags=(unconfined) { userns, }\n"
           "  in /etc/apparmor.d/sandcast, then run `sudo apparmor_parser -r /etc/apparmor.d/sandcast`.";
  }
  if (is_set_to("kernel/unprivileged_userns_clone", "0")) {
    return "User namespaces are switched off: `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  }
  for (const std::string kind : {"user", "mnt", "pid", "ipc", "net"}) {
    if (is_set_to("user/max_" + kind + "_namespaces", "0")) {
      return "These are switched off: `sudo sysctl user.max_" + kind + "_namespaces=16384`.";
    }
  }
  return "Run outside any other sandbox or chroot; a container needs a seccomp profile that allows user namespaces.";
}

}  // namespace sandcast::sandbox
