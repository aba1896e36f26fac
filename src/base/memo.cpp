#include "base/memo.hpp"

#include "base/path.hpp"

namespace sandcast {
namespace {

// Bounds memory on a history that names millions of paths. Past it, answers are worked out afresh.
constexpr std::size_t max_remembered = 100'000;
// Bounds the walk up through a path's folders.
constexpr std::size_t longest_path = 512;

}  // namespace

std::shared_ptr<const void> Memo::find(const std::string& key) const {
  const std::shared_lock lock(mutex_);
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : found->second;
}

void Memo::keep(const std::string& key, std::shared_ptr<const void> value) const {
  const std::unique_lock lock(mutex_);
  if (values_.size() < max_remembered) values_.emplace(key, std::move(value));
}

FileKind CachedDisk::entry_kind(const std::string& path) const {
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = kinds_.find(path); known != kinds_.end()) return known->second;
  }
  // Most paths that are asked about are guards or operands below a folder that does not exist.
  const bool may_exist = path.rfind('/') == 0 || !path::is_absolute(path) || path.size() > longest_path ||
                         entry_kind(path::parent(path)) != FileKind::missing;
  if (!may_exist) return FileKind::missing;
  const FileKind kind = beneath_.entry_kind(path);
  const std::unique_lock lock(mutex_);
  if (kinds_.size() < max_remembered) kinds_.emplace(path, kind);
  return kind;
}

std::optional<std::string> CachedDisk::read_up_to(const std::string& path, std::size_t limit) const {
  return entry_kind(path) == FileKind::missing ? std::nullopt : beneath_.read_up_to(path, limit);
}

Strings CachedDisk::list(const std::string& folder) const {
  return *listings_.get(folder, [&] { return beneath_.list(folder); });
}

std::optional<std::string> CachedDisk::link_target(const std::string& path) const {
  return beneath_.link_target(path);
}

}  // namespace sandcast
