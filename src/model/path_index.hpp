// Finds, among many paths and patterns, the few that could cover a path.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandcast {

class PathIndex {
 public:
  // Patterns are absolute, and numbered from 0 in the order of adding.
  void add(std::string_view pattern);

  // Calls `visit` with the number of each candidate, in no fixed order and perhaps more than once.
  template <class Visit>
  void for_each_near(std::string_view path, const Visit& visit) const {
    const auto visit_under = [&](std::string_view key) {
      const std::size_t hash = std::hash<std::string_view>()(key);
      for (auto number = latest_[slot_of(hash)]; number != none; number = keys_[number].earlier) {
        if (keys_[number].hash == hash) visit(number);
      }
    };
    for (const auto& [length, ends_name] : starts_) {
      if (length > path.size()) break;
      if (!ends_name || length == path.size() || path[length] == '/') visit_under(path.substr(0, length));
    }
    for (std::size_t start = 0, end = 0; has_names_ && end < path.size(); start = end + 1) {
      end = std::min(path.find('/', start), path.size());
      visit_under(path.substr(start, end - start));
    }
  }

 private:
  static constexpr std::size_t none = std::string::npos;

  // The key of a pattern with a wildcard is its last name if that has none. Any other's is its text up to the first
  // wildcard. Only its hash is kept, so a collision adds a candidate.
  struct Key {
    std::size_t hash = 0;
    std::size_t earlier = none;  // the pattern before it in the same slot
  };

  std::size_t slot_of(std::size_t hash) const { return hash & (latest_.size() - 1); }
  void put_in_slot(std::size_t number);

  // Two arrays, since an index is built for every config that is judged, and a map allocates for each entry.
  std::vector<Key> keys_;                             // for each pattern
  std::vector<std::size_t> latest_;                   // for each slot, of which there are a power of two
  std::vector<std::pair<std::size_t, bool>> starts_;  // sorted: the lengths of those texts, and whether they end a name
  bool has_names_ = false;
};

}  // namespace sandcast
