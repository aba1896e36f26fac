#include "audit/machine.hpp"

namespace sandcast::audit {

std::optional<Enclosure> enclosure_of(const Site& site, const Disk& disk) {
  if (site.environment.empty()) return std::nullopt;
  const auto is_set = [&](std::string_view name) { return !value_of(site.environment, name).empty(); };
  const bool is_dev_container = is_set("REMOTE_CONTAINERS") || is_set("CODESPACES") || is_set("DEVCONTAINER");
  if (value_of(site.environment, "RUNNER_ENVIRONMENT") == "github-hosted") {
    return Enclosure{"a virtual machine that lasts one job", "RUNNER_ENVIRONMENT", false, true};
  }
  // gVisor reports the same made-up build date everywhere.
  if (text::contains(disk.read("/proc/version").value_or(""), "Sun Jan 10 15:06:54 PST 2016")) {
    return Enclosure{"a gVisor container", "/proc/version", is_dev_container, true};
  }
  for (const auto* marker : {"/.dockerenv", "/run/.containerenv"}) {
    if (disk.exists(marker)) return Enclosure{"a container", marker, is_dev_container, false};
  }
  return std::nullopt;
}

}  // namespace sandcast::audit
