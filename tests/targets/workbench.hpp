// An ordinary repository on an in-memory disk, and a policy to render into it.
#pragma once

#include <algorithm>

#include "support/test.hpp"
#include "targets/target.hpp"

namespace sandcast::test {

struct Workbench {
  explicit Workbench(std::string_view name, Platform platform = Platform::linux_os)
      : target(targets::target_named(name)), site(example_site(platform)) {
    put("./.git/config", "");
    disk.put_directory(at("./.git/hooks"));
    disk.put_directory("/tmp");
  }

  std::string at(std::string_view portable) const { return site.absolute(portable); }
  void put(std::string_view portable, std::string content) { disk.put_file(at(portable), std::move(content)); }
  std::string content(std::string_view portable) const { return disk.read(at(portable)).value_or(""); }
  void add(RuleKind kind, std::string rule_target, bool is_file = false, bool asks = false) {
    Rule rule(kind, std::move(rule_target), "", is_file);
    rule.asks = asks;
    policy.add(std::move(rule));
  }

  Enforced today() const { return target.read(site, disk); }
  Enforced proposed() const { return target.read_back(policy, site, disk, options); }
  targets::Rendering render() const { return target.render(policy, site, disk, options); }
  // Writes the rendering; false when that changed nothing.
  bool apply() {
    const auto rendering = render();
    bool changed = !rendering.folders.empty();
    for (const auto& folder : rendering.folders) disk.put_directory(folder);
    for (const auto& file : rendering.files) {
      changed = changed || disk.read(file.path) != file.content;
      disk.put_file(file.path, file.content);
    }
    return changed;
  }

  bool writes(const Enforced& enforced, std::string_view path) const { return enforced.files.write(at(path)).allowed; }
  bool reads(const Enforced& enforced, std::string_view path) const { return enforced.files.read(at(path)).allowed; }

  const targets::Target& target;
  Site site;
  MemoryDisk disk;
  Policy policy;
  targets::Options options;
};

// The text of the gaps with that code; empty when there is none.
template <class Result>
std::string gap(const Result& result, std::string_view code) {
  std::string text;
  for (const auto& one : result.gaps) text += one.kind.code == code ? one.text : "";
  return text;
}

inline Strings values(const Entries& entries) {
  Strings found;
  for (const auto& entry : entries) found.push_back(entry.value);
  return found;
}

}  // namespace sandcast::test
