#include "base/rows.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/error.hpp"

namespace sandcast {
namespace {

constexpr int version = 1;
// "%" comes first, so it is escaped first and restored last.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> escapes{
    {{"%", "%25"}, {"\t", "%09"}, {"\n", "%0A"}, {"\r", "%0D"}}};

}  // namespace

std::string format_rows(std::string_view kind, const Rows& rows) {
  std::string content = fmt::format("sandcast {} {}\n", kind, version);
  for (Strings row : rows) {
    for (auto& field : row) {
      for (const auto& [plain, escaped] : escapes) field = text::replace_all(field, plain, escaped);
    }
    content += text::join(row, "\t") + "\n";
  }
  return content;
}

Rows parse_rows(std::string_view kind, std::string_view content, const std::string& path) {
  const auto lines = text::lines(content);
  const std::string start = fmt::format("sandcast {} ", kind);
  if (lines.empty() || !lines[0].starts_with(start)) fail_as_damaged(kind, path);
  const auto found = text::to_integer(lines[0].substr(start.size())).value_or(0);
  if (found < 1) fail_as_damaged(kind, path);
  if (found > version) {
    throw InputError(path, fmt::format("a newer sandcast wrote this {} (version {})", kind, found),
                     "Upgrade sandcast.");
  }
  Rows rows;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    if (lines[line].empty()) continue;
    Strings& row = rows.emplace_back();
    for (const auto written : text::split(lines[line], '\t')) {
      std::string& field = row.emplace_back(written);
      for (auto escape = escapes.rbegin(); escape != escapes.rend(); ++escape) {
        field = text::replace_all(field, escape->second, escape->first);
      }
    }
  }
  return rows;
}

void fail_as_damaged(std::string_view kind, const std::string& path) {
  throw InputError(path, fmt::format("this {} is damaged", kind), "Move it away; sandcast then goes on without it.");
}

}  // namespace sandcast
