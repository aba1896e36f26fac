// Finds, among many paths and patterns, the few that could cover a path: those that start with one of its folders.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sandcast {

class PathIndex {
 public:
  // Patterns are absolute, and numbered from 0 in the order of adding.
  void add(std::string_view pattern);
  std::size_t size() const { return earlier_.size(); }

  // Calls `visit` with the number of each candidate, in no fixed order.
  template <class Visit>
  void for_each_near(std::string_view path, const Visit& visit) const {
    for (const std::size_t end : lengths_) {
      if (end > path.size()) return;
      if (end < path.size() && path[end] != '/') continue;
      const auto found = latest_.find(std::hash<std::string_view>()(path.substr(0, end)));
      for (auto number = found == latest_.end() ? none : found->second; number != none; number = earlier_[number])
        visit(number);
    }
  }

 private:
  static constexpr std::size_t none = std::string::npos;

  // By the hash of the folders before the first wildcard. A collision only adds a candidate.
  std::unordered_map<std::size_t, std::size_t> latest_;
  std::vector<std::size_t> earlier_;  // for each pattern, the one before it with the same hash
  std::vector<std::size_t> lengths_;  // of those starts, sorted; most do not end where a folder of the path does
};

}  // namespace sandcast
