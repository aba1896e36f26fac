// Changing this machine's files. Failures throw SystemError.
#pragma once

#include <string>
#include <string_view>
#include "base/unique_fd.hpp"

namespace sandcast {

// Creates the folder and any missing parents.
void make_directories(const std::string& path, unsigned mode = 0777);

// Replaces the file in one step, so that a full disk or a kill leaves the old content or the new, never a mix.
// Writes through a symlink, and keeps an existing file's mode and owner. `mode` is for a new file.
// A device, pipe or socket in its place is an InputError.
void write_atomically(const std::string& path, std::string_view content, unsigned mode = 0666);

// The same for a file that need not outlive a crash, and so is not waited for. It does not follow a link.
void write_hastily(const std::string& path, std::string_view content, unsigned mode = 0600);

// The two steps of write_atomically, for changing several files together: all that can fail for lack of space
// happens before any file is replaced.
class Draft {
 public:
  Draft(const std::string& path, std::string_view content, unsigned mode);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void replace_file();

  // Removes the drafts of `path` that killed processes left.
  static void sweep(const std::string& path);

 private:
  std::string real_;
  std::string draft_;
};

// Opens `place` through folders alone, one at a time from `root`, since a command can make a link of any name there.
// Empty, with errno set, on failure.
UniqueFd open_below(const std::string& root, const std::string& place, int how, unsigned mode = 0666);

// False, with errno set, if not all of it could be written.
bool write_all(int fd, std::string_view content);

// Removes a file or a whole folder without following symlinks. What cannot be removed stays.
void remove_tree(const std::string& path) noexcept;

// A private folder that is removed with this object.
class TempDir {
 public:
  // Below `parent`, else below $TMPDIR or /tmp.
  explicit TempDir(std::string parent = "");
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() { remove_tree(path_); }

  // Free of symlinks.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace sandcast
