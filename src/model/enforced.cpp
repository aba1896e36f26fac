#include "model/enforced.hpp"

#include <algorithm>
#include <cstring>

#include "base/glob.hpp"
#include "base/path.hpp"
#include "model/host.hpp"

namespace sandcast {
namespace {

std::size_t shared_length(std::string_view pattern, std::string_view path) {
  const std::size_t most = std::min(pattern.size(), path.size());
  std::size_t shared = 0;
  for (constexpr std::size_t step = 8;
       shared + step <= most && std::memcmp(&pattern[shared], &path[shared], step) == 0;)
    shared += step;
  while (shared < most && pattern[shared] == path[shared]) ++shared;
  return shared;
}

const Entry* deepest_covering(const Entries& entries, std::string_view path) {
  const Entry* deepest = nullptr;
  for (const auto& entry : entries) {
    if (!path_covers(entry.value, path)) continue;
    if (deepest == nullptr || path::depth(entry.value) > path::depth(deepest->value)) deepest = &entry;
  }
  return deepest;
}

// A wildcard denial is never reopened: it names files wherever they lie.
bool reopens(const Entry* grant, const Entry* denial) {
  if (grant == nullptr || (glob::has_wildcard(denial->value) && !path::is_within(grant->value, denial->value))) {
    return false;
  }
  return path::depth(grant->value) > path::depth(denial->value);
}

Decision port_in(const Entries& ports, std::string_view port) {
  for (const auto& entry : ports) {
    if (entry.value == "0" || entry.value == port) return {true, &entry};
  }
  return {};
}

}  // namespace

bool path_covers(std::string_view pattern, std::string_view path) {
  // The judge asks this for every need and entry, and nearly all pairs part at an ordinary character.
  const std::size_t shared = shared_length(pattern, path);
  if (shared == pattern.size()) return path::is_within(path, pattern);
  const char parting = pattern[shared];
  const bool at_wildcard =
      parting == '*' || parting == '?' || parting == '[' || (parting == '/' && shared == path.size());
  if (!at_wildcard) return false;
  // Nor can it match unless the path holds the literal start of its last name.
  const auto name = pattern.substr(pattern.rfind('/') + 1);
  return text::contains(path, name.substr(0, name.find_first_of("*?[\\"))) && glob::has_wildcard(pattern) &&
         glob::covers_path(pattern, path);
}

Decision FileRules::read(std::string_view path) const {
  const Entry* denial = deepest_covering(hidden, path);
  if (denial == nullptr) return {true, nullptr};
  const Entry* exception = deepest_covering(readable, path);
  if (exception != nullptr && path::depth(exception->value) >= path::depth(denial->value)) return {true, exception};
  const Entry* grant = deepest_wins ? deepest_covering(writable, path) : nullptr;
  return reopens(grant, denial) ? Decision{true, grant} : Decision{false, denial};
}

Decision FileRules::write(std::string_view path) const {
  if (const Decision seen = read(path); !seen.allowed) return seen;
  const Entry* grant = deepest_covering(writable, path);
  const Entry* denial = deepest_covering(read_only, path);
  if (denial != nullptr && !(deepest_wins && reopens(grant, denial))) return {false, denial};
  return {grant != nullptr, grant};
}

Decision NetworkRules::host(std::string_view name, int port) const {
  if (mode != Mode::listed) return {mode == Mode::open, nullptr};
  for (const auto& entry : denied) {
    if (host_matches(entry.value, name, port)) return {false, &entry};
  }
  for (const auto& entry : allowed) {
    if (host_matches(entry.value, name, port)) return {true, &entry};
  }
  return {};
}

Decision NetworkRules::listening(std::string_view port) const {
  return port_in(listen, port);
}

Decision NetworkRules::connecting(std::string_view port) const {
  return port_in(connect, port);
}

Decision NetworkRules::socket(std::string_view path) const {
  const Entry* entry = deepest_covering(sockets, path);
  return {entry != nullptr, entry};
}

}  // namespace sandcast
