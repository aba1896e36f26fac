#include "sandbox/linux/placeholders.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/placeholder.hpp"

namespace sandcast::sandbox {
namespace {

// After it come records of "d" or "f", a path and a NUL; or of "x", an exclude file, a line break, a root and a NUL.
constexpr std::string_view journal_header = "sandcast placeholders 1\n";

std::string journal_record(const std::string& place, bool is_folder) {
  return (is_folder ? "d" : "f") + place + '\0';
}

std::string journal_record(const ExcludeBlock& block) {
  return "x" + block.file + "\n" + block.root + '\0';
}

// The root of the working tree in which git would find a file there; empty if there is none.
std::string work_tree_of(const std::string& place) {
  if (text::contains(place, "/.git/")) return "";
  for (auto folder = path::parent(place); folder != "/"; folder = path::parent(folder)) {
    if (real_disk().entry_kind(folder + "/.git") != FileKind::missing) return folder;
  }
  return "";
}

UniqueFd open_for_locking(const std::string& place) {
  return UniqueFd(::open(place.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

// Git must never find a commondir half written, so the file gets its name last where the file system allows that.
bool make_file(const std::string& place) {
  UniqueFd file(::open(path::parent(place).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  const bool unnamed = static_cast<bool>(file);
  if (!unnamed) file.reset(::open(place.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  constexpr timespec untouched{placeholder_time, 0};
  const std::array times{untouched, untouched};
  if (!file || !write_all(file.get(), placeholder_content(place)) || ::futimens(file.get(), times.data()) != 0)
    return false;
  const std::string handle = "/proc/self/fd/" + std::to_string(file.get());
  return !unnamed || ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, place.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// A removed folder's block is freed when it is closed, and on some disks each such close waits for the device.
void close_together(std::vector<UniqueFd>& removed) {
  constexpr unsigned threads = 4;
  parallel_for(removed.size(), threads, [&](std::size_t i, unsigned) { removed[i].reset(); });
  removed.clear();
}

// The folders above `place` that do not exist, outermost first.
Strings missing_parents(const std::string& place) {
  Strings missing;
  for (auto at = path::parent(place); real_disk().entry_kind(at) == FileKind::missing; at = path::parent(at)) {
    missing.insert(missing.begin(), at);
  }
  return missing;
}

// The owner of a folder could give itself the right that we lack.
bool command_could_create(const std::string& place, int error) {
  const Strings missing = missing_parents(place);
  struct stat status {};
  const bool is_ours =
      ::stat(path::parent(missing.empty() ? place : missing[0]).c_str(), &status) != 0 || status.st_uid == ::geteuid();
  return error != EROFS && (error != EACCES || is_ours);
}

}  // namespace

PlaceholderLease::PlaceholderLease(const std::string& state_dir)
    : journal_path_(path::join(state_dir, "placeholders")) {
  try {
    make_directories(state_dir, 0700);
  } catch (const SystemError& error) {
    throw InputError("", error.what(), "Set XDG_STATE_HOME to a folder that you can write.");
  }
  reopen();
}

void PlaceholderLease::reopen() {
  if (!lock_) lock_journal();
  sweep();
}

void PlaceholderLease::release_filled() {
  try {
    reopen();
  } catch (const std::exception&) {
    // They stay in the journal, and the next run reports why it cannot be used.
  }
  lock_.reset();
}

PlaceholderLease::~PlaceholderLease() {
  held_.clear();
  release_filled();
}

void PlaceholderLease::lock_journal() {
  // A file that nobody can read: a sandboxed command could open and lock any other, and stall every later run.
  const std::string lock_path = journal_path_ + ".lock";
  lock_.reset(::open(lock_path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200));
  while (!lock_ || ::flock(lock_.get(), LOCK_EX) != 0) {
    if (errno == EINTR) continue;
    throw InputError(lock_path, std::string("cannot be locked: ") + std::strerror(errno),
                     "Set XDG_STATE_HOME to a local folder that you can write.");
  }
  journal_.clear();
  blocks_.clear();
  const std::string content = real_disk().read_config(journal_path_).value_or("");
  if (content.empty()) return;
  if (!content.starts_with(journal_header)) {
    throw InputError(journal_path_, "is damaged, or was written by a newer sandcast",
                     "Run that version once more, or delete the file.");
  }
  auto records = text::split(std::string_view(content).substr(journal_header.size()), '\0');
  records.pop_back();  // empty, or cut short by a kill
  for (const auto record : records) {
    if (record.size() < 2 || !path::is_absolute(record.substr(1))) continue;
    if (record[0] != 'x') {
      journal_[std::string(record.substr(1))] = record[0] == 'd';
    } else if (const auto parts = text::split(record.substr(1), '\n'); parts.size() == 2) {
      blocks_.push_back({std::string(parts[0]), std::string(parts[1])});
    }
  }
}

Strings PlaceholderLease::files_listed_in(const ExcludeBlock& block) const {
  Strings files;
  for (const auto& [place, is_folder] : journal_) {
    if (!is_folder && path::is_within(place, block.root) && !text::contains(place, "/.git/") &&
        !text::contains(place, "\n")) {
      files.push_back(place);
    }
  }
  return files;
}

// Files go before their lines in an exclude file, and that before the folder that may have been made for it.
void PlaceholderLease::sweep() {
  const std::size_t before = journal_.size() + blocks_.size();
  constexpr std::size_t most_open = 32;
  std::vector<UniqueFd> removed;
  std::string kept;
  const auto sweep_all = [&](bool folders) {
    std::erase_if(journal_, [&](const auto& entry) {
      const auto& [place, is_folder] = entry;
      if (is_folder != folders) return false;
      if (!is_folder && !is_placeholder_file(place)) return true;
      UniqueFd fd = open_for_locking(place);
      const bool is_held = fd && ::flock(fd.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
      if (is_held || text::contains(kept, place + "/")) {
        kept += journal_record(place, is_folder);
        return false;
      }
      ::unlinkat(AT_FDCWD, place.c_str(), is_folder ? AT_REMOVEDIR : 0);
      removed.push_back(std::move(fd));
      if (removed.size() == most_open) close_together(removed);
      return true;
    });
  };
  sweep_all(false);
  std::erase_if(blocks_, [&](const ExcludeBlock& block) {
    const Strings files = files_listed_in(block);
    block.write(files);
    if (!files.empty()) kept += journal_record(block);
    return files.empty();
  });
  sweep_all(true);
  close_together(removed);
  if (journal_.empty()) {
    ::unlink(journal_path_.c_str());
  } else if (journal_.size() + blocks_.size() < before) {
    write_atomically(journal_path_, std::string(journal_header) + kept, 0600);
  }
}

void PlaceholderLease::record(const std::string& records) {
  if (records.empty()) return;
  const UniqueFd file(::open(journal_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const std::string header(file && ::lseek(file.get(), 0, SEEK_END) > 0 ? "" : journal_header);
  if (!file || !write_all(file.get(), header + records)) throw SystemError("write " + journal_path_, errno);
}

// Returns those that git will not see. This comes before the files are made, so that it never does.
Strings PlaceholderLease::hide_from_git(Strings files, const Site& site) {
  if (!site.repository || files.empty()) return {};
  const std::string data = real_disk().resolve(site.repository->common_dir);
  const ExcludeBlock block{data + "/info/exclude", real_disk().resolve(site.repository->root)};
  // Anyone can write a pointer to a repository, so it must at least lead to one.
  if (text::contains(block.file + block.root, "\n") || !real_disk().is_directory(data + "/objects")) return {};
  const Strings tracked = tracked_among(files, block.root, site.repository->git_dir);
  std::erase_if(files, [&](const std::string& place) {
    return text::is_one_of(place, tracked) || text::contains(place, "\n") || work_tree_of(place) != block.root;
  });
  if (files.empty()) return {};

  std::string records;
  const std::string folder = path::parent(block.file);
  const bool lacks_folder = real_disk().entry_kind(folder) == FileKind::missing;
  if (lacks_folder && journal_.emplace(folder, true).second) records += journal_record(folder, true);
  if (std::ranges::find(blocks_, block) == blocks_.end()) records += journal_record(blocks_.emplace_back(block));
  record(records);
  if (lacks_folder) ::mkdir(folder.c_str(), 0777);
  Strings listed = files_listed_in(block);
  listed.insert(listed.end(), files.begin(), files.end());
  std::ranges::sort(listed, std::greater<>());
  return block.write(listed) ? files : Strings();
}

bool PlaceholderLease::create(const Layer& layer) {
  const auto make_folder = [](const std::string& place) {
    return ::mkdir(place.c_str(), 0777) == 0 || errno == EEXIST;
  };
  bool made = true;
  for (const auto& folder : missing_parents(layer.path)) made = made && make_folder(folder);
  if (made && (layer.is_folder ? make_folder(layer.path) : make_file(layer.path) || errno == EEXIST)) return true;
  const int error = errno;
  if (!layer.is_guard || !command_could_create(layer.path, error)) return false;
  throw InputError(layer.path, std::string("cannot be guarded, as no placeholder can be made: ") + std::strerror(error),
                   "Check the permissions of its folder, and that the disk has room.");
}

void PlaceholderLease::hold(Layer& layer) {
  layer.placeholder = true;
  held_.push_back(open_for_locking(layer.path));
  // If this fails and another run removes it, the guard is put back.
  ::flock(held_.back().get(), LOCK_SH | LOCK_NB);
}

void PlaceholderLease::provide(Layout& layout, const Strings& excludable, const Site& site) {
  const auto is_missing_file = [](const Layer& layer) { return layer.absent && layer.is_guard && !layer.is_folder; };
  Strings files;
  for (const auto& layer : layout.layers) {
    if (is_missing_file(layer) && text::is_one_of(layer.path, excludable)) files.push_back(layer.path);
  }
  const Strings hidden = hide_from_git(std::move(files), site);

  std::string records;
  for (auto& layer : layout.layers) {
    if (!layer.absent) continue;
    // Git would stage an empty file, but passes over an empty folder.
    if (is_missing_file(layer))
      layer.is_folder = !text::is_one_of(layer.path, hidden) && !work_tree_of(layer.path).empty();
    for (const auto& folder : missing_parents(layer.path)) {
      if (journal_.emplace(folder, true).second) records += journal_record(folder, true);
    }
    if (journal_.emplace(layer.path, layer.is_folder).second) records += journal_record(layer.path, layer.is_folder);
  }
  record(records);
  std::erase_if(layout.layers, [&](const Layer& layer) { return layer.absent && !create(layer); });
  // No run removes any while we have the journal.
  held_.clear();
  for (auto& layer : layout.layers) {
    if (journal_.contains(layer.path)) hold(layer);
  }
  lock_.reset();
}

}  // namespace sandcast::sandbox
