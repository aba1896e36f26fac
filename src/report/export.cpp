#include "report/export.hpp"

#include <fmt/format.h>

#include "report/file_diff.hpp"
#include "report/json_writer.hpp"
#include "report/wording.hpp"

namespace sandcast::report {

std::string export_notes(const ExportSummary& summary, const Site& site, const Style& style) {
  const targets::Rendering& rendering = summary.rendering;
  const auto bullet = [&](const std::string& words) { return as_bullet(words, style); };
  const auto section = [](std::string_view title, const std::string& body) {
    return body.empty() ? "" : fmt::format("{}:\n{}", title, body);
  };

  std::string files;
  for (std::size_t at = 0; at < rendering.files.size(); ++at) {
    std::string where = at == 0 ? "printed" : "not printed; --output DIR saves it";
    if (!summary.saved_as.empty()) where = "saved as " + shown_path(summary.saved_as[at], site);
    files += bullet(fmt::format("{}: {} ({})", shown_path(rendering.files[at].path, site),
                                printable(rendering.files[at].purpose), where));
  }
  std::string folders;
  for (const auto& folder : rendering.folders) {
    if (!real_disk().is_directory(folder)) folders += bullet(shown_path(folder, site));
  }
  std::string consents;
  for (const auto* consent : rendering.consents) consents += bullet(std::string(consent->meaning));
  std::string gaps;
  for (const auto& gap : rendering.gaps) gaps += bullet(printable(gap.text));
  std::string left;
  if (!summary.has_history)
    left += bullet("No agent history was found for this project, so nothing was learned from one.");
  if (summary.pending > 0)
    left += bullet(text::counted(summary.pending, "review item") + "; see `sandcast explain` and --accept.");
  if (summary.ignores_policy_file)
    left += bullet("The grants of sandcast.toml, which you have not accepted; `sandcast apply` shows them.");
  for (const auto& name : summary.other_targets)
    left += bullet("The config for another agent in this history: --target " + name);

  return section(fmt::format("Files for {}", summary.title), files) +
         section("Create these folders first, or their grants may not count", folders) +
         section("Using these files means agreeing to", consents) +
         section(fmt::format("What {} does not enforce", summary.title), gaps) + section("Not included", left);
}

std::string export_json(const ExportSummary& summary) {
  JsonWriter json;
  json.object().number("schema", 1).array("files");
  for (const auto& file : summary.rendering.files) {
    json.object().string("path", file.path).string("purpose", file.purpose).string("content", file.content).end();
  }
  json.end().strings("folders", summary.rendering.folders).array("gaps");
  for (const auto& gap : summary.rendering.gaps)
    json.object().string("code", gap.kind.code).string("text", gap.text).end();
  return json.finish();
}

}  // namespace sandcast::report
