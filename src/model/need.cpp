#include "model/need.hpp"

#include <array>

namespace sandcast {
namespace {
constexpr std::array<std::string_view, 8> need_kinds{"host",    "write",  "read",   "listen",
                                                     "connect", "socket", "system", "forge"};
}

std::string_view name_of(NeedKind kind) {
  return need_kinds.at(static_cast<std::size_t>(kind));
}

std::optional<NeedKind> need_kind_named(std::string_view name) {
  for (std::size_t i = 0; i < need_kinds.size(); ++i) {
    if (need_kinds[i] == name) return static_cast<NeedKind>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Source source) {
  constexpr std::array names{"tool default",     "your own set-up", "command text",   "project file",
                             "project's origin", "symlink",         "command output", "observed"};
  return names.at(static_cast<std::size_t>(source));
}

std::string_view name_of(Unknown::Kind kind) {
  constexpr std::array names{"program", "script", "target", "syntax", "limit"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace sandcast
