#include "base/disk.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <set>

#include "base/error.hpp"
#include "base/git_queries.hpp"
#include "base/path.hpp"
#include "base/placeholder.hpp"
#include "base/unique_fd.hpp"

namespace sandcast {
namespace {

constexpr int max_symlink_hops = 40;

class RealDisk : public Disk {
 public:
  FileKind entry_kind(const std::string& path) const override {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return FileKind::missing;
    if (S_ISREG(status.st_mode)) return FileKind::file;
    if (S_ISDIR(status.st_mode)) return FileKind::directory;
    return S_ISLNK(status.st_mode) ? FileKind::symlink : FileKind::other;
  }

  std::optional<std::string> read_up_to(const std::string& path, std::size_t limit) const override {
    // Checked before opening, since opening a device can have effects; O_NONBLOCK covers a FIFO swapped in between.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    if (static_cast<std::size_t>(status.st_size) > limit) return std::nullopt;
    const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!fd) return std::nullopt;
    std::string content;
    std::array<char, 16384> buffer;
    while (content.size() <= limit) {
      const auto got = ::read(fd.get(), buffer.data(), buffer.size());
      if (got == 0) return content;
      if (got < 0 && errno != EINTR) break;
      if (got > 0) content.append(buffer.data(), static_cast<std::size_t>(got));
    }
    return std::nullopt;
  }

  Strings list(const std::string& folder) const override {
    Strings names;
    DIR* stream = ::opendir(folder.c_str());
    if (stream == nullptr) return names;
    while (const dirent* entry = ::readdir(stream)) {
      if (!text::is_one_of(entry->d_name, {".", ".."})) names.emplace_back(entry->d_name);
    }
    ::closedir(stream);
    std::sort(names.begin(), names.end());
    return names;
  }

  std::optional<std::string> link_target(const std::string& path) const override {
    std::array<char, 4096> buffer;
    const auto length = ::readlink(path.c_str(), buffer.data(), buffer.size());
    if (length <= 0) return std::nullopt;
    return std::string(buffer.data(), static_cast<std::size_t>(length));
  }

  std::optional<std::string> real_place(const std::string& path) const override { return path; }
};

}  // namespace

const Disk& real_disk() {
  static const RealDisk disk;
  return disk;
}

std::string Disk::spelled(const std::string& path) const {
  std::string short_path = path::without_private(path);
  if (short_path.size() == path.size()) return short_path;
  const std::string top = short_path.substr(0, short_path.find('/', 1));
  return resolve_fully(top) == path::with_private(top) ? short_path : path;
}

std::string Disk::resolve(const std::string& path) const {
  return spelled(resolve_fully(path));
}

std::string Disk::resolve_fully(const std::string& path) const {
  if (!path::is_absolute(path)) return path;
  std::string done = "/";
  std::string rest = path;
  for (int hops = 0; !rest.empty();) {
    const auto slash = rest.find('/');
    const std::string next = path::join(done, rest.substr(0, slash));
    rest = slash == std::string::npos ? "" : rest.substr(slash + 1);
    const FileKind found = entry_kind(next);
    if (found == FileKind::missing) return path::normalize(next + "/" + rest);
    const auto target = found == FileKind::symlink ? link_target(next) : std::nullopt;
    if (!target) {
      done = next;
      continue;
    }
    if (++hops > max_symlink_hops) return path;
    if (path::is_absolute(*target)) done = "/";
    rest = *target + "/" + rest;
  }
  return done;
}

FileKind Disk::kind(const std::string& path) const {
  const FileKind found = entry_kind(path);
  if (found != FileKind::symlink) return found;
  const FileKind beyond = entry_kind(resolve_fully(path));
  return beyond == FileKind::symlink ? FileKind::missing : beyond;
}

std::string Disk::read_start(const std::string& path, std::size_t bytes) const {
  const auto here = is_file(path) ? real_place(path) : std::nullopt;
  if (!here) return read(path).value_or("").substr(0, bytes);
  const UniqueFd fd(::open(here->c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  std::string start(bytes, '\0');
  start.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(fd.get(), start.data(), bytes), 0)));
  return start;
}

std::optional<std::string> Disk::read_text(const std::string& path) const {
  const auto content = read(path);
  return content ? std::optional(text::clean(*content)) : std::nullopt;
}

std::optional<std::string> Disk::read_config(const std::string& path) const {
  if (!exists(path)) return std::nullopt;
  // A sandbox's placeholder for a guarded file that does not exist: an empty folder, or a marked file.
  if (is_directory(path) && list(path).empty()) return std::nullopt;
  if (const auto here = real_place(path); here && is_placeholder_file(*here)) return std::nullopt;
  if (!is_file(path)) throw InputError(path, "is not a regular file", "Move it away, or put the file in its place.");
  auto content = read(path);
  if (!content) {
    throw InputError(path, fmt::format("is unreadable or larger than {} MB", max_config_bytes >> 20U),
                     "Check its permissions and size.");
  }
  return content;
}

std::shared_ptr<const Strings> Disk::tracked_files(const std::string& git_dir) const {
  const auto here = real_place(git_dir);
  return here ? ask_tracked_files(*here) : std::make_shared<const Strings>();
}

void MemoryDisk::put(const std::string& path, Entry entry) {
  // Stored under the resolved parent, where a write on a real disk would land.
  const std::string folder = resolve_fully(path::parent(path));
  if (path != "/" && entry.kind != FileKind::missing) put_directory(folder);
  names_.insert(path::basename(path));
  entries_[path::join(folder, path::basename(path))] = std::move(entry);
}

void MemoryDisk::put_file(const std::string& path, std::string content) {
  put(resolve_fully(path), {FileKind::file, std::move(content)});
}

void MemoryDisk::put_directory(const std::string& path) {
  if (!is_directory(path)) put(resolve_fully(path), {FileKind::directory, ""});
}

void MemoryDisk::put_symlink(const std::string& path, std::string target) {
  has_symlinks_ = true;
  put(path, {FileKind::symlink, std::move(target)});
}

void MemoryDisk::remove(const std::string& path) {
  put(path, {});
}

void MemoryDisk::put_tracked_files(const std::string& git_dir, Strings files) {
  std::sort(files.begin(), files.end());
  tracked_[git_dir] = std::make_shared<const Strings>(std::move(files));
}

std::shared_ptr<const Strings> MemoryDisk::tracked_files(const std::string& git_dir) const {
  if (const auto held = tracked_.find(git_dir); held != tracked_.end()) return held->second;
  return beneath_ != nullptr ? beneath_->tracked_files(git_dir) : std::make_shared<const Strings>();
}

std::optional<std::string> MemoryDisk::real_place(const std::string& path) const {
  return beneath_ == nullptr || entries_.contains(path) ? std::nullopt : beneath_->real_place(path);
}

FileKind MemoryDisk::entry_kind(const std::string& path) const {
  if (path == "/") return FileKind::directory;
  if (const auto found = entries_.find(path); found != entries_.end()) return found->second.kind;
  // The path may lead through a symlink to something held here.
  for (auto folder = path::parent(path); has_symlinks_ && folder.size() > 1; folder = path::parent(folder)) {
    const auto found = entries_.find(folder);
    if (found == entries_.end() || found->second.kind != FileKind::symlink) continue;
    const std::string real = resolve_fully(folder);
    return real == folder ? FileKind::missing : entry_kind(path::rebase(path, folder, real));
  }
  if (beneath_ == nullptr) return FileKind::missing;
  const FileKind kind = beneath_->entry_kind(path);
  if (kind != FileKind::missing) return kind;
  // So may a symlink of the disk beneath. Resolving is slow, so only for a name that is held.
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  if (!names_.contains(name)) return kind;
  const auto found = entries_.find(path::join(resolve_fully(path::parent(path)), name));
  return found == entries_.end() ? kind : found->second.kind;
}

std::optional<std::string> MemoryDisk::read_up_to(const std::string& path, std::size_t limit) const {
  const std::string real = entries_.empty() ? path : resolve_fully(path);
  const auto found = entries_.find(real);
  if (found == entries_.end()) return beneath_ != nullptr ? beneath_->read_up_to(real, limit) : std::nullopt;
  if (found->second.kind != FileKind::file || found->second.content.size() > limit) return std::nullopt;
  return found->second.content;
}

Strings MemoryDisk::list(const std::string& folder) const {
  const std::string real = entries_.empty() ? folder : resolve_fully(folder);
  const Strings below = beneath_ != nullptr ? beneath_->list(real) : Strings();
  std::set<std::string> names(below.begin(), below.end());
  for (auto it = entries_.lower_bound(real); it != entries_.end() && it->first.starts_with(real); ++it) {
    if (it->first == real || path::parent(it->first) != real) continue;
    if (it->second.kind == FileKind::missing) {
      names.erase(path::basename(it->first));
    } else {
      names.insert(path::basename(it->first));
    }
  }
  return {names.begin(), names.end()};
}

std::optional<std::string> MemoryDisk::link_target(const std::string& path) const {
  const auto found = entries_.find(path);
  if (found == entries_.end()) return beneath_ != nullptr ? beneath_->link_target(path) : std::nullopt;
  return found->second.kind == FileKind::symlink ? std::optional(found->second.content) : std::nullopt;
}

}  // namespace sandcast
