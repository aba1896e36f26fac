#include "infer/memo.hpp"

namespace sandcast::infer {
namespace {

// Bounds memory on a history that names millions of paths. Past it, answers are worked out afresh.
constexpr std::size_t max_remembered = 100'000;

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
  return *kinds_.get(path, [&] { return beneath_.entry_kind(path); });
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

}  // namespace sandcast::infer
