#include "apply/changes.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"

namespace sandcast::apply {
namespace {

std::string_view extension_of(std::string_view file) {
  const auto sign = file.find_last_of("./");
  return sign == std::string_view::npos || file[sign] == '/' ? "" : file.substr(sign);
}

}  // namespace

bool Staging::write(const std::string& path, std::string content, const std::string& purpose, unsigned mode) {
  const std::string real = disk_.resolve(path);
  if (disk_.entry_kind(real) == FileKind::symlink) throw InputError(path, "is a loop of links", "Remove the link.");
  const auto current = disk_.read_config(real);
  if (current == content) return false;
  // A cloned link to a file that is not there yet, such as ~/.zshenv, would have us create that file.
  if (!current && extension_of(real) != extension_of(path)) {
    throw InputError(path, "is a link to " + real + ", which does not exist", "Remove the link, or create that file.");
  }
  make_folder(path::parent(real));
  const auto known = std::find_if(changes_.files.begin(), changes_.files.end(),
                                  [&](const FileChange& change) { return change.real == real; });
  if (known == changes_.files.end()) {
    changes_.files.push_back({path, real, original_->read_config(real), content, purpose, mode});
  } else {
    known->after = content;
  }
  disk_.put_file(real, std::move(content));
  return true;
}

bool Staging::make_folder(const std::string& path) {
  const std::string real = disk_.resolve(path);
  if (disk_.is_directory(real)) return false;
  if (disk_.entry_kind(real) != FileKind::missing) throw InputError(real, "should be a folder", "Move it away.");
  make_folder(path::parent(real));
  disk_.put_directory(real);
  changes_.folders.push_back(real);
  return true;
}

void Staging::assume_folder(const std::string& path) {
  if (!disk_.is_directory(path)) disk_.put_directory(disk_.resolve(path));
}

Changes Staging::changes() const {
  Changes changes = changes_;
  std::erase_if(changes.files, [](const FileChange& change) { return change.before == change.after; });
  return changes;
}

}  // namespace sandcast::apply
