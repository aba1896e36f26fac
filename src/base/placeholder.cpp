#include "base/placeholder.hpp"

#include <sys/stat.h>

#include "base/git.hpp"
#include "base/path.hpp"

namespace sandcast {

std::string_view placeholder_content(const std::string& place) {
  const std::string name = path::basename(place);
  if (name == "commondir") return default_commondir;
  if (name == ".mcp.json") return "{ \"mcpServers\": {} }\n";
  return name.ends_with(".json") ? "{}\n" : "";
}

bool is_placeholder_file(const std::string& place) {
  struct stat status {};
  if (::lstat(place.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_mtime != placeholder_time)
    return false;
  // A command can set the time, so the content counts too.
  const auto content = real_disk().read(place);
  const bool is_of_first_release = path::basename(place) == "commondir" && content == ".\n";
  return status.st_size == 0 || content == placeholder_content(place) || is_of_first_release;
}

}  // namespace sandcast
