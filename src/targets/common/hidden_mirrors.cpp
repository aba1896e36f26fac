#include "targets/common/hidden_mirrors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/glob.hpp"
#include "model/host.hpp"
#include "targets/common/gaps.hpp"

namespace sandcast::targets {
namespace {

struct MirrorSetting {
  std::string_view tool;
  std::string_view programs;
  std::array<std::string_view, 2> signs;  // project files that show the tool is in use
  std::string_view file;
  std::string_view start;  // the mirror's address lies between this and `stop`
  std::string_view stop;
  std::string_view project_file;  // names the mirror too when it holds `project_word`
  std::string_view project_word;
  std::string_view variable;
  std::string_view remedy;
};

constexpr std::array<MirrorSetting, 3> mirror_settings{{
    {"Yarn",
     "yarn yarnpkg",
     {"./yarn.lock", "./.yarnrc.yml"},
     "~/.yarnrc.yml",
     "npmRegistryServer",
     "\n",
     "./.yarnrc.yml",
     "npmRegistryServer",
     "YARN_NPM_REGISTRY_SERVER",
     "Set npmRegistryServer in the project's .yarnrc.yml."},
    {"Bun",
     "bun bunx",
     {"./bun.lock", "./bun.lockb"},
     "~/.bunfig.toml",
     "registry",
     "\n",
     "./bunfig.toml",
     "registry",
     "BUN_CONFIG_REGISTRY",
     "Set install.registry in the project's bunfig.toml."},
    {"Maven",
     "mvn mvnd mvnw",
     {"./pom.xml", "./mvnw"},
     "~/.m2/settings.xml",
     "<mirror>",
     "</mirror>",
     "./.mvn/maven.config",
     "settings",
     "",
     "Copy the mirror, without passwords, to a settings file, and name that with --settings in .mvn/maven.config."},
}};

std::string without_comments(std::string_view content) {
  std::string kept;
  for (const auto line : text::lines(content)) {
    if (!text::trim(line).starts_with('#')) kept.append(line) += '\n';
  }
  for (auto start = kept.find("<!--"); start != npos; start = kept.find("<!--", start))
    kept.erase(start, kept.find("-->", start) - start);
  return kept;
}

// Hosts only, since an address may hold a token.
Strings mirror_hosts(const MirrorSetting& setting, std::string_view content) {
  Strings hosts;
  for (auto at = content.find(setting.start); at < content.size(); at = content.find(setting.start, at)) {
    const auto part = content.substr(at, content.find(setting.stop, at) - at);
    at += part.size();
    const auto sign = part.find("://");
    if (sign == npos) continue;
    const auto url = parse_url("https" + std::string(part.substr(sign, part.find_first_of("\"'< \t\n", sign) - sign)));
    if (url && is_valid_host(url->endpoint.host)) text::add_once(hosts, url->endpoint.host);
  }
  return hosts;
}

bool is_named_elsewhere(const MirrorSetting& setting, const Enforced& enforced, const Site& site, const Disk& disk) {
  const auto removes_it = [&](const Entry& pattern) { return glob::matches(pattern.value, setting.variable); };
  const bool in_variable = !value_of(site.environment, setting.variable).empty() &&
                           std::none_of(enforced.unset_env.begin(), enforced.unset_env.end(), removes_it);
  return in_variable || text::contains(without_comments(disk.read(site.absolute(setting.project_file)).value_or("")),
                                       setting.project_word);
}

}  // namespace

void find_hidden_mirrors(Enforced& enforced, const Site& site, const Disk& disk) {
  GapList gaps;
  for (const auto& setting : mirror_settings) {
    const auto is_there = [&](std::string_view sign) { return disk.exists(site.absolute(sign)); };
    if (site.on_disk && std::none_of(setting.signs.begin(), setting.signs.end(), is_there)) continue;
    const std::string file = site.absolute(setting.file);
    if (enforced.files.read(file).allowed || is_named_elsewhere(setting, enforced, site, disk)) continue;
    for (const auto& host : mirror_hosts(setting, without_comments(disk.read(file).value_or("")))) {
      enforced.lost_registries.push_back({host, file, text::words(setting.programs)});
      gaps.add("hidden-mirror",
               fmt::format("Hiding {} hides its mirror {{}}, so {}'s downloads can fail. {}", setting.file,
                           setting.tool, setting.remedy),
               host);
    }
  }
  gaps.append_to(enforced.gaps);
}

}  // namespace sandcast::targets
