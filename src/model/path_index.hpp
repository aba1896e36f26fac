// Finds, among many paths and patterns, the few that could cover a path.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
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
      const auto found = latest_.find(std::hash<std::string_view>()(key));
      for (auto number = found == latest_.end() ? none : found->second; number != none; number = earlier_[number])
        visit(number);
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

  // By the hash of a key, so that a collision only adds a candidate. The key of a pattern with a wildcard is its last
  // name if that has none. Any other's is its text up to the first wildcard.
  std::unordered_map<std::size_t, std::size_t> latest_;
  std::vector<std::size_t> earlier_;                  // for each pattern, the one before it with the same hash
  std::vector<std::pair<std::size_t, bool>> starts_;  // sorted: the lengths of those texts, and whether they end a name
  bool has_names_ = false;
};

}  // namespace sandcast
