// Paths as text. Nothing here touches a disk, so it works on paths recorded on another machine.
#pragma once

#include <string>
#include <string_view>

namespace sandcast::path {

inline bool is_absolute(std::string_view path) {
  return path.starts_with('/');
}

// Removes ".", "..", and doubled and trailing slashes.
std::string normalize(std::string_view path);
// `path` if it is absolute, else `base/path`; normalised either way.
std::string join(std::string_view base, std::string_view path);

// These take normalised paths. The parent of "/" is "/".
std::string parent(std::string_view path);
std::string basename(std::string_view path);
// True for `root` itself too.
inline bool is_within(std::string_view path, std::string_view root) {
  if (root.empty() || path.size() < root.size() || path[root.size() - 1] != root.back()) return false;
  return (path.size() == root.size() || path[root.size()] == '/' || root == "/") && path.starts_with(root);
}
// The part of `path` below `root`: "" for the root itself. Requires is_within.
std::string relative(std::string_view path, std::string_view root);
// `path` with the leading `from` replaced by `to`; unchanged when it lies elsewhere.
std::string rebase(std::string_view path, std::string_view from, std::string_view to);
int depth(std::string_view path);

// On macOS /tmp, /var and /etc are links into /private. These change between the two spellings of a path below them.
std::string without_private(std::string_view path);
std::string with_private(std::string_view path);

}  // namespace sandcast::path
