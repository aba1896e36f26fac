#include "companion/mounting.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <functional>
#include <set>

#include "base/path.hpp"

namespace sandcast::companion {
namespace {

// A command can make a link of any name on the way.
UniqueFd place_at(const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return UniqueFd(static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
}

struct statx facts_of(const UniqueFd& place) {
  struct statx facts {};
  ::statx(place.get(), "", AT_EMPTY_PATH, STATX_BASIC_STATS, &facts);
  return facts;
}

bool is_mount(const UniqueFd& place) {
  return (facts_of(place).stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

bool is_writable(const UniqueFd& place) {
  struct statvfs facts {};
  return ::fstatvfs(place.get(), &facts) == 0 && (facts.f_flag & ST_RDONLY) == 0;
}

UniqueFd copy_of(const UniqueFd& place, std::uint64_t attributes = 0) {
  UniqueFd tree(::open_tree(place.get(), "", OPEN_TREE_CLONE | AT_RECURSIVE | AT_EMPTY_PATH));
  mount_attr wanted{.attr_set = attributes | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID};
  return ::mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &wanted, sizeof wanted) == 0 ? std::move(tree)
                                                                                                    : UniqueFd();
}

bool attach(const UniqueFd& tree, const UniqueFd& place) {
  return ::move_mount(tree.get(), "", place.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

bool protect(const std::string& path) {
  const UniqueFd place = place_at(path);
  if (!place) return errno == ENOENT;
  return !is_writable(place) || attach(copy_of(place, MOUNT_ATTR_RDONLY), place);
}

bool cover(const UniqueFd& place) {
  if (!S_ISDIR(facts_of(place).stx_mode)) return attach(copy_of(place_at("/dev/full"), MOUNT_ATTR_RDONLY), place);
  const UniqueFd empty(::fsopen("tmpfs", 0));
  ::fsconfig(empty.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
  return attach(UniqueFd(::fsmount(empty.get(), 0, MOUNT_ATTR_RDONLY)), place);
}

bool hide(const std::string& path) {
  const UniqueFd place = place_at(path);
  if (!place) return errno == ENOENT;
  const auto facts = facts_of(place);
  const bool is_hidden = is_mount(place) && !is_writable(place) && !S_ISDIR(facts.stx_mode) && facts.stx_size == 0;
  return is_hidden || cover(place);
}

// A folder that is a mount cannot be renamed, and so cannot be swapped for one with no guards. The deepest come first,
// since each takes along the mounts below it.
bool pin_folders_around(const FileRules& rules) {
  std::set<std::string, std::greater<>> folders;
  for (const Entries* guards : {&rules.read_only, &rules.hidden}) {
    for (const auto& guard : *guards) {
      for (std::string folder = path::parent(guard.value); folder != "/"; folder = path::parent(folder))
        folders.insert(folder);
    }
  }
  return std::all_of(folders.begin(), folders.end(), [](const std::string& folder) {
    const UniqueFd place = place_at(folder);
    return !place || is_mount(place) || !is_writable(place) || attach(copy_of(place), place);
  });
}

// The outermost user namespace that holds this one, short of our own.
UniqueFd outermost_around(const UniqueFd& owner) {
  const auto ours = facts_of(UniqueFd(::open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC))).stx_ino;
  UniqueFd outermost(::dup(owner.get()));
  for (UniqueFd parent;
       (parent = UniqueFd(::ioctl(outermost.get(), NS_GET_PARENT))) && facts_of(parent).stx_ino != ours;)
    outermost = std::move(parent);
  return outermost;
}

// Runs in a child that has the rights of the sandbox's maker, and still has our view of the files.
bool as_maker_of(const MountSpace& call, const std::function<bool(const UniqueFd& owner)>& work) {
  const UniqueFd owner(::ioctl(call.space.get(), NS_GET_USERNS));
  const UniqueFd outermost = outermost_around(owner);
  const pid_t child = ::fork();
  if (child == 0) {
    ::setns(outermost.get(), CLONE_NEWUSER);
    ::_exit(work(owner) ? 0 : 1);
  }
  int status = 1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

// Copies of the folders to open, as they are outside, with their guards already on them. Nothing if a guard fails.
std::vector<UniqueFd> prepare_openings(const FileRules& rules, const UniqueFd& owner) {
  std::vector<UniqueFd> trees;
  if (rules.writable.empty() || ::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
    return trees;
  for (const auto& guard : rules.read_only) {
    const auto holds_it = [&](const Entry& folder) { return path::is_within(guard.value, folder.value); };
    if (std::any_of(rules.writable.begin(), rules.writable.end(), holds_it) &&
        !(place_at(guard.value) && protect(guard.value)))
      return trees;
  }
  // A command may have every right in a nested namespace. Mounts that are copied into one are locked together.
  if (::setns(owner.get(), CLONE_NEWUSER) != 0 && errno != EINVAL) return trees;
  if (::unshare(CLONE_NEWNS) != 0) return trees;
  for (const auto& folder : rules.writable) trees.push_back(copy_of(place_at(folder.value)));
  return trees;
}

std::string unescaped(const std::string& mount_point) {
  return text::replace_all(text::replace_all(mount_point, "\\040", " "), "\\134", "\\");
}

}  // namespace

bool mount_worktree_rules(const MountSpace& call, const FileRules& rules) {
  return as_maker_of(call, [&](const UniqueFd& owner) {
    const std::vector<UniqueFd> openings = prepare_openings(rules, owner);
    if (::setns(call.space.get(), CLONE_NEWNS) != 0) return false;
    bool is_whole = openings.size() == rules.writable.size();
    for (const auto& guard : rules.read_only) is_whole = protect(guard.value) && is_whole;
    for (const auto& guard : rules.hidden) is_whole = hide(guard.value) && is_whole;
    for (std::size_t at = 0; is_whole && at < openings.size(); ++at) {
      const std::string& folder = rules.writable[at].value;
      const UniqueFd place = place_at(folder);
      // A call may have a stricter sandbox than the config gives.
      if (place && !is_writable(place) && is_writable(place_at(path::join(folder, "../../refs"))))
        is_whole = attach(openings[at], place);
    }
    return pin_folders_around(rules) && is_whole;
  });
}

void quieten_placeholders(const MountSpace& call, const std::string& project) {
  Strings placeholders;
  std::ifstream table(fmt::format("/proc/{}/mountinfo", call.pid));
  for (std::string line; std::getline(table, line);) {
    const Strings fields = text::words(line);
    if (fields.size() > 4 && fields[3] == "/null" && path::is_within(unescaped(fields[4]), project))
      placeholders.push_back(unescaped(fields[4]));
  }
  if (placeholders.empty()) return;
  as_maker_of(call, [&](const UniqueFd& /*owner*/) {
    if (::setns(call.space.get(), CLONE_NEWNS) != 0) return false;
    for (const auto& placeholder : placeholders) {
      if (const UniqueFd place = place_at(placeholder); S_ISCHR(facts_of(place).stx_mode)) cover(place);
    }
    return true;
  });
}

}  // namespace sandcast::companion
