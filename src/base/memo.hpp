// Remembers what was worked out from the disk, which is taken not to change meanwhile.
#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include "base/disk.hpp"

namespace sandcast {

// Safe to share between threads. A key must always be asked for with the same type.
class Memo {
 public:
  template <typename Make, typename T = std::invoke_result_t<Make>>
  std::shared_ptr<const T> get(const std::string& key, const Make& make) const {
    if (auto found = find(key)) return std::static_pointer_cast<const T>(found);
    auto made = std::make_shared<const T>(make());
    keep(key, made);
    return made;
  }

 private:
  std::shared_ptr<const void> find(const std::string& key) const;
  void keep(const std::string& key, std::shared_ptr<const void> value) const;

  mutable std::shared_mutex mutex_;
  mutable std::unordered_map<std::string, std::shared_ptr<const void>> values_;
};

// Asks the disk beneath about each path once. Contents are not kept: what is parsed from them is.
class CachedDisk : public Disk {
 public:
  explicit CachedDisk(const Disk& beneath) : beneath_(beneath) {}

  FileKind entry_kind(const std::string& path) const override;
  std::optional<std::string> read_up_to(const std::string& path, std::size_t limit) const override;
  Strings list(const std::string& folder) const override;
  std::optional<std::string> link_target(const std::string& path) const override;
  std::optional<std::string> real_place(const std::string& path) const override { return beneath_.real_place(path); }
  std::shared_ptr<const Strings> tracked_files(const std::string& git_dir) const override {
    return beneath_.tracked_files(git_dir);
  }

 private:
  const Disk& beneath_;
  mutable std::shared_mutex mutex_;
  mutable std::unordered_map<std::string, FileKind> kinds_;
  Memo listings_;
};

}  // namespace sandcast
