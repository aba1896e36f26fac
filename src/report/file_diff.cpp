#include "report/file_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "apply/line_diff.hpp"
#include "base/path.hpp"
#include "policy/policy_file.hpp"

namespace sandcast::report {
namespace {

using Lines = std::vector<std::string_view>;
using Values = std::set<std::string_view>;

// The quoted strings of a JSON or TOML line that are not keys, without their quotes. Words as short as "deny" and
// "write" are left out, or little of a diff would remain.
Lines values_in(std::string_view line) {
  constexpr std::size_t longest_word = 5;
  Lines values;
  for (auto at = line.find_first_of("\"'"); at != npos; at = line.find_first_of("\"'", at)) {
    const char quote = line[at];
    const auto start = ++at;
    while (at < line.size() && line[at] != quote) at += quote == '"' && line[at] == '\\' ? 2U : 1U;
    if (at >= line.size()) break;
    const auto next = text::trim(line.substr(at + 1));
    const bool is_key = next.starts_with(':') || next.starts_with('=') || next.starts_with('.');
    if (!is_key && at - start > longest_word) values.push_back(line.substr(start, at - start));
    ++at;
  }
  return values;
}

std::string with_values_elided(std::string_view line, const Values& carried) {
  std::string shown;
  std::size_t done = 0;
  for (const auto value : values_in(line)) {
    if (!carried.contains(value)) continue;
    const auto start = static_cast<std::size_t>(value.data() - line.data());
    shown.append(line.substr(done, start - done)).append("…");
    done = start + value.size();
  }
  return shown.append(line.substr(done));
}

std::size_t indent_of(std::string_view line) {
  return line.find_first_not_of(" \t");
}

// "sandbox.network.allowedDomains", from the lines above that open an object, a list or a table.
std::string keys_above(const Lines& lines, std::size_t at) {
  if (at >= lines.size() || lines[at].starts_with('[')) return "";
  Strings keys;
  for (std::size_t indent = indent_of(lines[at]); at-- > 0;) {
    const std::string_view line = text::trim(lines[at]);
    if (lines[at].starts_with('[') && line.ends_with(']')) {
      keys.emplace(keys.begin(), line.substr(1, line.size() - 2));
      break;
    }
    if (indent_of(lines[at]) >= indent) continue;
    indent = indent_of(lines[at]);
    const auto sign = line.find_first_of(":=");
    if (sign == npos || !(line.ends_with('{') || line.ends_with('['))) continue;
    keys.insert(keys.begin(), text::replace_all(text::trim(line.substr(0, sign)), "\"", ""));
  }
  return text::join(keys, ".");
}

std::string_view without_comma(std::string_view line) {
  return line.ends_with(',') ? line.substr(0, line.size() - 1) : line;
}

// The comma that an addition puts after the entry before it is no reason to show that entry.
Lines compared(Lines lines) {
  std::transform(lines.begin(), lines.end(), lines.begin(), without_comma);
  return lines;
}

Values carried_values(const Lines& before, const Lines& after, const std::vector<apply::Hunk>& hunks) {
  Values removed;
  Values added;
  const auto gather = [](Values& values, const Lines& lines, std::size_t start, std::size_t count) {
    for (std::size_t at = start; at < start + count; ++at) {
      for (const auto value : values_in(lines[at])) values.insert(value);
    }
  };
  for (const auto& hunk : hunks) {
    gather(removed, before, hunk.old_start, hunk.old_count);
    gather(added, after, hunk.new_start, hunk.new_count);
  }
  Values carried;
  std::set_intersection(removed.begin(), removed.end(), added.begin(), added.end(),
                        std::inserter(carried, carried.end()));
  return carried;
}

Lines lines_of(const std::optional<std::string>& content) {
  return content ? text::lines(*content) : Lines{};
}

}  // namespace

std::string hunks_of(const apply::FileChange& change, const Style& style) {
  const Lines before = lines_of(change.before);
  const Lines after = lines_of(change.after);
  const auto hunks = apply::diff_lines(compared(before), compared(after));
  // In sandcast.toml the values are the point, and it is for sharing.
  const bool is_policy = path::basename(change.path) == policy::policy_file_name;
  const Values carried = is_policy ? Values() : carried_values(before, after, hunks);
  const auto shown = [&](char sign, std::string_view line) {
    return sign + printable(with_values_elided(line, carried));
  };
  std::string out;
  for (const auto& hunk : hunks) {
    const std::string keys =
        hunk.new_count > 0 ? keys_above(after, hunk.new_start) : keys_above(before, hunk.old_start);
    const std::string heading =
        fmt::format("@@ -{},{} +{},{} @@ {}", hunk.old_start + (hunk.old_count > 0 ? 1 : 0), hunk.old_count,
                    hunk.new_start + (hunk.new_count > 0 ? 1 : 0), hunk.new_count, one_line(keys));
    out += style.cyan(text::trim(heading)) + "\n";
    for (std::size_t at = 0; at < hunk.old_count; ++at)
      out += style.red(shown('-', before[hunk.old_start + at])) + "\n";
    for (std::size_t at = 0; at < hunk.new_count; ++at)
      out += style.green(shown('+', after[hunk.new_start + at])) + "\n";
  }
  return out;
}

std::string file_diff(const apply::FileChange& change, const Site& site, const Style& style) {
  const char* action = change.before ? "Change" : "Create";
  std::string heading =
      style.bold(fmt::format("{} {}", change.after ? action : "Remove", shown_path(change.path, site)));
  if (change.real != change.path) heading += fmt::format(", which leads to {}", shown_path(change.real, site));
  if (!change.purpose.empty()) heading += style.dim(": " + one_line(change.purpose, 200));
  return heading + "\n" + (change.after ? hunks_of(change, style) : "");
}

bool is_own_record(const std::string& path, const Site& site) {
  return path::is_within(path, site.state_dir()) || path::is_within(path, real_disk().resolve(site.state_dir()));
}

std::string shown_path(const std::string& path, const Site& site) {
  return text::replace_all(printable(site.portable(path)), "\n", "\\n");
}

}  // namespace sandcast::report
