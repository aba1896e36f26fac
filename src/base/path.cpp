#include "base/path.hpp"

#include <algorithm>
#include <vector>

#include "base/blocks.hpp"
#include "base/text.hpp"

namespace sandcast::path {

namespace {

bool is_normal(std::string_view absolute) {
  // Only a name that is empty or starts with a dot can be at fault.
  const auto is_faulty = [&](std::size_t slash) {
    const std::string_view rest = absolute.substr(slash + 1);
    return rest.empty() || rest[0] == '/' ||
           (rest[0] == '.' && text::is_one_of(rest.substr(0, rest.find('/')), {".", ".."}));
  };
  std::size_t at = 0;
  for (; at + blocks::width < absolute.size(); at += blocks::width) {
    const char* block = absolute.data() + at;
    const auto doubtful =
        blocks::matches(block, '/') & (blocks::matches(block + 1, '/') | blocks::matches(block + 1, '.'));
    if (blocks::first(doubtful, [&](std::size_t offset) { return is_faulty(at + offset); }) < blocks::width)
      return false;
  }
  for (; at < absolute.size(); ++at) {
    if (absolute[at] == '/' && is_faulty(at)) return false;
  }
  return true;
}

bool is_linked_to_private(std::string_view path) {
  return is_within(path, "/tmp") || is_within(path, "/var") || is_within(path, "/etc");
}

}  // namespace

std::string normalize(std::string_view path) {
  const bool absolute = is_absolute(path);
  if (absolute && is_normal(path)) return std::string(path);
  std::vector<std::string_view> kept;
  for (const auto part : text::split(path, '/')) {
    if (part.empty() || part == ".") continue;
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || !absolute) {
      kept.push_back(part);
    }
  }
  std::string result;
  for (const auto part : kept) {
    if (absolute || !result.empty()) result += '/';
    result += part;
  }
  if (result.empty()) result = absolute ? "/" : ".";
  return result;
}

std::string join(std::string_view base, std::string_view path) {
  if (is_absolute(path) || base.empty()) return normalize(path);
  if (path.starts_with("./")) path.remove_prefix(2);
  std::string joined;
  joined.reserve(base.size() + 1 + path.size());
  joined.append(base).append(1, '/').append(path);
  if (is_absolute(joined) && is_normal(joined)) return joined;
  return normalize(joined);
}

std::string parent(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string basename(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string relative(std::string_view path, std::string_view root) {
  path.remove_prefix(std::min(root.size(), path.size()));
  return std::string(path.starts_with('/') ? path.substr(1) : path);
}

std::string rebase(std::string_view path, std::string_view from, std::string_view to) {
  return is_within(path, from) ? join(to, relative(path, from)) : std::string(path);
}

std::string without_private(std::string_view path) {
  constexpr std::string_view folder = "/private";
  return std::string(
      path.starts_with(folder) && is_linked_to_private(path.substr(folder.size())) ? path.substr(folder.size()) : path);
}

std::string with_private(std::string_view path) {
  return std::string(is_linked_to_private(path) ? "/private" : "").append(path);
}

int depth(std::string_view path) {
  return path == "/" ? 0 : static_cast<int>(std::count(path.begin(), path.end(), '/'));
}

}  // namespace sandcast::path
