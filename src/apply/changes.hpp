// Every side effect of one apply or undo, gathered in memory so that it can be shown before anything is written.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/disk.hpp"

namespace sandcast::apply {

struct FileChange {
  std::string path;                   // as the user knows it
  std::string real;                   // with every symlink followed
  std::optional<std::string> before;  // nothing: there is no such file
  std::optional<std::string> after;
  std::string purpose;
  unsigned mode = 0666;  // if the file has to be created
};

struct Changes {
  std::vector<FileChange> files;
  Strings folders;                             // to create, parents first
  std::map<std::string, std::string> configs;  // the real path of each target's main file, by the target's name

  bool empty() const { return files.empty() && folders.empty(); }
};

// Collects changes, and shows the disk as it would be with them.
class Staging {
 public:
  explicit Staging(const Disk& disk) : original_(&disk), disk_(&disk) {}

  // False when the file holds that already. An InputError if something other than a file is in its place.
  bool write(const std::string& path, std::string content, const std::string& purpose, unsigned mode = 0666);
  bool make_folder(const std::string& path);
  // For a folder that someone else will have made by then.
  void assume_folder(const std::string& path);

  const Disk& disk() const { return disk_; }
  Changes changes() const;

 private:
  const Disk* original_;
  MemoryDisk disk_;
  Changes changes_;
};

}  // namespace sandcast::apply
