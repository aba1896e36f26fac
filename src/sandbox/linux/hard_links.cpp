#include "sandbox/linux/hard_links.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <map>
#include <memory>
#include <set>

#include "base/error.hpp"

namespace sandcast::sandbox {
namespace {

constexpr std::size_t max_names_searched = 1'000'000;

class Search {
 public:
  explicit Search(const Strings& files) {
    for (const auto& file : files) note(file, true);
  }

  std::vector<HardLink> below(Strings pending) {
    while (!pending.empty() && !wanted_.empty()) {
      const std::string place = std::move(pending.back());
      pending.pop_back();
      note(place, false);
      if (visited_.insert(place).second) list(place, pending);
    }
    return std::move(found_);
  }

 private:
  struct Wanted {
    std::string file;
    std::set<std::string> names;
  };

  void note(const std::string& name, bool is_guarded) {
    struct stat status {};
    if (::lstat(name.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink < 2) return;
    const std::pair id{status.st_ino, status.st_dev};
    const auto wanted = is_guarded ? wanted_.try_emplace(id, Wanted{name}).first : wanted_.find(id);
    if (wanted == wanted_.end()) return;
    if (wanted->second.names.insert(name).second && !is_guarded) found_.push_back({wanted->second.file, name});
    if (wanted->second.names.size() >= status.st_nlink) wanted_.erase(wanted);
  }

  // A listing gives inode numbers, so most names need no call of their own.
  void list(const std::string& folder, Strings& pending) {
    struct stat status {};
    if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
    const auto close = [](DIR* stream) { ::closedir(stream); };
    const std::unique_ptr<DIR, decltype(close)> stream(::opendir(folder.c_str()), close);
    while (const dirent* entry = stream ? ::readdir(stream.get()) : nullptr) {
      if (text::is_one_of(entry->d_name, {".", ".."}) || wanted_.empty()) continue;
      if (++searched_ > max_names_searched) {
        throw InputError(wanted_.begin()->second.file,
                         "is guarded and has a hard link, and the writable folders are too large to search for it",
                         "Replace the file with a copy of itself.");
      }
      const auto near = wanted_.lower_bound({entry->d_ino, 0});
      const bool is_candidate = near != wanted_.end() && near->first.first == entry->d_ino;
      if (is_candidate || entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) {
        pending.push_back(folder + "/" + entry->d_name);
      }
    }
  }

  std::map<std::pair<ino_t, dev_t>, Wanted> wanted_;  // files with names that are not accounted for
  std::set<std::string> visited_;
  std::vector<HardLink> found_;
  std::size_t searched_ = 0;
};

}  // namespace

std::vector<HardLink> find_hard_links(const Strings& files, const Strings& roots) {
  return Search(files).below(roots);
}

}  // namespace sandcast::sandbox
