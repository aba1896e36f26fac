#include "sandbox/linux/mounts.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MOUNT_ATTR_RDONLY  // glibc has these from 2.36
#include <linux/mount.h>
#endif

#include <array>
#include <cerrno>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"
#include "sandbox/linux/namespaces.hpp"

namespace sandcast::sandbox {
namespace {

// What is mounted over hidden paths lives here with our other files, in the sandbox's own /dev.
constexpr const char* masks = "/dev/.sandcast";
// What is made later lies on a file system of its own, below a folder that the command can neither enter nor change.
constexpr const char* closed_folder = "/dev/.sandcast/closed";
constexpr const char* later_masks = "/dev/.sandcast/closed/later";

int clone_tree(int at) {
  return static_cast<int>(::syscall(SYS_open_tree, at, "", OPEN_TREE_CLONE | O_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH));
}

bool restrict_tree(int tree, std::uint64_t attributes) {
  mount_attr change{.attr_set = attributes};
  return attributes == 0 ||
         ::syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0;
}

bool attach_tree(int tree, int at) {
  return ::syscall(SYS_move_mount, tree, "", at, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

bool create_file(const char* path, mode_t mode, std::string_view content) {
  if (content.empty()) return ::mknod(path, S_IFREG | mode, 0) == 0;
  const UniqueFd file(::open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  return file && write_all(file.get(), content);
}

}  // namespace

int open_without_links(const char* path) {
  open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how));
}

// Private, or a file system that the host mounts later would arrive writable.
MountScript::MountScript() : steps_{{.op = Op::mount, .path = "/", .flags = MS_REC | MS_PRIVATE}} {}

std::size_t MountScript::take(const std::string& path) {
  steps_.push_back({.op = Op::take, .path = path, .slot = slots_.size()});
  slots_.push_back(-1);
  return steps_.back().slot;
}

void MountScript::attach(std::size_t taken, const std::string& path) {
  steps_.push_back({.op = Op::attach, .path = path, .flags = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, .slot = taken});
}

void MountScript::attach_read_only(std::size_t taken, const std::string& path) {
  steps_.push_back({.op = Op::attach, .path = path, .flags = MOUNT_ATTR_RDONLY, .slot = taken});
}

void MountScript::mount_overlay(const std::string& path, const std::string& folder, const std::string& options) {
  steps_.push_back({Op::enter, folder});
  steps_.push_back({Op::mount, path, "overlay", options});
}

std::string MountScript::add_file(const std::string& name, std::string content) {
  own_files_.push_back({Op::make_file, path::join(masks, name), std::move(content), "", 0444});
  return own_files_.back().path;
}

// A folder that is a mount point anywhere in the namespace cannot be renamed or removed. These mounts end up beneath
// the writable layers, out of sight, because one in sight would make every rename across it fail with EXDEV.
void MountScript::pin(const Layout& layout) {
  // A folder that nobody could create needs none.
  for (const auto& folder : layout.pinned) steps_.push_back({.op = Op::pin, .path = folder, .if_there = true});
}

void MountScript::build_dev(const std::vector<std::pair<std::size_t, std::string>>& devices) {
  steps_.push_back({Op::mount, "/dev", "tmpfs", "mode=755", MS_NOSUID | MS_NOEXEC});
  for (const auto& [taken, name] : devices) {
    steps_.push_back({.op = Op::make_file, .path = name});
    // A device still takes writes on a read-only mount, but root cannot change the host's node.
    attach_read_only(taken, name);
  }
  for (const char* folder : {"/dev/pts", "/dev/shm", masks}) steps_.push_back({Op::make_folder, folder, "", "", 0755});
  for (const char* folder : {closed_folder, later_masks}) steps_.push_back({Op::make_folder, folder});
  steps_.insert(steps_.end(), own_files_.begin(), own_files_.end());
  steps_.push_back({Op::mount, "/dev/pts", "devpts", "newinstance,ptmxmode=666,mode=620", MS_NOSUID | MS_NOEXEC});
  steps_.push_back({Op::mount, "/dev/shm", "tmpfs", "mode=1777", MS_NOSUID | MS_NODEV});
  steps_.push_back({Op::make_link, "/dev/ptmx", "pts/ptmx"});
  steps_.push_back({Op::make_link, "/dev/fd", "/proc/self/fd"});
  steps_.push_back({Op::make_link, "/dev/stdin", "/proc/self/fd/0"});
  steps_.push_back({Op::make_link, "/dev/stdout", "/proc/self/fd/1"});
  steps_.push_back({Op::make_link, "/dev/stderr", "/proc/self/fd/2"});
}

// Something with no permissions, so that a read fails rather than finding nothing. A placeholder hides nothing, and
// stays readable because git warns of a folder that it cannot list.
std::string MountScript::make_mask(const Layout& layout, const Layer& layer, const char* folder) {
  std::string mask = path::join(folder, std::to_string(steps_.size()));
  if (const auto stand_in = layout.stand_ins.find(layer.path); stand_in != layout.stand_ins.end()) {
    steps_.push_back({Op::make_file, mask, stand_in->second, "", 0444});
    return mask;
  }
  std::vector<Step> inner;
  std::set<std::string> made;
  for (const auto& reopened : layout.layers) {
    if (reopened.around != Access::hidden || layer_at(layout.layers, path::parent(reopened.path)) != &layer) continue;
    std::string place = mask;
    const std::string below = path::relative(reopened.path, layer.path);
    for (const auto name : text::split(below, '/')) {
      place = path::join(place, name);
      if (made.insert(place).second) inner.push_back({Op::make_folder, place, "", "", 0111});
    }
    if (!reopened.is_folder) inner.back().op = Op::make_file;
  }
  const unsigned mode = !inner.empty() ? 0111 : !layer.placeholder ? 0 : layer.is_folder ? 0555 : 0444;
  steps_.push_back({layer.is_folder ? Op::make_folder : Op::make_file, mask, "", "", mode});
  steps_.insert(steps_.end(), inner.begin(), inner.end());
  return mask;
}

void MountScript::attach_layer(std::size_t taken, const Layer& layer) {
  attach(taken, layer.path);
  if (layer.access != Access::writable) steps_.back().flags |= MOUNT_ATTR_RDONLY;
}

void MountScript::build(const Layout& layout, bool shares_terminal) {
  // Taken first: what must not turn read-only with the root, and what a mask is about to cover.
  std::vector<std::pair<std::size_t, std::string>> devices;
  for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    if (real_disk().entry_kind(device) == FileKind::other) devices.emplace_back(take(device), device);
  }
  // ttyname() finds the terminal under this name, now that /dev/pts is a new one.
  if (std::array<char, 128> terminal{}; shares_terminal && ::ttyname_r(0, terminal.data(), terminal.size()) == 0) {
    devices.emplace_back(take(terminal.data()), "/dev/console");
  }
  const auto is_taken_first = [](const Layer& layer) {
    return layer.access == Access::writable || (layer.access == Access::read_only && layer.around == Access::hidden);
  };
  std::vector<std::size_t> taken;
  for (const auto& layer : layout.layers) taken.push_back(is_taken_first(layer) ? take(layer.path) : 0);

  pin(layout);
  steps_.push_back({.op = Op::seal, .path = "/", .flags = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV});
  build_dev(devices);
  for (std::size_t i = 0; i < layout.layers.size(); ++i) {
    const Layer& layer = layout.layers[i];
    const std::size_t source =
        is_taken_first(layer) ? taken[i]
                              : take(layer.access == Access::hidden ? make_mask(layout, layer, masks) : layer.path);
    attach_layer(source, layer);
  }
  steps_.push_back(
      {.op = Op::mount, .path = "/dev", .flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NOEXEC});
  // Read-only, since root needs no capability to write /proc/sys or /proc/sysrq-trigger.
  steps_.push_back({Op::mount, "/proc", "proc", "", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC});
}

void MountScript::rebuild(const Layout& layout, const std::vector<Layer>& guards) {
  // The last time's pins go, so that mounts do not pile up. Its masks live on where they are attached.
  steps_ = {{Op::unmount, later_masks}, {Op::mount, later_masks, "tmpfs", "mode=700", MS_NOSUID | MS_NOEXEC}};
  for (const auto& layer : guards)
    attach_layer(take(layer.access == Access::hidden ? make_mask(layout, layer, later_masks) : layer.path), layer);
  // What lies beneath the writable layers is out of reach by now, so each pin gets a copy of its folder to lie on.
  for (const auto& folder : layout.pinned) {
    const std::string copy = path::join(later_masks, std::to_string(steps_.size()));
    steps_.push_back({Op::make_folder, copy});
    const std::size_t taken = take(folder);
    steps_.back().if_there = true;
    attach_read_only(taken, copy);
    steps_.push_back({Op::pin, copy});
  }
}

void MountScript::replace_file(const std::string& name, std::string content) {
  const std::string file = path::join(later_masks, name);
  steps_.push_back({Op::make_file, file, std::move(content), "", 0444});
  steps_.push_back({Op::unmount, path::join(masks, name)});
  attach_read_only(take(file), path::join(masks, name));
  steps_.back().if_there = true;
}

bool MountScript::perform(const Step& step) {
  const char* place = step.path.c_str();
  const char* argument = step.argument.c_str();
  const auto mode = static_cast<mode_t>(step.flags);
  switch (step.op) {
    case Op::mount: return ::mount(argument, place, argument, step.flags, step.options.c_str()) == 0;
    case Op::unmount: return ::umount2(place, MNT_DETACH | UMOUNT_NOFOLLOW) == 0 || errno == EINVAL || errno == ENOENT;
    case Op::enter: return ::chdir(place) == 0;
    case Op::make_folder: return ::mkdir(place, mode) == 0;
    case Op::make_file: return create_file(place, mode, step.argument);
    case Op::make_link: return ::symlink(argument, place) == 0;
    default: break;
  }
  const UniqueFd at(open_without_links(place));
  if (!at) return step.if_there && errno == ENOENT;
  if (step.op == Op::attach && slots_[step.slot] < 0) return true;
  if (step.op == Op::seal) return restrict_tree(at.get(), step.flags);
  UniqueFd tree(step.op == Op::attach ? slots_[step.slot] : clone_tree(at.get()));
  if (!tree) return false;
  if (step.op != Op::take) return restrict_tree(tree.get(), step.flags) && attach_tree(tree.get(), at.get());
  slots_[step.slot] = tree.release();
  return true;
}

MountScript::Failure MountScript::run() {
  const mode_t mask = ::umask(0);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (!perform(steps_[i])) return {i, errno};
  }
  ::umask(mask);
  return {};
}

void MountScript::report(Failure failure) const {
  const Step& step = steps_.at(failure.step);
  const std::string reason = std::string(": ") + std::strerror(failure.error);
  if (failure.step == 0)
    throw InputError("", "cannot mount in a user namespace" + reason, namespace_remedy(real_disk()));
  if (failure.error == ENOSYS) throw InputError("", "cannot set up mounts" + reason, "Use Linux 5.14 or later.");
  if (step.argument == "overlay") {
    throw InputError(step.path, "cannot be overlaid" + reason,
                     "--ephemeral needs a folder with no mounts inside it, and XDG_STATE_HOME outside it, on a file "
                     "system such as ext4, XFS or Btrfs.");
  }
  if (step.argument == "proc") {
    throw InputError("", "cannot mount a new /proc" + reason,
                     "A container that masks parts of /proc forbids this; start it with "
                     "`--security-opt systempaths=unconfined`, or run outside it.");
  }
  throw InputError(step.path, "cannot be mounted in the sandbox" + reason,
                   "Check that you can reach it without being root and that nothing is moving it, then try again.");
}

}  // namespace sandcast::sandbox
