// The one way analysis sees files: read-only, bounded, replaceable in tests, and safe to call from any thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/text.hpp"

namespace sandcast {

enum class FileKind { missing, file, directory, symlink, other };

// The largest config, manifest or script that is read.
inline constexpr std::size_t max_config_bytes = std::size_t{8} << 20U;

// Paths are absolute and normalised.
class Disk {
 public:
  virtual ~Disk() = default;

  // Does not follow a final symlink.
  virtual FileKind entry_kind(const std::string& path) const = 0;
  // Nothing when it is missing, unreadable, not a regular file, or larger than `limit`.
  virtual std::optional<std::string> read_up_to(const std::string& path, std::size_t limit) const = 0;
  // Sorted names; empty when the folder cannot be read.
  virtual Strings list(const std::string& folder) const = 0;
  virtual std::optional<std::string> link_target(const std::string& path) const = 0;
  // Where a program on this machine finds what this disk shows there; nothing for what is held in memory.
  virtual std::optional<std::string> real_place(const std::string& path) const = 0;
  // The sorted paths in the index of a git folder, from the root of its working tree. Never null.
  virtual std::shared_ptr<const Strings> tracked_files(const std::string& git_dir) const;

  // Follows every symlink that exists along the way; a missing tail, or a loop, stays as it is. Spelled as below.
  std::string resolve(const std::string& path) const;
  // Without /private where this disk has a Mac's links into it. All of sandcast uses that spelling.
  std::string spelled(const std::string& path) const;
  // As the kernel names it, for an enforcer that compares names.
  std::string resolve_fully(const std::string& path) const;
  // Follows symlinks.
  FileKind kind(const std::string& path) const;
  bool exists(const std::string& path) const { return kind(path) != FileKind::missing; }
  bool is_file(const std::string& path) const { return kind(path) == FileKind::file; }
  bool is_directory(const std::string& path) const { return kind(path) == FileKind::directory; }

  std::optional<std::string> read(const std::string& path) const { return read_up_to(path, max_config_bytes); }
  // The first bytes of a regular file of any size; fewer, or none, if it cannot be read.
  std::string read_start(const std::string& path, std::size_t bytes) const;
  // As read(), without byte-order mark and CRLF.
  std::optional<std::string> read_text(const std::string& path) const;
  // For files that must not be passed over in silence: nothing only when missing, else the bytes or an InputError.
  std::optional<std::string> read_config(const std::string& path) const;
};

// This machine's files.
const Disk& real_disk();

// Files held in memory, over an optional disk beneath. Shows a config as if it had been written.
class MemoryDisk : public Disk {
 public:
  MemoryDisk() = default;
  explicit MemoryDisk(const Disk* beneath) : beneath_(beneath) {}

  // Parent folders come into being as needed.
  void put_file(const std::string& path, std::string content);
  void put_directory(const std::string& path);
  void put_symlink(const std::string& path, std::string target);
  void remove(const std::string& path);
  void put_tracked_files(const std::string& git_dir, Strings files);

  FileKind entry_kind(const std::string& path) const override;
  std::optional<std::string> read_up_to(const std::string& path, std::size_t limit) const override;
  Strings list(const std::string& folder) const override;
  std::optional<std::string> link_target(const std::string& path) const override;
  std::optional<std::string> real_place(const std::string& path) const override;
  std::shared_ptr<const Strings> tracked_files(const std::string& git_dir) const override;

 private:
  struct Entry {
    FileKind kind = FileKind::missing;
    std::string content;
  };
  void put(const std::string& path, Entry entry);

  const Disk* beneath_ = nullptr;
  std::map<std::string, Entry> entries_;
  std::set<std::string, std::less<>> names_;  // the last part of each of those paths
  bool has_symlinks_ = false;
  std::map<std::string, std::shared_ptr<const Strings>> tracked_;
};

}  // namespace sandcast
