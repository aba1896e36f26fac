// The disk of another machine, as far as we have it: its home folder, kept somewhere else here.
#pragma once

#include "base/disk.hpp"
#include "base/path.hpp"

namespace sandcast::analysis {

class RecordedDisk : public Disk {
 public:
  RecordedDisk(std::string recorded_home, std::string kept_at)
      : recorded_home_(std::move(recorded_home)), kept_at_(std::move(kept_at)) {}

  FileKind entry_kind(const std::string& path) const override {
    if (path::is_within(recorded_home_, path)) return FileKind::directory;
    return has(path) ? real_disk().entry_kind(here(path)) : FileKind::missing;
  }
  std::optional<std::string> read_up_to(const std::string& path, std::size_t limit) const override {
    return has(path) ? real_disk().read_up_to(here(path), limit) : std::nullopt;
  }
  Strings list(const std::string& folder) const override {
    return has(folder) ? real_disk().list(here(folder)) : Strings();
  }
  std::optional<std::string> link_target(const std::string& path) const override {
    return has(path) ? real_disk().link_target(here(path)) : std::nullopt;
  }

  std::optional<std::string> real_place(const std::string& path) const override {
    return has(path) ? std::optional(here(path)) : std::nullopt;
  }

 private:
  bool has(const std::string& path) const { return path::is_within(path, recorded_home_); }
  std::string here(const std::string& path) const { return path::rebase(path, recorded_home_, kept_at_); }

  std::string recorded_home_;
  std::string kept_at_;
};

}  // namespace sandcast::analysis
