#include "sandbox/linux/ephemeral.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/path.hpp"

namespace sandcast::sandbox {
namespace {

constexpr mode_t permission_bits = 0777;

UniqueFd lock_folder(const std::string& folder, int how) {
  UniqueFd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return fd && ::flock(fd.get(), how) == 0 ? std::move(fd) : UniqueFd();
}

// A mode of 0 says that it is missing.
struct stat status_of(const std::string& place) {
  struct stat status {};
  ::lstat(place.c_str(), &status);
  return status;
}

// Overlayfs marks a deletion with a device numbered 0, and a folder that was made anew with an attribute.
bool is_whiteout(const struct stat& status) {
  return S_ISCHR(status.st_mode) && status.st_rdev == 0;
}

bool is_opaque(const std::string& folder) {
  char value = 0;
  return ::lgetxattr(folder.c_str(), "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

bool same_bytes(const std::string& one, const std::string& other) {
  const UniqueFd first(::open(one.c_str(), O_RDONLY | O_CLOEXEC));
  const UniqueFd second(::open(other.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<std::array<char, 16384>, 2> buffers;
  for (;;) {
    const auto got = ::read(first.get(), buffers[0].data(), buffers[0].size());
    if (got < 0 || ::read(second.get(), buffers[1].data(), buffers[1].size()) != got) return false;
    if (got == 0) return true;
    if (std::memcmp(buffers[0].data(), buffers[1].data(), static_cast<std::size_t>(got)) != 0) return false;
  }
}

}  // namespace

Ephemeral::Ephemeral(const std::string& state_dir, std::string keep_dir) : keep_dir_(std::move(keep_dir)) {
  if (!keep_dir_.empty()) {
    const bool is_usable = real_disk().is_directory(keep_dir_) ? real_disk().list(keep_dir_).empty()
                                                               : real_disk().entry_kind(keep_dir_) == FileKind::missing;
    if (!is_usable) throw InputError("--keep", keep_dir_ + " is not an empty folder", "Give a new or an empty one.");
    try {
      make_directories(keep_dir_);
    } catch (const SystemError& error) {
      throw InputError("--keep", error.what(), "Give a folder that you can write.");
    }
  }
  const std::string runs = path::join(state_dir, "ephemeral");
  make_directories(runs, 0700);
  for (const auto& name : real_disk().list(runs)) {
    // One with no "tmp" yet belongs to a run that is about to lock it.
    const std::string run = path::join(runs, name);
    if (real_disk().exists(run + "/tmp") && lock_folder(run, LOCK_EX | LOCK_NB)) remove_tree(run);
  }
  scratch_.emplace(runs);
  in_use_ = lock_folder(scratch_->path(), LOCK_SH);
  make_directories(scratch_->path() + "/tmp");
}

void Ephemeral::add_overlay(const Layer& layer, MountScript& script) {
  const std::string folder = path::join(scratch_->path(), std::to_string(overlays_.size()));
  const std::string upper = folder + "/upper";
  make_directories(folder);
  overlays_.push_back({layer.path, upper});
  if (!layer.is_folder) {
    std::filesystem::copy(layer.path, upper, std::filesystem::copy_options::copy_symlinks);
    script.attach(script.take(upper), layer.path);
    return;
  }
  for (const char* name : {"upper", "lower", "work"}) make_directories(path::join(folder, name));
  ::chmod(upper.c_str(), status_of(layer.path).st_mode & permission_bits);
  // By a plain name, as the options have no sure way to quote a path.
  script.attach(script.take(layer.path), folder + "/lower");
  script.mount_overlay(layer.path, folder, "lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile");
}

void Ephemeral::prepare(const Layout& layout, MountScript& script) {
  const std::string tmp = scratch_->path() + "/tmp";
  const auto overlaid = [&](const std::string& place) {
    return std::any_of(overlays_.begin(), overlays_.end(),
                       [&](const Overlay& overlay) { return path::is_within(place, overlay.original); });
  };
  // A granted socket cannot be reached through an overlay, so the real one is put back on top.
  std::vector<std::pair<std::size_t, std::string>> sockets;
  for (const auto& layer : layout.layers) {
    if (S_ISSOCK(status_of(layer.path).st_mode)) sockets.emplace_back(script.take(layer.path), layer.path);
  }
  std::vector<const Layer*> carried;
  for (const auto& layer : layout.layers) {
    if (layer.placeholder) placeholders_.push_back(layer.path);
    if (layer.path == "/tmp") continue;
    if (layer.access == Access::writable && !overlaid(layer.path)) add_overlay(layer, script);
    const Layer* around = layer_at(layout.layers, path::parent(layer.path));
    if (path::is_within(layer.path, "/tmp") && (around == nullptr || around->path == "/tmp")) carried.push_back(&layer);
  }

  // Whatever the policy names in /tmp, the project perhaps, keeps its place in the empty one.
  std::vector<std::size_t> taken;
  for (const Layer* layer : carried) {
    const std::string mount_point = path::rebase(layer->path, "/tmp", tmp);
    make_directories(layer->is_folder ? mount_point : path::parent(mount_point));
    if (!layer->is_folder && ::mknod(mount_point.c_str(), S_IFREG, 0) != 0)
      throw SystemError("create " + mount_point, errno);
    taken.push_back(script.take(layer->path));
  }
  script.attach(script.take(tmp), "/tmp");
  for (std::size_t i = 0; i < carried.size(); ++i) script.attach(taken[i], carried[i]->path);
  for (const auto& [socket, place] : sockets) script.attach(socket, place);
}

void Ephemeral::note(Change::Kind kind, const std::string& upper, const std::string& original) {
  const struct stat status = status_of(kind == Change::Kind::deleted ? original : upper);
  changes_.push_back({kind, S_ISDIR(status.st_mode) ? original + "/" : original});
  if (keep_dir_.empty() || kind == Change::Kind::deleted) return;
  const std::string saved = keep_dir_ + original;
  make_directories(S_ISDIR(status.st_mode) ? saved : path::parent(saved));
  std::error_code error;
  if (S_ISLNK(status.st_mode)) std::filesystem::copy_symlink(upper, saved, error);
  if (S_ISREG(status.st_mode)) {
    // No set-user-ID file of the command's making gets out, and one that it made unreadable is still saved.
    ::chmod(upper.c_str(), (status.st_mode & permission_bits) | S_IRUSR);
    std::filesystem::copy_file(upper, saved, error);
  }
  if (error) {
    throw InputError("--keep", "the command ran, but " + saved + " cannot be saved: " + error.message(),
                     "Run it again, with a folder that has more room.");
  }
}

// `had_parent`: the original's folder was a folder. `replaces`: a folder above was removed and made anew.
void Ephemeral::compare(const std::string& upper, const std::string& original, bool had_parent, bool replaces) {
  const struct stat now = status_of(upper);
  struct stat before {};
  if (had_parent) before = status_of(original);
  if (is_whiteout(now)) return note(Change::Kind::deleted, upper, original);

  constexpr mode_t compared = S_IFMT | permission_bits;
  bool same = (now.st_mode & compared) == (before.st_mode & compared);
  if (same && S_ISREG(now.st_mode)) same = now.st_size == before.st_size && same_bytes(upper, original);
  if (same && S_ISLNK(now.st_mode)) same = real_disk().link_target(upper) == real_disk().link_target(original);
  const bool is_new = before.st_mode == 0 || text::is_one_of(original, placeholders_);
  if (!same) note(is_new ? Change::Kind::added : Change::Kind::modified, upper, original);
  if (!S_ISDIR(now.st_mode)) return;

  ::chmod(upper.c_str(), 0700);
  const Strings names = real_disk().list(upper);
  const bool was_folder = S_ISDIR(before.st_mode);
  replaces = replaces || is_opaque(upper);
  for (const auto& name : names) compare(upper + "/" + name, original + "/" + name, was_folder, replaces);
  for (const auto& name : (replaces && was_folder) ? real_disk().list(original) : Strings()) {
    if (!std::binary_search(names.begin(), names.end(), name)) note(Change::Kind::deleted, "", original + "/" + name);
  }
}

std::vector<Change> Ephemeral::collect() {
  for (const auto& overlay : overlays_) compare(overlay.upper, overlay.original, true, false);
  std::sort(changes_.begin(), changes_.end(), [](const Change& a, const Change& b) { return a.path < b.path; });
  return std::move(changes_);
}

}  // namespace sandcast::sandbox
