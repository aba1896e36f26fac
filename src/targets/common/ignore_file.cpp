#include "targets/common/ignore_file.hpp"

#include "base/glob.hpp"
#include "document/node.hpp"

namespace sandcast::targets {
namespace {

constexpr std::string_view block_start = "# sandcast: begin (sandbox placeholders, secrets and personal settings)";
constexpr std::string_view block_end = "# sandcast: end";

}  // namespace

void IgnoreRules::read(std::string_view content) {
  for (auto line : text::lines(content)) {
    line = line.substr(0, line.find_last_not_of(' ') + 1);
    if (line.empty() || line.starts_with('#')) continue;
    Rule rule{.negated = line.starts_with('!'), .folders_only = line.ends_with('/')};
    if (rule.negated) line.remove_prefix(1);
    if (rule.folders_only) line.remove_suffix(1);
    rule.anchored = text::contains(line, "/");
    rule.pattern = line.starts_with('/') ? line.substr(1) : line;
    // To git "a/**" is what lies in a, and not a itself.
    if (rule.pattern.ends_with("/**")) rule.pattern += "/*";
    if (rule.pattern.find_first_of("*?[\\") == npos) {
      literal_.emplace(rule.pattern, rules_.size());
    } else {
      with_wildcard_.push_back(rules_.size());
    }
    rules_.push_back(std::move(rule));
  }
}

std::optional<bool> IgnoreRules::verdict(std::string_view path, bool is_folder) const {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const Rule* last = nullptr;
  const auto consider = [&](const Rule& rule) {
    if ((rule.folders_only && !is_folder) || (last != nullptr && last > &rule)) return;
    if (rule.anchored ? glob::matches_path(rule.pattern, path) : glob::matches(rule.pattern, name)) last = &rule;
  };
  for (const std::string_view spelled : {path, name}) {
    for (auto [each, end] = literal_.equal_range(spelled); each != end; ++each) consider(rules_[each->second]);
  }
  for (auto position = with_wildcard_.rbegin(); position != with_wildcard_.rend(); ++position)
    consider(rules_[*position]);
  return last == nullptr ? std::nullopt : std::optional(!last->negated);
}

bool IgnoreRules::ignores(std::string_view path) const {
  for (auto slash = path.find('/'); slash != npos; slash = path.find('/', slash + 1)) {
    if (verdict(path.substr(0, slash), true).value_or(false)) return true;
  }
  return verdict(path, false).value_or(false);
}

bool has_block(std::string_view content) {
  return text::contains(content, block_end);
}

std::string with_block_lines(std::string content, const Strings& lines) {
  if (lines.empty()) return content;
  const std::string line_end(line_end_of(content));
  if (!has_block(content)) {
    if (!text::without_bom(content).empty() && !content.ends_with('\n')) content += line_end;
    content.append(block_start).append(line_end).append(block_end).append(line_end);
  }
  return content.insert(content.rfind(block_end), text::join(lines, line_end) + line_end);
}

std::string without_block_line(std::string content, const std::string& line) {
  const std::string whole = line + std::string(line_end_of(content));
  const auto at = content.find("\n" + whole, content.find(block_start));
  if (at < content.rfind(block_end) && has_block(content)) content.erase(at + 1, whole.size());
  return content;
}

}  // namespace sandcast::targets
