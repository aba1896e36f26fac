#include "analysis/seeds.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/rules_file.hpp"

namespace sandcast::analysis {
namespace {

constexpr std::size_t max_seeded_folders = 40;

bool is_marker(const Node& seed, std::string_view name) {
  const auto& files = seed["files"].items;
  return std::any_of(files.begin(), files.end(), [&](const Node& file) { return glob::matches(file.text, name); });
}

std::set<std::string> folders_with_manifests(const Node& table, const Site& site, const Disk& disk) {
  std::set<std::string> folders{site.project()};
  if (!site.repository) return folders;
  const auto& seeds = table["seed"].items;
  const auto tracked = disk.tracked_files(site.repository->git_dir);
  for (const auto& file : *tracked) {
    const auto is_its = [name = path::basename(file)](const Node& seed) { return is_marker(seed, name); };
    if (folders.size() < max_seeded_folders && std::count(file.begin(), file.end(), '/') <= 2 &&
        std::any_of(seeds.begin(), seeds.end(), is_its))
      folders.insert(path::parent(path::join(site.project(), file)));
  }
  return folders;
}

}  // namespace

std::vector<Seed> seeds_of(const Site& site, const Disk& disk) {
  static const Node table = rules_file("seeds.toml");
  std::vector<Seed> found;
  std::map<std::string, const Node*> at_root;  // by kind
  for (const auto& folder : folders_with_manifests(table, site, disk)) {
    const Strings names = disk.list(folder);
    Strings kinds;
    for (const Node& own : table["seed"].items) {
      const std::string& kind = own["kind"].text;
      if (text::is_one_of(kind, kinds) ||
          std::none_of(names.begin(), names.end(), [&](const auto& name) { return is_marker(own, name); }))
        continue;
      kinds.push_back(kind);
      if (folder == site.project()) at_root[kind] = &own;
      // A workspace's package has no lockfile of its own, and goes by the root's.
      const Node& seed = is_marker(own, "package.json") && at_root.contains(kind) ? *at_root[kind] : own;
      for (const auto& command : seed["commands"].strings()) found.push_back({command, folder});
      const Node scripts = seed["runner"].present() ? read_if_valid(disk, folder + "/package.json")["scripts"] : Node();
      for (const auto& name : table.at("node.scripts").strings()) {
        if (scripts[name].present()) found.push_back({seed["runner"].text + " " + name, folder});
      }
    }
  }
  return found;
}

}  // namespace sandcast::analysis
