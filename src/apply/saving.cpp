#include "apply/saving.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/path.hpp"

namespace sandcast::apply {

Strings save_in(const std::string& folder, const std::vector<targets::RenderedFile>& files, bool replace) {
  Strings places;
  for (const auto& file : files) {
    const std::string name = path::basename(file.path);
    std::string place = path::join(folder, name);
    if (text::is_one_of(place, places)) place = path::join(folder, fmt::format("{}-{}", places.size() + 1, name));
    if (!replace && real_disk().read_config(place).value_or(file.content) != file.content) {
      throw InputError(place, "is there already, with other content", "Give another folder, or --force to replace it.");
    }
    places.push_back(std::move(place));
  }
  make_directories(folder);
  for (std::size_t at = 0; at < files.size(); ++at) {
    // A copy of an existing config may hold the user's secrets.
    const unsigned mode = real_disk().exists(files[at].path) ? 0600 : 0666;
    write_atomically(places[at], files[at].content, files[at].content.starts_with("#!") ? 0777 : mode);
  }
  return places;
}

}  // namespace sandcast::apply
