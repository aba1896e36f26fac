#include "model/wildcards.hpp"

#include <algorithm>
#include <utility>

#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast {
namespace {

std::string child_of(const std::string& folder, std::string_view name) {
  return (folder == "/" ? "/" : folder + "/").append(name);
}

}  // namespace

Strings Expander::matches(const std::string& root, std::string_view pattern) {
  Strings found;
  match(root, text::split(pattern, '/'), false, found);
  return found;
}

const Strings& Expander::names_in(const std::string& folder) {
  const auto [known, is_new] = names_.try_emplace(folder);
  if (is_new) known->second = disk_.list(folder);
  return known->second;
}

bool Expander::holds_sources(const std::string& folder, const std::string& name) {
  // Caches and virtual environments mark themselves, whatever they are called.
  const Strings& names = names_in(folder);
  const auto has = [&](const char* mark) { return std::binary_search(names.begin(), names.end(), mark); };
  return !has("CACHEDIR.TAG") && !has("pyvenv.cfg") && !has("CMakeCache.txt") &&
         !text::is_one_of(name, {".git", "node_modules", "__pycache__"});
}

// `root` and the folders below it that `**` stands for, shallowest first.
const Strings& Expander::folders_from(const std::string& root) {
  const auto [known, is_new] = folders_.try_emplace(root, Strings{root});
  Strings& folders = known->second;
  std::size_t looked_at = 0;
  for (std::size_t i = 0; is_new && i < folders.size() && path::depth(folders[i]) < path::depth(root) + depth_; ++i) {
    for (const auto& name : names_in(folders[i])) {
      if (++looked_at > max_names_) return folders;
      std::string below = child_of(folders[i], name);
      if (enters_(folders[i], name) && disk_.entry_kind(below) == FileKind::directory)
        folders.push_back(std::move(below));
    }
  }
  return folders;
}

void Expander::match(const std::string& at, std::span<const std::string_view> parts, bool must_exist, Strings& found) {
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

FileRules with_wildcards_expanded(FileRules rules, const Disk& disk) {
  Expander expander(disk, wildcard_depth, npos, [&](const std::string& folder, const std::string& name) {
    return expander.holds_sources(folder, name);
  });
  for (Entries* entries : {&rules.writable, &rules.read_only, &rules.hidden, &rules.readable}) {
    for (const auto& entry : std::exchange(*entries, {})) {
      // A project's own name may hold brackets, so whatever exists as written is taken as written.
      std::string root = entry.value;
      while (glob::has_wildcard(root) && disk.entry_kind(root) == FileKind::missing) root = path::parent(root);
      const std::string rest = path::relative(entry.value, root);
      for (auto& place : glob::has_wildcard(rest) ? expander.matches(root, rest) : Strings{entry.value})
        entries->push_back({std::move(place), entry.origin, entry.is_file});
    }
  }
  return rules;
}

}  // namespace sandcast
