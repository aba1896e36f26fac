#include "report/undo.hpp"

#include <memory>

#include "apply/settlement.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "companion/install.hpp"
#include "report/apply.hpp"

namespace sandcast::cli {
namespace {

struct UndoOptions {
  SharedOptions shared;
  bool yes = false;
  bool dry_run = false;
  bool all = false;
  bool force = false;
  bool keep_edited = false;
};

// Undo takes back a whole apply, so --target can only confirm which one is meant.
void require_target(const apply::Undo& plan, const std::string& target) {
  Strings written;
  for (const auto& config : plan.backups.front().changes.configs) written.push_back(config.first);
  if (written.empty()) written.emplace_back(targets::own_sandbox().name());
  if (target.empty() || written == Strings{target}) return;
  throw InputError("--target",
                   "the last apply was for " + text::join(written, " and ") + ", and is undone only as a whole",
                   "Leave out --target; --dry-run shows what would go back.");
}

int run_undo(const UndoOptions& given) {
  if (given.force && given.keep_edited)
    throw InputError("--force", "does not go with --keep-edited", "Give one of the two.");
  auto choice = given.force ? apply::OnLaterEdit::overwrite : apply::OnLaterEdit::refuse;
  if (given.keep_edited) choice = apply::OnLaterEdit::keep;
  const analysis::Options options = given.shared.resolve();
  const Site site = analysis::local_site(options);
  const std::string project = apply::owner_of_grants(options, site);
  const auto plan = apply::plan_undo(project, site.state_dir(), choice, given.all);
  if (!plan)
    throw InputError(options.all_projects ? "--all-projects" : project, "there is no apply to undo",
                     "Run undo in the project where you ran apply, or give --project DIR.");
  require_target(*plan, options.target);

  const report::Style style = output_style();
  const bool json = given.shared.json;
  if (const auto found = apply::find_interruption(project, site.state_dir()); found && !json) {
    print(report::ApplyText(site, style).interruption(*found));
  }
  if (!json) print(report::undo_plan(*plan, site, style));

  std::optional<apply::Undone> undone;
  if (!given.dry_run) {
    apply::require_undoable(*plan);
    if (agrees(given.yes, is_interactive() && !json, "Undo?")) undone = apply::undo(*plan, site.state_dir());
    if (undone) companion::remove_unused(site);
  }
  if (json) {
    print(report::undo_json(*plan, undone, site));
  } else if (undone) {
    print(report::undo_result(*plan, *undone, site, style));
  }
  return exit_done;
}

}  // namespace

Command undo_command() {
  const auto given = std::make_shared<UndoOptions>();
  return {
      .name = "undo",
      .summary = "Take back the last apply",
      .description =
          "Restores every file that the project's last apply changed, byte for byte, and removes the files and empty "
          "folders that it created. A sandcast.toml that has been committed stays. It stops if a file has been "
          "edited since.",
      .options = given->shared.after({
          {"--yes", &given->yes, "", "Undo without asking"},
          {"--dry-run", &given->dry_run, "", "Show what would be undone"},
          {"--all", &given->all, "", "Go back to before the first apply"},
          {"--force", &given->force, "", "Restore edited files too; a copy of each is kept"},
          {"--keep-edited", &given->keep_edited, "", "Keep later edits, and take out only what apply wrote"},
      }),
      .examples = {"sandcast undo  # see what goes back, confirm",
                   "sandcast undo --keep-edited  # the agent has saved its config since",
                   "sandcast undo --yes --force  # even over later edits"},
      .run = [given] { return run_undo(*given); }};
}

}  // namespace sandcast::cli
