// OpenHands: the mounts and limits of its Docker sandbox.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "document/parse.hpp"
#include "targets/common/hidden_settings.hpp"
#include "targets/common/literal.hpp"
#include "targets/container/mounts.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::targets::container {
namespace {

constexpr std::string_view config_name = "config.toml";
constexpr std::string_view workspace = "/workspace";
constexpr std::string_view mask_name = "empty-";

// The container has a home of its own, where writes succeed. Of the user's home a forecast has to know only that
// its secrets are missing; these stand for them when there is no policy to say which they are.
constexpr std::array usual_secrets{".ssh",
                                   ".gnupg",
                                   ".aws",
                                   ".azure",
                                   ".kube",
                                   ".netrc",
                                   ".npmrc",
                                   ".yarnrc.yml",
                                   ".bunfig.toml",
                                   ".m2/settings.xml",
                                   ".git-credentials",
                                   ".config/gh",
                                   ".config/gcloud",
                                   ".docker/config.json"};

// "host:container:mode" for each mount, as `volumes` and SANDBOX_VOLUMES take them. OpenHands keeps one mount for each
// host path, so each secret after the first is covered by an empty file of its own, which is added to `masks`.
Strings volumes_for(const Mounts& mounts, Survey& survey, std::vector<RenderedFile>& masks, GapList& gaps) {
  const std::string& project = mounts.shared.front().value;
  Strings volumes;
  const auto add = [&](const std::string& source, const std::string& place, std::string_view mode) {
    if (place.find_first_of(":,") != std::string::npos || !is_literal_path(place)) {
      // Leaving a guard out of a shared folder would open it.
      throw InputError(place, "OpenHands cannot mount a path with a colon, comma or wildcard in its name",
                       "Rename it.");
    }
    text::add_once(volumes, fmt::format("{}:{}:{}", source, path::rebase(place, project, workspace), mode));
  };
  for (const auto& shared : mounts.shared) {
    if (survey.missing(shared.value)) {
      gaps.add(gap::missing_grant, "A grant counts only once its path exists: {}.",
               survey.site().portable(shared.value));
    } else {
      add(shared.value, shared.value, "rw");
    }
  }
  for (const auto& folder : folders_to_pin(mounts, survey)) add(folder, folder, "rw");
  // Docker would create a missing source as a folder of root's, so only what is known to exist is named.
  const auto exists = [&](const std::string& path) {
    return survey.site().on_disk ? !survey.missing(path)
                                 : path.ends_with("/.git/hooks") || path.ends_with("/.git/config");
  };
  for (const auto& guard : mounts.read_only) {
    if (exists(guard.value)) {
      add(guard.value, guard.value, "ro");
    } else {
      gaps.add("absent-guard",
               "Only what exists now is guarded, so a command may create {}. Export again once one exists.",
               survey.site().portable(guard.value));
    }
  }
  Strings masked;
  for (const auto& secret : mounts.hidden) {
    for (const auto& match : glob::has_wildcard(secret.value) ? survey.expand(secret.value) : Strings{secret.value}) {
      if (survey.disk().is_directory(match)) {
        gaps.add("secret-folder", "A folder inside the project cannot be hidden: {}.", survey.site().portable(match));
      } else if (exists(match)) {
        text::add_once(masked, match);
      }
    }
  }
  for (std::size_t i = 0; i < masked.size(); ++i) {
    const std::string name = survey.site().portable(masked[i]);
    if (i > 0) {
      masks.push_back(
          {export_path(survey.site(), fmt::format("{}{}", mask_name, i)), "", "an empty file to cover " + name});
      gaps.add("needs-masks", "The container does not start until the export's empty files are in their places: {}.",
               survey.site().portable(masks.back().path));
    }
    add(i > 0 ? masks.back().path : "/dev/null", masked[i], "ro");
  }
  return volumes;
}

class OpenHands : public Target {
 public:
  OpenHands() : Target({.name = "openhands", .title = "OpenHands", .agent = Agent::openhands}) {}

  Enforced read(const Site& site, const Disk& disk) const override {
    Enforced enforced = bare_container(site);
    enforced.network.mode = NetworkRules::Mode::open;
    // One container serves the whole conversation, and its user may install packages.
    enforced.network.connect = {{"0", built_in}};
    enforced.meet({"root", "user-ids", "other-processes"});
    FileRules& files = enforced.files;
    files.writable = {{"/", built_in}};
    for (const char* secret : usual_secrets) files.hidden.push_back({path::join(site.home, secret), built_in});

    const std::string path = export_path(site, config_name);
    const std::string volumes = parse_toml(path, disk.read_config(path).value_or("")).at("sandbox.volumes").text;
    std::map<std::string, std::vector<std::string_view>> by_source;
    for (const auto volume : text::split(volumes, ',')) {
      if (auto parts = text::split(volume, ':'); parts.size() == 3) by_source[path::normalize(parts[0])] = parts;
    }
    for (const auto& [source, parts] : by_source) {
      const Entry entry{path::rebase(parts[1], workspace, site.project()), path};
      const bool is_mask = source == "/dev/null" || source.starts_with(export_path(site, mask_name));
      (parts[2] != "ro" ? files.writable : is_mask ? files.hidden : files.read_only).push_back(entry);
    }
    return enforced;
  }

  Enforced read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    Enforced enforced = Target::read_back(policy, site, disk, options);
    const Entries& writable = enforced.files.writable;
    for (const auto& secret : policy.of(RuleKind::deny_read)) {
      const std::string path = secret.absolute_target(site);
      const auto shares_it = [&](const Entry& mount) {
        return !mount.is_built_in() && path::is_within(path, mount.value);
      };
      if (std::none_of(writable.begin(), writable.end(), shares_it))
        enforced.files.hidden.push_back({path, built_in, secret.is_file});
    }
    find_lost_settings(enforced, site, disk);
    return enforced;
  }

  Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const override {
    Survey survey(site, disk);
    GapList gaps;
    gaps.add("no-host-list",
             "OpenHands has no host list, and needs its container's network itself: commands reach every host, and "
             "your local network.");
    gaps.add(
        "container-writes",
        "Writes outside the mounts, to caches too, succeed but stay in the container, where commands can be root.");
    gaps.add("openhands-generation",
             "OpenHands 1.x reads only the variables; the limits, image and runtime in config.toml are for 0.x.");
    std::vector<RenderedFile> masks;
    const std::string volumes =
        text::join(volumes_for(plan_mounts(policy, survey, options, gaps), survey, masks, gaps), ",");

    std::string config = fmt::format(
        "# Written by `sandcast export`. Merge it into OpenHands' config.toml, or pass it with --config-file.\n"
        "# OpenHands 1.x takes the value of `volumes` from the variable SANDBOX_VOLUMES instead.\n"
        "[core]\nruntime = \"docker\"\n\n[sandbox]\nvolumes = {}\nuse_host_network = false\n",
        string_literal(volumes));
    if (!options.image.empty()) config += fmt::format("base_container_image = {}\n", string_literal(options.image));
    config += "\n[sandbox.docker_runtime_kwargs]\npids_limit = 1024\nmem_limit = \"4g\"\n";
    if (options.gvisor) config += "runtime = \"runsc\"\n";
    const std::string variables =
        fmt::format("export RUNTIME=docker\nexport SANDBOX_VOLUMES={}\n", text::shell_quote(volumes));

    Rendering rendering{.files = {{export_path(site, config_name), config, "the sandbox's mounts and limits"},
                                  {export_path(site, "openhands.env"), variables,
                                   "the same mounts as variables, to source before starting OpenHands 1.x"}}};
    rendering.files.insert(rendering.files.end(), masks.begin(), masks.end());
    gaps.append_to(rendering.gaps);
    return rendering;
  }
};

}  // namespace
}  // namespace sandcast::targets::container

const sandcast::targets::Target& sandcast::targets::openhands_target() {
  static const container::OpenHands target;
  return target;
}
