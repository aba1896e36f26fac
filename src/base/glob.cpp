#include "base/glob.hpp"

#include <vector>

#include "base/text.hpp"

namespace sandcast::glob {
namespace {

// Where the pattern goes on if its element at `at` accepts `c`; else `npos`.
std::size_t accept(std::string_view pattern, std::size_t at, char c) {
  if (pattern[at] == '?') return at + 1;
  if (pattern[at] == '\\' && at + 1 < pattern.size()) return pattern[at + 1] == c ? at + 2 : npos;
  if (pattern[at] == '[') {
    std::size_t i = at + 1;
    const bool negated = i < pattern.size() && (pattern[i] == '!' || pattern[i] == '^');
    if (negated) ++i;
    if (const auto close = pattern.find(']', i + 1); close != npos) {
      bool found = false;
      for (; i < close; ++i) {
        const bool range = i + 2 < close && pattern[i + 1] == '-';
        found = found || (c >= pattern[i] && c <= pattern[range ? i + 2 : i]);
        if (range) i += 2;
      }
      return found != negated ? close + 1 : npos;
    }
  }
  return pattern[at] == c ? at + 1 : npos;
}

// Only the latest star is ever retried, which is enough and keeps the match polynomial.
template <class IsStar, class Accept>
bool match_sequence(std::size_t pattern_size, std::size_t text_size, IsStar is_star, Accept accept_one) {
  std::size_t p = 0;
  std::size_t after_star = npos;
  std::size_t star_end = 0;
  for (std::size_t t = 0; t < text_size;) {
    if (p < pattern_size && is_star(p)) {
      after_star = ++p;
      star_end = t;
    } else if (const auto next = p < pattern_size ? accept_one(p, t) : npos; next != npos) {
      p = next;
      ++t;
    } else if (after_star != npos) {
      p = after_star;
      t = ++star_end;
    } else {
      return false;
    }
  }
  while (p < pattern_size && is_star(p)) ++p;
  return p == pattern_size;
}

bool match_components(const std::vector<std::string_view>& pattern, std::string_view path) {
  const auto parts = text::split(path, '/');
  return match_sequence(
      pattern.size(), parts.size(), [&](std::size_t p) { return pattern[p] == "**"; },
      [&](std::size_t p, std::size_t t) { return matches(pattern[p], parts[t]) ? p + 1 : npos; });
}

bool shares_literal_start(std::string_view pattern, std::string_view path) {
  auto start = pattern.substr(0, pattern.find_first_of("*?[\\"));
  if (start.ends_with('/')) start.remove_suffix(1);
  return path.starts_with(start);
}

}  // namespace

std::string example_of(const std::string& pattern) {
  std::string example =
      text::replace_all(text::replace_all(text::replace_all(pattern, "**", "sub"), "*", "probe"), "?", "x");
  for (auto open = example.find('['); open != npos; open = example.find('[', open + 1)) {
    const auto close = example.find(']', open + 2);
    if (close == npos) break;
    const std::string choices = example.substr(open, close - open + 1);
    for (const char c : choices.substr(1, 1) + "x0_") {
      if (example[open] == '[' && matches(choices, std::string(1, c))) example.replace(open, choices.size(), 1, c);
    }
  }
  return example;
}

std::string escaped(std::string_view text) {
  return text::with_backslashes(text, "\\*?[");
}

bool has_wildcard(std::string_view pattern) {
  // Every lookup asks this of every rule, and find_first_of searches its set anew for each byte.
  return pattern.find('*') != npos || pattern.find('?') != npos || pattern.find('[') != npos;
}

bool matches(std::string_view pattern, std::string_view text) {
  return match_sequence(
      pattern.size(), text.size(), [&](std::size_t p) { return pattern[p] == '*'; },
      [&](std::size_t p, std::size_t t) { return accept(pattern, p, text[t]); });
}

bool matches_path(std::string_view pattern, std::string_view path) {
  return shares_literal_start(pattern, path) && match_components(text::split(pattern, '/'), path);
}

bool covers_path(std::string_view pattern, std::string_view path) {
  if (!shares_literal_start(pattern, path)) return false;
  auto components = text::split(pattern, '/');
  components.emplace_back("**");
  return match_components(components, path);
}

}  // namespace sandcast::glob
