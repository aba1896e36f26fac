#include "sandbox/linux/placeholders.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/git.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"

namespace sandcast::sandbox {
namespace {

// After it come records of "d" or "f", a path and a NUL.
constexpr std::string_view journal_header = "sandcast placeholders 1\n";
// A file's time of change says that it is ours and that nobody has written to it.
constexpr timespec untouched{315'532'802, 0};

std::string journal_record(const std::string& place, bool is_folder) {
  return (is_folder ? "d" : "f") + place + '\0';
}

std::string_view content_for(const std::string& place) {
  return path::basename(place) == "commondir" ? default_commondir : "";
}

// Git would stage an empty file, but passes over an empty folder.
bool git_would_see(const std::string& place) {
  if (text::contains(place, "/.git/")) return false;
  for (auto folder = path::parent(place); folder != "/"; folder = path::parent(folder)) {
    if (real_disk().entry_kind(folder + "/.git") != FileKind::missing) return true;
  }
  return false;
}

UniqueFd open_for_locking(const std::string& place) {
  return UniqueFd(::open(place.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
}

bool is_untouched_file(int fd, const std::string& place) {
  struct stat status {};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtim.tv_sec == untouched.tv_sec &&
         static_cast<std::size_t>(status.st_size) <= content_for(place).size();
}

// Git must never find a commondir half written, so the file gets its name last where the file system allows that.
bool make_file(const std::string& place) {
  UniqueFd file(::open(path::parent(place).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  const bool unnamed = static_cast<bool>(file);
  if (!unnamed) file.reset(::open(place.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const std::array times{untouched, untouched};
  if (!file || !write_all(file.get(), content_for(place)) || ::futimens(file.get(), times.data()) != 0) return false;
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
  lock_journal();
  sweep();
}

PlaceholderLease::~PlaceholderLease() {
  held_.clear();
  try {
    if (!lock_) lock_journal();
    sweep();
  } catch (const std::exception&) {
    // They stay in the journal, and the next run reports why it cannot be used.
  }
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
  const std::string content = real_disk().read_config(journal_path_).value_or("");
  if (content.empty()) return;
  if (!content.starts_with(journal_header)) {
    throw InputError(journal_path_, "is damaged, or was written by a newer sandcast",
                     "Run that version once more, or delete the file.");
  }
  auto records = text::split(std::string_view(content).substr(journal_header.size()), '\0');
  records.pop_back();  // empty, or cut short by a kill
  for (const auto record : records) {
    if (record.size() > 1 && path::is_absolute(record.substr(1)))
      journal_[std::string(record.substr(1))] = record[0] == 'd';
  }
}

void PlaceholderLease::sweep() {
  const std::size_t before = journal_.size();
  constexpr std::size_t most_open = 32;
  std::vector<UniqueFd> removed;
  std::string kept;
  for (auto entry = journal_.begin(); entry != journal_.end();) {
    const std::string& place = entry->first;
    UniqueFd fd = open_for_locking(place);
    const bool in_use =
        (fd && ::flock(fd.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || text::contains(kept, place + "/");
    if (in_use) {
      kept += journal_record(place, entry->second);
    } else if (entry->second) {
      ::rmdir(place.c_str());
    } else if (fd && is_untouched_file(fd.get(), place)) {
      ::unlink(place.c_str());
    }
    if (!in_use) removed.push_back(std::move(fd));
    if (removed.size() == most_open) close_together(removed);
    entry = in_use ? std::next(entry) : journal_.erase(entry);
  }
  close_together(removed);
  if (journal_.empty()) {
    ::unlink(journal_path_.c_str());
  } else if (journal_.size() < before) {
    write_atomically(journal_path_, std::string(journal_header) + kept, 0600);
  }
}

void PlaceholderLease::record(const Strings& paths) {
  const UniqueFd file(::open(journal_path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  std::string records(file && ::lseek(file.get(), 0, SEEK_END) > 0 ? "" : journal_header);
  for (const auto& place : paths) records += journal_record(place, journal_.at(place));
  if (!file || !write_all(file.get(), records)) throw SystemError("write " + journal_path_, errno);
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
  // If this fails and another run removes it, the watch on the guards stops the command.
  ::flock(held_.back().get(), LOCK_SH | LOCK_NB);
}

void PlaceholderLease::provide(Layout& layout, const Strings& ignored_by_git) {
  Strings planned;
  for (auto& layer : layout.layers) {
    if (!layer.absent) continue;
    if (layer.is_guard && !layer.is_folder) {
      layer.is_folder = !text::is_one_of(layer.path, ignored_by_git) && git_would_see(layer.path);
    }
    for (const auto& folder : missing_parents(layer.path)) {
      if (journal_.emplace(folder, true).second) planned.push_back(folder);
    }
    if (journal_.emplace(layer.path, layer.is_folder).second) planned.push_back(layer.path);
  }
  if (!planned.empty()) record(planned);
  std::erase_if(layout.layers, [&](const Layer& layer) { return layer.absent && !create(layer); });
  for (auto& layer : layout.layers) {
    if (journal_.contains(layer.path)) hold(layer);
  }
  lock_.reset();
}

}  // namespace sandcast::sandbox
