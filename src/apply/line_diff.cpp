#include "apply/line_diff.hpp"

#include <algorithm>
#include <span>

namespace sandcast::apply {
namespace {

constexpr std::size_t max_edits = 2000;

using Lines = std::span<const std::string_view>;
// After some number of edits: by how many of them were removals, how many old lines the best such path has passed.
using Frontier = std::vector<std::size_t>;

bool ends_in_removal(const Frontier& previous, std::size_t removals) {
  return removals == previous.size() || (removals > 0 && previous[removals - 1] >= previous[removals]);
}

std::vector<Hunk> trace_back(const std::vector<Frontier>& frontiers, std::size_t removals) {
  std::vector<Hunk> hunks;
  for (std::size_t edits = frontiers.size(); edits-- > 0;) {
    const bool removed = ends_in_removal(frontiers[edits], removals);
    if (removed) --removals;
    const std::size_t old_line = frontiers[edits][removals];
    Hunk hunk{old_line, removed ? 1U : 0U, old_line + edits - 2 * removals, removed ? 0U : 1U};
    if (!hunks.empty() && hunks.back().old_start == hunk.old_start + hunk.old_count) {
      hunk.old_count += hunks.back().old_count;
      hunk.new_count += hunks.back().new_count;
      hunks.pop_back();
    }
    hunks.push_back(hunk);
  }
  std::reverse(hunks.begin(), hunks.end());
  return hunks;
}

std::vector<Hunk> search(Lines before, Lines after) {
  std::vector<Frontier> frontiers;
  for (std::size_t edits = 0; edits <= max_edits; ++edits) {
    Frontier frontier(edits + 1);
    for (std::size_t removals = 0; removals <= edits; ++removals) {
      std::size_t old_line = 0;
      if (edits > 0) {
        const Frontier& previous = frontiers.back();
        old_line = ends_in_removal(previous, removals) ? previous[removals - 1] + 1 : previous[removals];
      }
      std::size_t new_line = old_line + edits - 2 * removals;
      for (; old_line < before.size() && new_line < after.size() && before[old_line] == after[new_line]; ++new_line)
        ++old_line;
      if (old_line == before.size() && new_line == after.size()) return trace_back(frontiers, removals);
      frontier[removals] = old_line;
    }
    frontiers.push_back(std::move(frontier));
  }
  return {{0, before.size(), 0, after.size()}};
}

}  // namespace

std::vector<Hunk> diff_lines(const std::vector<std::string_view>& before, const std::vector<std::string_view>& after) {
  const auto first = std::mismatch(before.begin(), before.end(), after.begin(), after.end());
  const auto last = std::mismatch(before.rbegin(), std::make_reverse_iterator(first.first), after.rbegin(),
                                  std::make_reverse_iterator(first.second));
  const auto skipped = static_cast<std::size_t>(first.first - before.begin());
  const auto common = skipped + static_cast<std::size_t>(last.first - before.rbegin());
  auto hunks = search(Lines(before).subspan(skipped, before.size() - common),
                      Lines(after).subspan(skipped, after.size() - common));
  for (auto& hunk : hunks) {
    hunk.old_start += skipped;
    hunk.new_start += skipped;
  }
  return hunks;
}

}  // namespace sandcast::apply
