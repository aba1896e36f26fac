#include "base/path.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace sandcast::path {

std::string normalize(std::string_view path) {
  const bool absolute = is_absolute(path);
  if (absolute && !path.ends_with('/') && !text::contains(path, "//") && !text::contains(path, "/.")) {
    return std::string(path);
  }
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
  return normalize(std::string(base).append("/").append(path));
}

std::string parent(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string basename(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

bool is_within(std::string_view path, std::string_view root) {
  if (root.empty() || !path.starts_with(root)) return false;
  return path.size() == root.size() || root == "/" || path[root.size()] == '/';
}

std::string relative(std::string_view path, std::string_view root) {
  path.remove_prefix(std::min(root.size(), path.size()));
  return std::string(path.starts_with('/') ? path.substr(1) : path);
}

std::string rebase(std::string_view path, std::string_view from, std::string_view to) {
  return is_within(path, from) ? join(to, relative(path, from)) : std::string(path);
}

int depth(std::string_view path) {
  return path == "/" ? 0 : static_cast<int>(std::count(path.begin(), path.end(), '/'));
}

}  // namespace sandcast::path
