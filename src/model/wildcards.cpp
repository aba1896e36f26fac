#include "model/wildcards.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast {
namespace {

std::string child_of(const std::string& folder, std::string_view name) {
  return (folder == "/" ? "/" : folder + "/").append(name);
}

// Lists each folder once, however many patterns pass through it.
class Expander {
 public:
  explicit Expander(const Disk& disk) : disk_(disk) {}

  Entries expand(const Entries& entries) {
    Entries expanded;
    for (const auto& entry : entries) {
      if (!glob::has_wildcard(entry.value)) {
        expanded.push_back(entry);
        continue;
      }
      // A project's own name may hold brackets, so whatever exists as written is taken as written.
      std::string root = entry.value;
      while (glob::has_wildcard(root) && disk_.entry_kind(root) == FileKind::missing) root = path::parent(root);
      const std::string rest = path::relative(entry.value, root);
      Strings found;
      if (glob::has_wildcard(rest)) {
        match(root, text::split(rest, '/'), false, found);
      } else {
        found.push_back(entry.value);
      }
      for (auto& place : found) expanded.push_back({std::move(place), entry.origin, entry.is_file});
    }
    return expanded;
  }

 private:
  const Strings& names_in(const std::string& folder) {
    const auto [known, is_new] = names_.try_emplace(folder);
    if (is_new) known->second = disk_.list(folder);
    return known->second;
  }

  // `root` and the folders below it that `**` stands for.
  const Strings& folders_from(const std::string& root) {
    const auto [known, is_new] = folders_.try_emplace(root);
    if (is_new) gather(root, wildcard_depth, known->second);
    return known->second;
  }

  void gather(const std::string& folder, int depth, Strings& folders) {
    folders.push_back(folder);
    if (depth == 0) return;
    const Strings& names = names_in(folder);
    // Caches and virtual environments mark themselves, whatever they are called.
    const auto has = [&](const char* name) { return std::binary_search(names.begin(), names.end(), name); };
    if (has("CACHEDIR.TAG") || has("pyvenv.cfg") || has("CMakeCache.txt")) return;
    for (const auto& name : names) {
      if (text::is_one_of(name, {".git", "node_modules", "__pycache__"})) continue;
      const std::string below = child_of(folder, name);
      if (disk_.entry_kind(below) == FileKind::directory) gather(below, depth - 1, folders);
    }
  }

  void match(const std::string& at, std::span<const std::string_view> parts, bool must_exist, Strings& found) {
    if (parts.empty() || (parts.size() == 1 && parts[0] == "**")) {
      found.push_back(at);
    } else if (parts[0] == "**") {
      for (const auto& folder : folders_from(at)) match(folder, parts.subspan(1), true, found);
    } else if (glob::has_wildcard(parts[0])) {
      for (const auto& name : names_in(at)) {
        if (glob::matches(parts[0], name)) match(child_of(at, name), parts.subspan(1), false, found);
      }
    } else if (parts.size() == 1 && !must_exist) {
      if (disk_.is_directory(at)) found.push_back(child_of(at, parts[0]));
    } else if (const Strings& names = names_in(at); std::binary_search(names.begin(), names.end(), parts[0])) {
      match(child_of(at, parts[0]), parts.subspan(1), false, found);
    }
  }

  const Disk& disk_;
  std::map<std::string, Strings> names_;
  std::map<std::string, Strings> folders_;
};

}  // namespace

FileRules with_wildcards_expanded(FileRules rules, const Disk& disk) {
  Expander expander(disk);
  for (Entries* entries : {&rules.writable, &rules.read_only, &rules.hidden, &rules.readable}) {
    *entries = expander.expand(*entries);
  }
  return rules;
}

}  // namespace sandcast
