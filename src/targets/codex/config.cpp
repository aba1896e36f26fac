#include "targets/codex/config.hpp"

#include "base/error.hpp"
#include "base/path.hpp"
#include "document/parse.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::targets::codex {
namespace {

constexpr int max_extends = 16;

}  // namespace

Config::Config(const Site& site, const Disk& disk, GapList& gaps) {
  const auto load = [&](const std::string& folder) {
    folders.push_back(folder);
    const std::string path = folder + "/config.toml";
    try {
      const auto content = disk.read_config(path);
      if (!content) return;
      const Node layer = parse_toml(path, *content);
      merged.merge(layer);
      for (const char* key : {"sandbox_mode", "default_permissions"}) {
        if (layer[key].present()) selector = layer[key];
      }
    } catch (const InputError& error) {
      gaps.add(gap::config_rejected, "Codex does not start until this is mended: {}.", error);
    }
  };
  if (site.on_disk) load("/etc/codex");
  load(site.home_of(Agent::codex));
  if (site.on_disk && (disk.exists("/etc/codex/requirements.toml") || disk.exists("/etc/codex/managed_config.toml"))) {
    gaps.add(gap::managed, "An administrator's files in /etc/codex may limit these settings; they were not read.");
  }

  for (const auto& folder : {main_project(site), site.project(), site.workspace}) {
    // Codex knows its folder by the real path.
    const Node& level = merged["projects"][site.on_disk ? disk.resolve_fully(folder) : folder]["trust_level"];
    if (level.present()) trusted = level.text == "trusted";
  }
  Strings in_project;
  for (std::string folder = site.workspace; path::is_within(folder, site.project()); folder = path::parent(folder)) {
    in_project.insert(in_project.begin(), path::join(folder, ".codex"));
    if (folder == "/") break;
  }
  for (const auto& folder : in_project) {
    if (folder == site.home_of(Agent::codex) || !disk.is_directory(folder)) continue;
    if (trusted) {
      load(folder);
    } else if (disk.exists(folder + "/config.toml")) {
      gaps.add(gap::untrusted, "Codex skips {} until the project is trusted.", site.portable(folder + "/config.toml"),
               folder + "/config.toml");
    }
  }
}

Node Config::profile(const std::string& name) const {
  std::vector<const Node*> chain;
  std::string next = name;
  for (; !next.empty() && !next.starts_with(':'); next = (*chain.back())["extends"].text) {
    chain.push_back(&merged["permissions"][next]);
    if (chain.back()->kind != Node::Kind::table || chain.size() > max_extends) return {};
  }
  Node whole{.kind = Node::Kind::table};
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) whole.merge(**link);
  whole.items.push_back({.kind = Node::Kind::string, .key = "extends", .text = next});
  return whole;
}

bool Config::proxy_is_on() const {
  return merged.at("features.network_proxy").is_true() || merged.at("features.network_proxy.enabled").is_true();
}

}  // namespace sandcast::targets::codex
