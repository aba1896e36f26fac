#include "targets/common/formatters.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/rules_file.hpp"
#include "targets/common/ignore_file.hpp"

namespace sandcast::targets {
namespace {

bool matches_one(const Strings& patterns, std::string_view name) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const auto& pattern) { return glob::matches(pattern, name); });
}

}  // namespace

bool Formatter::is_in_use(const Site& site, const Disk& disk) const {
  const Strings present = disk.list(site.project());
  const std::string manifest = disk.read(site.absolute("./package.json")).value_or("");
  return !site.on_disk || std::any_of(packages.begin(), packages.end(), [&](const auto& name) {
    return text::contains(manifest, name);
  }) || std::any_of(present.begin(), present.end(), [&](const auto& name) { return matches_one(signs, name); });
}

Strings Formatter::opens(const Strings& files, const Site& site, const Disk& disk) const {
  if (!content.empty() && disk.exists(path::join(site.project(), ignore_file))) return {};
  // Each of its ignore files counts by itself.
  std::vector<IgnoreRules> ignored(also_obeys.size() + 1);
  for (std::size_t at = 0; at < ignored.size() && !files.empty(); ++at)
    ignored[at].read(disk.read(path::join(site.project(), at == 0 ? ignore_file : also_obeys[at - 1])).value_or(""));
  Strings opened;
  for (const auto& file : files) {
    const std::string below = path::relative(file, site.project());
    const auto skips_it = [&](const IgnoreRules& rules) { return rules.ignores(below); };
    if (matches_one(names, path::basename(file)) && std::none_of(ignored.begin(), ignored.end(), skips_it))
      opened.push_back(file);
  }
  return opened;
}

const std::vector<Formatter>& formatters() {
  static const auto all = [] {
    std::vector<Formatter> rows;
    const Node file = rules_file("settings.toml");
    for (const Node& row : file["formatter"].items) {
      rows.push_back({row["tool"].text, row["ignore_file"].text, row["content"].text, row["also_obeys"].strings(),
                      row["opens"].strings(), row["signs"].strings(), row["packages"].strings()});
    }
    return rows;
  }();
  return all;
}

}  // namespace sandcast::targets
