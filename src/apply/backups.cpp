#include "apply/backups.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"
#include "base/rows.hpp"

namespace sandcast::apply {
namespace {

constexpr std::string_view backup_kind = "backup";
constexpr unsigned private_folder = 0700;
constexpr unsigned private_file = 0600;
constexpr std::array all_stages{Backup::Stage::applying, Backup::Stage::applied, Backup::Stage::undoing};

std::string index_of(const std::string& folder, Backup::Stage stage) {
  constexpr std::array names{"applying", "applied", "undoing"};
  return path::join(folder, names.at(static_cast<std::size_t>(stage)));
}

std::string copy_of(const Backup& backup, std::size_t file, std::string_view side) {
  return fmt::format("{}/{}-{}.{}", backup.folder, file + 1, path::basename(backup.changes.files[file].path), side);
}

// The numbered subfolders, in order.
Strings numbered_in(const std::string& folder) {
  Strings found;
  for (const auto& name : real_disk().list(folder)) {
    if (text::to_integer(name)) found.push_back(path::join(folder, name));
  }
  return found;
}

std::string next_folder_in(const std::string& parent) {
  const Strings taken = numbered_in(parent);
  const auto last = taken.empty() ? 0 : text::to_integer(path::basename(taken.back())).value_or(0);
  std::string folder = fmt::format("{}/{:06}", parent, last + 1);
  make_directories(folder, private_folder);
  return folder;
}

Rows rows_of(const Backup& backup) {
  Rows rows{{"project", backup.project}, {"time", std::to_string(backup.time)}};
  for (const auto& [target, config] : backup.changes.configs) rows.push_back({"target", target, config});
  for (const auto& folder : backup.state_folders) rows.push_back({"state-folder", folder});
  for (const auto& folder : backup.changes.folders) rows.push_back({"folder", folder});
  for (const auto& file : backup.changes.files) {
    struct stat status {};
    const unsigned mode = ::stat(file.real.c_str(), &status) == 0 ? status.st_mode & 0777U : file.mode;
    rows.push_back({file.before ? "changed" : "created", file.path, file.real, std::to_string(mode)});
  }
  return rows;
}

void read_index(Backup& backup, std::string_view content) {
  for (const auto& row : parse_rows(backup_kind, content, index_of(backup.folder, backup.stage))) {
    const std::string tag = fmt::format("{}/{}", row[0], row.size() - 1);
    if (tag == "project/1") {
      backup.project = row[1];
    } else if (tag == "time/1") {
      backup.time = text::to_integer(row[1]).value_or(0);
    } else if (tag == "target/2") {
      backup.changes.configs[row[1]] = row[2];
    } else if (tag == "folder/1" || tag == "state-folder/1") {
      (tag == "folder/1" ? backup.changes.folders : backup.state_folders).push_back(row[1]);
    } else if (tag == "changed/3" || tag == "created/3") {
      FileChange file{.path = row[1], .real = row[2]};
      file.mode = static_cast<unsigned>(text::to_integer(row[3]).value_or(private_file));
      if (tag == "changed/3") file.before.emplace();
      backup.changes.files.push_back(std::move(file));
    } else {
      fail_as_damaged(backup_kind, backup.folder);
    }
  }
}

}  // namespace

std::vector<Backup> list_backups(const std::string& state_dir) {
  std::vector<Backup> backups;
  for (const auto& folder : numbered_in(path::join(state_dir, "backups"))) {
    for (const auto stage : all_stages) {
      const auto index = real_disk().read(index_of(folder, stage));
      if (!index) continue;
      backups.push_back({.folder = folder, .stage = stage});
      read_index(backups.back(), *index);
      break;
    }
  }
  std::reverse(backups.begin(), backups.end());
  return backups;
}

void load_contents(Backup& backup) {
  for (std::size_t at = 0; at < backup.changes.files.size(); ++at) {
    FileChange& file = backup.changes.files[at];
    const bool existed = file.before.has_value();
    if (existed) file.before = real_disk().read_config(copy_of(backup, at, "before"));
    file.after = real_disk().read_config(copy_of(backup, at, "after"));
    if (!file.after || existed != file.before.has_value()) fail_as_damaged(backup_kind, backup.folder);
  }
}

BackupStore::BackupStore(std::string state_dir) : state_dir_(std::move(state_dir)) {
  try {
    lock();
  } catch (const SystemError&) {
    remove_empty_folders();
    throw;
  }
  // Without an index, a backup was cut short before any file was changed.
  for (const auto& folder : numbered_in(path::join(state_dir_, "backups"))) {
    const auto indexes = [&](Backup::Stage stage) {
      return ::access(index_of(folder, stage).c_str(), F_OK) == 0 || errno != ENOENT;
    };
    if (std::none_of(all_stages.begin(), all_stages.end(), indexes)) remove_tree(folder);
  }
}

BackupStore::~BackupStore() {
  remove_empty_folders();
}

void BackupStore::remove_empty_folders() {
  for (const auto& name : real_disk().list(state_dir_)) ::rmdir(path::join(state_dir_, name).c_str());
  std::sort(created_.rbegin(), created_.rend());
  for (const auto& folder : created_) ::rmdir(folder.c_str());
}

void BackupStore::lock() {
  constexpr int attempts = 1200;
  constexpr useconds_t pause = 50'000;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    for (auto folder = state_dir_; !real_disk().exists(folder); folder = path::parent(folder)) {
      text::add_once(created_, folder);
    }
    make_directories(state_dir_, private_folder);
    lock_.reset(::open(state_dir_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!lock_ && errno != ENOENT) throw SystemError("open " + state_dir_, errno);
    // Where a file system has no locks, each file is still compared just before it is replaced.
    const bool held = lock_ && (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
    // The last holder may have removed the folder that we have open.
    struct stat opened {};
    struct stat named {};
    if (held && ::fstat(lock_.get(), &opened) == 0 && ::stat(state_dir_.c_str(), &named) == 0 &&
        opened.st_ino == named.st_ino)
      return;
    ::usleep(pause);
  }
  throw InputError(state_dir_, "another sandcast is changing files", "Nothing was changed. Try again when it is done.");
}

Backup BackupStore::add(const std::string& project, const Changes& changes) {
  Backup backup{.folder = next_folder_in(path::join(state_dir_, "backups")),
                .project = project,
                .time = now(),
                .changes = changes,
                .state_folders = created_};
  try {
    for (std::size_t at = 0; at < changes.files.size(); ++at) {
      const FileChange& file = changes.files[at];
      if (file.before) write_atomically(copy_of(backup, at, "before"), *file.before, private_file);
      write_atomically(copy_of(backup, at, "after"), file.after.value_or(""), private_file);
    }
    write_atomically(index_of(backup.folder, backup.stage), format_rows(backup_kind, rows_of(backup)), private_file);
  } catch (const SystemError&) {
    remove_tree(backup.folder);
    throw;
  }
  return backup;
}

void BackupStore::advance(Backup& backup, Backup::Stage stage) const {
  if (::rename(index_of(backup.folder, backup.stage).c_str(), index_of(backup.folder, stage).c_str()) != 0) {
    throw SystemError("update the journal in " + state_dir_, errno);
  }
  backup.stage = stage;
}

void BackupStore::remove(const Backup& backup) {
  ::unlink(index_of(backup.folder, backup.stage).c_str());
  remove_tree(backup.folder);
  for (const auto& folder : backup.state_folders) text::add_once(created_, folder);
}

std::string BackupStore::set_aside(const std::string& path, std::string_view content) const {
  std::string copy = path::join(next_folder_in(path::join(state_dir_, "set-aside")), path::basename(path));
  write_atomically(copy, content, private_file);
  return copy;
}

}  // namespace sandcast::apply
