#include "report/undo.hpp"

#include <fmt/core.h>

#include "base/path.hpp"
#include "report/file_diff.hpp"
#include "report/json_writer.hpp"

namespace sandcast::report {
namespace {

std::string later_edit(const apply::LaterEdit& edit, apply::OnLaterEdit choice, const Site& site, const Style& style) {
  std::string out = style.yellow(fmt::format("{} was {} after apply", shown_path(edit.change.path, site),
                                             edit.change.after ? "edited" : "removed"));
  if (!edit.project.empty())
    out += fmt::format(", by an apply for {}; undo that one first", shown_path(edit.project, site));
  if (choice == apply::OnLaterEdit::keep) return out + ". It stays as it is.\n";
  if (!edit.change.after) return out + ".\n";
  // The edit is the user's own text, which may hold secrets, so only its place is shown.
  const std::string hunks = hunks_of(edit.change, {});
  out += choice == apply::OnLaterEdit::overwrite ? ". These edits will be taken out, and a copy kept:\n" : ":\n";
  for (const auto line : text::lines(hunks)) {
    if (line.starts_with("@@")) out += fmt::format("  {}\n", line);
  }
  return out;
}

}  // namespace

std::string undo_plan(const apply::Undo& plan, apply::OnLaterEdit choice, const Site& site, const Style& style) {
  std::string out = fmt::format("Undoing the apply of {}:\n", format_time(plan.backups.front().time));
  for (const auto& file : plan.files) {
    const bool stays = choice == apply::OnLaterEdit::keep && plan.is_edited(file);
    if (stays || path::is_within(file.path, site.state_dir())) continue;
    out += fmt::format("  {} {}\n", file.after ? "restore" : "remove ", shown_path(file.path, site));
  }
  const std::string state = real_disk().resolve(site.state_dir());
  for (const auto& folder : plan.folders) {
    if (!path::is_within(folder, state))
      out += fmt::format("  remove  {}/ {}\n", shown_path(folder, site), style.dim("if empty"));
  }
  for (const auto& edit : plan.later_edits) out += later_edit(edit, choice, site, style);
  return out;
}

std::string undo_result(const apply::Undo& plan, const apply::Undone& undone, const Site& site, const Style& style) {
  std::string out = style.green("Undone.") + "\n";
  for (const auto& copy : undone.set_aside)
    out += fmt::format("The other version of an edited file is kept as {}\n", shown_path(copy, site));
  for (const auto& folder : undone.kept_folders) {
    if (!path::is_within(folder, site.state_dir()))
      out += fmt::format("Kept {}/, which is no longer empty.\n", shown_path(folder, site));
  }
  if (plan.earlier_applies > 0)
    out += fmt::format("An earlier apply is still in place ({} in all); `sandcast undo` again takes it back.\n",
                       plan.earlier_applies);
  return out;
}

std::string undo_json(const apply::Undo& plan, const std::optional<apply::Undone>& undone, const Site& site) {
  JsonWriter json;
  json.object().number("schema", 1).boolean("undone", undone.has_value()).array("files");
  for (const auto& file : plan.files) {
    if (path::is_within(file.path, site.state_dir())) continue;
    json.object()
        .string("path", file.path)
        .string("action", file.after ? "restore" : "remove")
        .boolean("edited", plan.is_edited(file))
        .end();
  }
  json.end().strings("folders", plan.folders).strings("set_aside", undone ? undone->set_aside : Strings{});
  return json.number("earlier_applies", plan.earlier_applies).finish();
}

}  // namespace sandcast::report
