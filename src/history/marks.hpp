// Looks through a record for a few quoted names, several times faster than parsing it. Most records have none of them.
#pragma once

#include <algorithm>
#include <string_view>

#include "base/blocks.hpp"

namespace sandcast::history {

// Whether `counts` holds for a place where one of `marks` starts a string, other than the record's first key. It is
// given the text from there on. Each mark is a quote and at least three letters. JsonParser's padding follows the
// record.
template <const auto& marks, class Counts>
bool has_mark(std::string_view record, const Counts& counts) {
  constexpr std::size_t stride = 3 * blocks::width;
  const auto quotes_at = [](const char* text) { return blocks::matches(text, '"') & ~blocks::matches(text - 1, '\\'); };
  for (std::size_t start = 2; start < record.size(); start += stride) {
    const char* text = record.data() + start;
    // Nearly all of a log lies inside long strings.
    if (!blocks::any(quotes_at(text) | quotes_at(text + blocks::width) | quotes_at(text + 2 * blocks::width))) continue;
    for (const char* block = text; block != text + stride; block += blocks::width) {
      blocks::Block likely{};
#pragma GCC unroll 8
      for (const std::string_view mark : marks)
        likely |= blocks::matches(block + 1, mark[1]) & blocks::matches(block + 3, mark[3]);
      const auto is_mark = [&](std::size_t offset) {
        const auto rest =
            record.substr(std::min(record.size(), static_cast<std::size_t>(block - record.data()) + offset));
        return std::any_of(marks.begin(), marks.end(), [&](std::string_view mark) { return rest.starts_with(mark); }) &&
               counts(rest);
      };
      if (blocks::first(likely & blocks::matches(block, '"'), is_mark) < blocks::width) return true;
    }
  }
  return false;
}

template <const auto& marks>
bool has_mark(std::string_view record) {
  return has_mark<marks>(record, [](std::string_view) { return true; });
}

}  // namespace sandcast::history
