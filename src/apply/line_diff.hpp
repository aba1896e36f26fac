// The lines that differ between two texts.
#pragma once

#include <string_view>
#include <vector>

namespace sandcast::apply {

// A run of removed lines and the lines that take their place; either may be empty. Lines count from 0.
struct Hunk {
  std::size_t old_start = 0;
  std::size_t old_count = 0;
  std::size_t new_start = 0;
  std::size_t new_count = 0;

  bool operator==(const Hunk&) const = default;
};

// The fewest changes, by Myers' method. Past 2,000 of them it gives one hunk for all that differs.
std::vector<Hunk> diff_lines(const std::vector<std::string_view>& before, const std::vector<std::string_view>& after);

}  // namespace sandcast::apply
