#include "report/undo.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/file_diff.hpp"
#include "report/json_writer.hpp"

namespace sandcast::report {
namespace {

using apply::OnLaterEdit;

std::string_view action_on(const apply::FileChange& file, const apply::Undo& plan) {
  if (!file.after) return "remove";
  return plan.choice == OnLaterEdit::keep && plan.is_edited(file) ? "edit" : "restore";
}

Strings without_own_records(Strings paths, const Site& site) {
  std::erase_if(paths, [&](const std::string& path) { return is_own_record(path, site); });
  return paths;
}

std::string later_edit(const apply::LaterEdit& edit, const apply::Undo& plan, const Site& site, const Style& style) {
  std::string out = style.yellow(fmt::format("{} was {} after apply", shown_path(edit.change.path, site),
                                             edit.change.after ? "edited" : "removed"));
  if (!edit.project.empty())
    out += fmt::format(", by an apply for {}; undo that one first", shown_path(edit.project, site));
  if (!edit.change.after || !edit.obstacle.empty()) return out + ".\n";
  if (plan.choice == OnLaterEdit::keep) {
    const bool changes = std::any_of(plan.files.begin(), plan.files.end(),
                                     [&](const apply::FileChange& file) { return file.real == edit.change.real; });
    return out + (changes ? ". Only what apply wrote is taken out.\n" : ". It stays as it is.\n");
  }
  // The edit is the user's own text, which may hold secrets, so only its place is shown.
  const std::string hunks = hunks_of(edit.change, {});
  out += plan.choice == OnLaterEdit::overwrite ? ". These edits will be taken out, and a copy kept:\n" : ":\n";
  for (const auto line : text::lines(hunks)) {
    if (line.starts_with("@@")) out += fmt::format("  {}\n", line);
  }
  return out;
}

}  // namespace

std::string undo_plan(const apply::Undo& plan, const Site& site, const Style& style) {
  std::string steps;
  for (const auto& file : plan.files) {
    if (!is_own_record(file.path, site))
      steps += fmt::format("  {:7} {}\n", action_on(file, plan), shown_path(file.path, site));
  }
  for (const auto& folder : without_own_records(plan.folders, site))
    steps += fmt::format("  remove  {}/ {}\n", shown_path(folder, site), style.dim("if empty"));
  for (const auto& file : plan.filled)
    steps += fmt::format("  keep    {} {}\n", shown_path(file, site), style.dim("which is no longer empty"));
  for (const auto& file : plan.committed)
    steps += fmt::format("  keep    {} {}\n", shown_path(file, site), style.dim("which is committed"));
  const apply::Backup& last = plan.backups.front();
  const bool takes_several = std::any_of(plan.backups.begin() + 1, plan.backups.end(), [](const apply::Backup& backup) {
    return backup.stage == apply::Backup::Stage::applied;
  });
  std::string out = fmt::format("Undoing {} {}{}:\n{}", takes_several ? "every apply since" : "the apply of",
                                format_time(takes_several ? plan.backups.back().time : last.time),
                                last.project == apply::all_projects ? ", which was for all projects" : "",
                                steps.empty() ? "  restore sandcast's own records\n" : steps);
  for (const auto& edit : plan.later_edits) out += later_edit(edit, plan, site, style);
  return out;
}

std::string undo_result(const apply::Undo& plan, const apply::Undone& undone, const Site& site, const Style& style) {
  std::string out = style.green("Undone.") + "\n";
  for (const auto& copy : undone.set_aside)
    out += fmt::format("The other version of an edited file is kept as {}\n", shown_path(copy, site));
  for (const auto& folder : without_own_records(undone.kept_folders, site))
    out += fmt::format("Kept {}/, which is no longer empty.\n", shown_path(folder, site));
  if (plan.earlier_applies > 0)
    out += fmt::format("An earlier apply is still in place ({} in all); `sandcast undo --all` takes back all.\n",
                       plan.earlier_applies);
  return out;
}

std::string undo_json(const apply::Undo& plan, const std::optional<apply::Undone>& undone, const Site& site) {
  JsonWriter json;
  json.object().number("schema", 1).boolean("undone", undone.has_value()).array("files");
  for (const auto& file : plan.files) {
    if (is_own_record(file.path, site)) continue;
    json.object().string("path", file.path).string("action", action_on(file, plan));
    json.boolean("edited", plan.is_edited(file)).end();
  }
  Strings kept = plan.filled;
  kept.insert(kept.end(), plan.committed.begin(), plan.committed.end());
  json.end().strings("folders", without_own_records(plan.folders, site)).strings("kept", kept);
  json.strings("set_aside", undone ? undone->set_aside : Strings{});
  return json.number("earlier_applies", plan.earlier_applies).finish();
}

}  // namespace sandcast::report
