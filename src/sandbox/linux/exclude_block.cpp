#include "sandbox/linux/exclude_block.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/disk.hpp"
#include "base/files.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/unique_fd.hpp"
#include "sandbox/linux/mounts.hpp"

namespace sandcast::sandbox {
namespace {

constexpr std::string_view block_end = "# end of the placeholders of sandcast run";

// A block brings its own line break in front, unless the file was made for it.
std::string without_block(std::string content, const std::string& heading) {
  auto start = content.find(heading);
  const auto last = start == npos ? npos : content.find(block_end, start);
  if (last == npos) return content;
  const auto end = std::min(content.find('\n', last), content.size() - 1) + 1;
  const bool would_join_lines = start > 1 && content[start - 2] != '\n' && end < content.size();
  if (start > 0 && content[start - 1] == '\n' && !would_join_lines) --start;
  return content.erase(start, end - start);
}

// Only the end changes in place, which a kill cannot spoil. That is the usual case, and spares the wait for the disk.
bool change_content(int folder, const std::string& name, int file, mode_t mode, std::string_view from,
                    std::string_view to) {
  if (to.starts_with(from)) return write_all(file, to.substr(from.size()));
  if (from.starts_with(to)) return ::ftruncate(file, static_cast<off_t>(to.size())) == 0;
  const std::string draft = name + ".sandcast";
  ::unlinkat(folder, draft.c_str(), 0);
  const UniqueFd copy(::openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (copy && write_all(copy.get(), to) && ::renameat(folder, draft.c_str(), folder, name.c_str()) == 0) return true;
  ::unlinkat(folder, draft.c_str(), 0);
  return false;
}

// Asking git takes milliseconds, and the usual index holds each name in full.
bool may_be_tracked(const Strings& names, const std::string& git_dir) {
  const auto index = real_disk().read(git_dir + "/index");
  if (!index || index->size() < 8 || (*index)[7] > 3) return true;
  const auto holds = [&](const std::string& name) {
    return ::memmem(index->data(), index->size(), name.c_str(), name.size() + 1) != nullptr;
  };
  // A sparse index names only the folder, and a split one keeps its names in another file.
  const auto is_named = [&](const std::string& name) {
    return holds(name) || (text::contains(name, "/") && holds(name.substr(0, name.find('/') + 1)));
  };
  const auto is_shared_index = [](const std::string& name) { return name.starts_with("sharedindex."); };
  return std::ranges::any_of(names, is_named) || std::ranges::any_of(real_disk().list(git_dir), is_shared_index);
}

}  // namespace

bool ExcludeBlock::write(const Strings& places) const {
  const std::string name = path::basename(file);
  const UniqueFd folder(open_without_links(path::parent(file).c_str()));
  constexpr int how = O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  UniqueFd opened(::openat(folder.get(), name.c_str(), how));
  const bool is_new = !opened && errno == ENOENT && !places.empty();
  if (is_new) opened.reset(::openat(folder.get(), name.c_str(), how | O_CREAT | O_EXCL, 0666));
  struct stat status {};
  if (::fstat(opened.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
      static_cast<std::size_t>(status.st_size) > max_config_bytes) {
    return false;
  }
  std::string before(static_cast<std::size_t>(status.st_size), '\0');
  if (::pread(opened.get(), before.data(), before.size(), 0) != status.st_size) return false;

  const std::string heading = "# placeholders of sandcast run in " + root + ", listed until it ends";
  std::string block = heading + "\n";
  for (const auto& place : places) block += "/" + glob::escaped(path::relative(place, root)) + "\n";
  block.append(block_end).append("\n");
  if (!places.empty() && text::contains(before, block)) return true;

  std::string after = without_block(before, heading);
  const bool is_all_ours = is_new || (after.empty() && before.starts_with(heading));
  if (places.empty() && is_all_ours) return ::unlinkat(folder.get(), name.c_str(), 0) == 0;
  if (!places.empty()) after += (is_all_ours ? "" : "\n") + block;
  return change_content(folder.get(), name, opened.get(), status.st_mode & 0777, before, after);
}

Strings tracked_among(const Strings& places, const std::string& root, const std::string& git_dir) {
  Strings names;
  for (const auto& place : places) names.push_back(path::relative(place, root));
  Strings tracked;
  if (names.empty() || !may_be_tracked(names, git_dir)) return tracked;
  const auto index = real_disk().tracked_files(git_dir);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::binary_search(*index, names[i])) tracked.push_back(places[i]);
  }
  return tracked;
}

}  // namespace sandcast::sandbox
