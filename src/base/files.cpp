#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/disk.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"

namespace sandcast {
namespace {

std::string draft_prefix(const std::string& file) {
  return path::join(path::parent(file), fmt::format(".{}.sandcast-", path::basename(file)));
}

}  // namespace

void make_directories(const std::string& path, unsigned mode) {
  if (real_disk().is_directory(path)) return;
  make_directories(path::parent(path), mode);
  if (::mkdir(path.c_str(), static_cast<mode_t>(mode)) == 0) return;
  const int error = errno;
  if (!real_disk().is_directory(path)) throw SystemError("create the folder " + path, error);
}

void write_hastily(const std::string& path, std::string_view content, unsigned mode) {
  std::string draft = path + ".XXXXXX";
  const UniqueFd file(::mkostemp(draft.data(), O_CLOEXEC));
  if (file && write_all(file.get(), content) && ::fchmod(file.get(), static_cast<mode_t>(mode)) == 0 &&
      ::rename(draft.c_str(), path.c_str()) == 0)
    return;
  const int error = errno;
  ::unlink(draft.c_str());
  throw SystemError("write " + path, error);
}

bool write_all(int fd, std::string_view content) {
  while (!content.empty()) {
    const auto written = ::write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

Draft::Draft(const std::string& path, std::string_view content, unsigned mode)
    : real_(real_disk().resolve(path)), draft_(draft_prefix(real_) + std::to_string(::getpid())) {
  struct stat old {};
  const bool existed = ::stat(path.c_str(), &old) == 0 && !S_ISDIR(old.st_mode);
  // The rename would put a file in the place of a pipe, or of /dev/null.
  if (existed && !S_ISREG(old.st_mode)) {
    throw InputError(path, "is a device, pipe or socket, and was left as it is", "Only a regular file can be written.");
  }

  ::unlink(draft_.c_str());
  const UniqueFd fd(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, existed ? 0600U : mode));
  if (!fd) throw SystemError("write " + path, errno);
  // Only root may give a file away; anyone else owns the old one or is replacing it by right of its folder.
  const bool owned = !existed || ::fchown(fd.get(), old.st_uid, old.st_gid) == 0 || errno == EPERM || errno == EINVAL;
  if (!owned || (existed && ::fchmod(fd.get(), old.st_mode & 07777U) != 0) || !write_all(fd.get(), content) ||
      ::fsync(fd.get()) != 0) {
    const int error = errno;
    ::unlink(draft_.c_str());
    throw SystemError("write " + path, error);
  }
}

Draft::~Draft() {
  ::unlink(draft_.c_str());
}

void Draft::replace_file() {
  // An empty folder in its place is a placeholder that a sandbox has left.
  ::rmdir(real_.c_str());
  if (::rename(draft_.c_str(), real_.c_str()) != 0) throw SystemError("write " + real_, errno);
  if (const UniqueFd folder(::open(path::parent(real_).c_str(), O_RDONLY | O_CLOEXEC)); folder) ::fsync(folder.get());
}

void Draft::sweep(const std::string& path) {
  const std::string prefix = draft_prefix(real_disk().resolve(path));
  for (const auto& name : real_disk().list(path::parent(prefix))) {
    const std::string file = path::join(path::parent(prefix), name);
    if (file.starts_with(prefix) && text::to_integer(file.substr(prefix.size()))) ::unlink(file.c_str());
  }
}

void write_atomically(const std::string& path, std::string_view content, unsigned mode) {
  Draft(path, content, mode).replace_file();
}

UniqueFd open_below(const std::string& root, const std::string& place, int how, unsigned mode) {
  UniqueFd at(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::string below = path::relative(place, root);
  const auto names = text::split(below, '/');
  for (std::size_t step = 0; at && step < names.size(); ++step) {
    const int flags = step + 1 < names.size() ? O_RDONLY | O_DIRECTORY : how;
    at = UniqueFd(
        ::openat(at.get(), std::string(names[step]).c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode));
  }
  return at;
}

void remove_tree(const std::string& path) noexcept {
  if (real_disk().entry_kind(path) != FileKind::directory) {
    ::unlink(path.c_str());
    return;
  }
  ::chmod(path.c_str(), 0700);
  for (const auto& name : real_disk().list(path)) remove_tree(path + "/" + name);
  ::rmdir(path.c_str());
}

TempDir::TempDir(std::string parent) {
  const char* preferred = std::getenv("TMPDIR");
  if (parent.empty()) parent = preferred != nullptr && path::is_absolute(preferred) ? preferred : "/tmp";
  path_ = path::join(real_disk().resolve(path::normalize(parent)), "sandcast-XXXXXX");
  if (::mkdtemp(path_.data()) == nullptr) throw SystemError("create a folder in " + parent, errno);
}

}  // namespace sandcast
