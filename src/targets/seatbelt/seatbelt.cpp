// A Seatbelt profile by itself: `sandbox-exec -f sandcast.sb COMMAND`, on macOS.
#include "model/seatbelt.hpp"
#include "base/path.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/enforcers.hpp"
#include "targets/seatbelt/profile_reader.hpp"
#include "targets/target.hpp"

namespace sandcast::targets {
namespace {

constexpr const char* profile_file_name = "sandcast.sb";
constexpr std::string_view heading = "; Written by sandcast. Use it as: sandbox-exec -f sandcast.sb COMMAND\n";
constexpr std::string_view own_rules_mark = "; Rules of your own go below this line, where they are kept.\n";

// The same rules as under `sandcast run` on a Mac.
Enforced own_sandbox_on_mac(Policy policy, Site site, const Disk& disk) {
  site.platform = Platform::macos;
  policy.add({RuleKind::deny_write, std::string("./") + profile_file_name, "", true});
  return own_sandbox().read_back(policy, site, disk, {});
}

class Seatbelt : public Target {
 public:
  Seatbelt() : Target({.name = "seatbelt", .title = "Seatbelt"}) {}

  Enforced read(const Site& site, const Disk& disk) const override {
    const std::string path = path::join(site.project(), profile_file_name);
    const Enforced defaults = own_sandbox_on_mac({}, site, disk);
    Enforced enforced{.platform = site.platform, .tmpdir = defaults.tmpdir};
    enforced.expressible = {.hosts = false, .connect = true, .sockets = true};
    GapList gaps;
    if (const auto content = disk.read_config(path); content && !text::trim(*content).empty()) {
      read_profile(*content, path, enforced, gaps);
    } else {
      read_profile(seatbelt::profile(defaults, 0), built_in, enforced, gaps);
    }
    if (site.platform != Platform::macos) gaps.add("macos-only", "Seatbelt exists on macOS only.");
    gaps.append_to(enforced.gaps);
    find_lost_settings(enforced, site, disk);
    return enforced;
  }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options&) const override {
    const std::string path = path::join(site.project(), profile_file_name);
    const Enforced enforced = own_sandbox_on_mac(policy, site, disk);
    GapList gaps;
    for (const auto& host : enforced.network.allowed) {
      gaps.add("no-host-list",
               "Seatbelt knows no host names, so the network stays closed; `sandcast run` adds a proxy for {}.",
               host.value);
    }
    if (!enforced.unset_env.empty()) {
      gaps.add("no-env-rules",
               "A profile cannot drop secret variables. Start the command with `env -i`, or use `sandcast run`.");
    }
    const std::string before = text::clean(disk.read_config(path).value_or(""));
    const auto mark = before.find(own_rules_mark);
    if (mark == std::string::npos && !text::trim(before).empty()) {
      gaps.add("replaces-profile", "{} was not written by sandcast, and none of its rules is carried over.", path);
    }
    std::string content = std::string(heading) + seatbelt::profile(enforced, 0) + "\n";
    content += mark == std::string::npos ? own_rules_mark : std::string_view(before).substr(mark);
    Rendering rendering{.files = {{path, std::move(content), "the Seatbelt profile"}}, .gaps = enforced.gaps};
    gaps.append_to(rendering.gaps);
    return rendering;
  }
};

}  // namespace

const Target& seatbelt_target() {
  static const Seatbelt target;
  return target;
}

}  // namespace sandcast::targets
