#include "audit/document.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sandcast::audit {

std::optional<Document> load_document(const Disk& disk, const std::string& path, Findings& findings) {
  try {
    const auto content = disk.read_config(path);
    if (!content) return std::nullopt;
    const bool is_blank = text::trim(text::without_bom(*content)).empty();
    return Document{path, is_blank ? Node() : parse_document(path, text::clean(*content))};
  } catch (const InputError& error) {
    findings.add(Code::unreadable_file, evidence_from(error));
    return std::nullopt;
  }
}

std::size_t line_with(std::string_view content, std::string_view part) {
  if (part.empty()) return 0;
  for (const auto& spelling : {string_literal(part), fmt::format("'{}'", part), std::string(part)}) {
    const auto before = content.substr(0, content.find(spelling));
    if (before.size() < content.size())
      return 1 + static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'));
  }
  return 0;
}

}  // namespace sandcast::audit
