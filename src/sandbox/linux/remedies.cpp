#include "sandbox/linux/remedies.hpp"

namespace sandcast::sandbox {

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
