#include "targets/common/hidden_settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "document/parse.hpp"
#include "model/host.hpp"
#include "model/rules_file.hpp"
#include "targets/common/gaps.hpp"
#include "targets/common/npm_settings.hpp"
#include "targets/common/npmrc.hpp"

namespace sandcast::targets {
namespace {

const Node& settings_rules() {
  static const Node file = rules_file("settings.toml");
  return file;
}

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
Strings mirror_hosts(const Node& mirror, std::string_view content) {
  Strings hosts;
  const std::string& start = mirror["start"].text;
  for (auto at = content.find(start); at < content.size(); at = content.find(start, at)) {
    const auto part = content.substr(at, content.find(mirror["stop"].text, at) - at);
    at += part.size();
    const auto sign = part.find("://");
    if (sign == npos) continue;
    const auto url = parse_url("https" + std::string(part.substr(sign, part.find_first_of("\"'< \t\n", sign) - sign)));
    if (url && is_valid_host(url->endpoint.host)) text::add_once(hosts, url->endpoint.host);
  }
  return hosts;
}

// Tables that are keyed by a registry or scope stand for all that they hold.
void add_dotted_keys(const Node& table, const std::string& start, Strings& names) {
  for (const Node& item : table.items) {
    if (item.kind == Node::Kind::table && start.empty() && !item.key.starts_with("npm")) {
      add_dotted_keys(item, item.key + ".", names);
    } else {
      names.push_back(start + item.key);
    }
  }
}

// The names of the settings in a hidden file, but for the secrets that it is hidden for.
Strings setting_names(const Node& hidden, const std::string& file, const Disk& disk) {
  const std::string content = without_comments(disk.read(file).value_or(""));
  Strings names;
  if (hidden["names"].text == "document") {
    add_dotted_keys(read_if_valid(disk, file), "", names);
  } else if (hidden["names"].text == "properties") {
    for (const auto line : text::lines(content)) {
      if (text::contains(line, "=")) names.emplace_back(text::trim(line.substr(0, line.find('='))));
    }
  } else if (hidden["names"].text == "xml") {
    for (const std::string name : {"localRepository", "offline", "mirrors", "proxies", "profiles", "pluginGroups"}) {
      if (text::contains(content, "<" + name + ">")) names.push_back(name);
    }
  }
  std::erase_if(names, [](const std::string& name) { return is_secret_name(name) || name.starts_with("npmAuth"); });
  return names;
}

void tell_lost_settings(const Node& hidden, const Enforced& enforced, const Site& site, const Disk& disk,
                        GapList& gaps) {
  const std::string file = site.absolute(hidden["file"].text);
  if (!hidden["names"].present() || !disk.is_file(file) || enforced.files.read(file).allowed) return;

  const Strings names = setting_names(hidden, file, disk);
  if (names.empty()) return;
  // As one example, so that the list is not cut short.

  gaps.add("lost-settings",
           fmt::format("Hiding {} hides these settings from sandboxed {}: {{}}. Put those that matter into {}.",
                       hidden["file"].text, hidden["tool"].text, hidden["instead"].text),
           text::join(names, ", "));
}

bool is_named_elsewhere(const Node& mirror, const Enforced& enforced, const Site& site, const Disk& disk) {
  const std::string& variable = mirror["variable"].text;
  const std::string in_project = disk.read(site.absolute(mirror["project_file"].text)).value_or("");
  return (!value_of(site.environment, variable).empty() && !enforced.unsets(variable)) ||
         text::contains(without_comments(in_project), mirror["project_word"].text);
}

}  // namespace

void add_stand_ins(Enforced& enforced, const Site& site, const Disk& disk) {
  for (const Node& group : settings_rules()["variable"].items) {
    if (platform_named(group["platform"].text).value_or(site.platform) != site.platform) continue;
    for (const auto& name : group["names"].strings())
      enforced.set_env.push_back({name, group["value"].text, group["appends"].is_true()});
  }
  for (const Node& hidden : settings_rules()["hidden"].items) {
    const Node& stand_in = hidden["stand_in"];
    const std::string file = site.absolute(hidden["file"].text);
    if (!stand_in.present() || !disk.is_file(file) || enforced.files.read(file).allowed) continue;
    const std::string& variable = stand_in["variable"].text;
    if (variable.empty()) {
      // Seatbelt cannot put one file in the place of another.
      if (site.platform == Platform::linux_os) enforced.stand_ins.push_back({file, stand_in["content"].text});
      continue;
    }
    const std::string kept = harmless_npm_settings(disk.read(file).value_or(""));
    if (kept.empty() || site.environment.contains(variable) || site.environment.contains(text::lower(variable)))
      continue;
    enforced.stand_ins.push_back({file, kept, path::join(site.state_dir(), stand_in["copy"].text)});
    enforced.set_env.push_back({variable, enforced.stand_ins.back().path});
  }
}

void find_lost_settings(Enforced& enforced, const Site& site, const Disk& disk) {
  GapList gaps;
  for (const Node& hidden : settings_rules()["hidden"].items) {
    tell_lost_settings(hidden, enforced, site, disk, gaps);
    const Node& mirror = hidden["mirror"];
    const Strings signs = hidden["signs"].strings();
    const auto is_there = [&](const std::string& sign) { return disk.exists(site.absolute(sign)); };
    if (!mirror.present() || (site.on_disk && std::none_of(signs.begin(), signs.end(), is_there))) continue;
    const std::string file = site.absolute(hidden["file"].text);
    if (enforced.files.read(file).allowed || is_named_elsewhere(mirror, enforced, site, disk)) continue;
    for (const auto& host : mirror_hosts(mirror, without_comments(disk.read(file).value_or("")))) {
      enforced.lost_registries.push_back({host, file, hidden["programs"].strings()});
      gaps.add("hidden-mirror",
               fmt::format("Hiding {} hides its mirror {{}}, so {}'s downloads can fail. {}", hidden["file"].text,
                           hidden["tool"].text, mirror["remedy"].text),
               host);
    }
  }
  find_lost_npm_settings(enforced, site, disk, gaps);
  gaps.append_to(enforced.gaps);
}

}  // namespace sandcast::targets
