#include "report/allow.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "apply/line_diff.hpp"
#include "model/companion.hpp"
#include "policy/dotenv.hpp"
#include "policy/review.hpp"
#include "report/file_diff.hpp"
#include "report/wording.hpp"

namespace sandcast::report {

std::string allow_plan(const Policy& grants, const apply::Plan& plan, const Site& site, const Style& style) {
  if (plan.changes.empty()) return "Nothing to change: that is granted already.\n";
  std::string out;
  for (const auto& grant : grants.rules()) {
    out += style.bold(one_line(grant.portable_id(), npos)) + "\n" +
           as_bullet("Risk: " + printable(policy::risk_of(grant)) + ".", style);
    for (const auto& planned : plan.targets) {
      if (planned.after.allows(grant.absolute(site)).allowed) continue;
      out += as_bullet(style.yellow(fmt::format("It has no effect under {}.", planned.target->title())) +
                           " `sandcast apply` says why.",
                       style);
    }
  }
  for (const auto& [id, keys] : plan.opened)
    out += as_paragraph(one_line(id, npos) + ": " + printable(policy::describe_keys(keys)) + ".", style);
  // A config that has fallen behind sandcast.toml catches up, and that must not pass unseen.
  for (const auto& planned : plan.targets) {
    for (const auto& change : planned.access) {
      Strings values;
      for (const auto& value : change.values) values.push_back(one_line(site.portable(value), npos));
      if (change.widens())
        out += as_paragraph(
            fmt::format("{} will {} {}.", planned.target->title(),
                        change.added ? change.facet.added : change.facet.removed, text::join(values, ", ")),
            style);
    }
  }
  Strings files;
  for (const auto& file : plan.changes.files) {
    if (!is_own_record(file.path, site)) files.push_back(shown_path(file.path, site));
  }
  return out + as_paragraph(
                   "Changes " + (files.empty() ? "only sandcast's own records" : text::join(files, ", ")) + ".", style);
}

std::string allow_result(const Policy& grants, const apply::Plan& plan, const Style& style) {
  const auto is_codex = [](const apply::TargetPlan& planned) { return planned.target->traits().agent == Agent::codex; };
  const bool needs_restart = std::any_of(plan.targets.begin(), plan.targets.end(), is_codex) &&
                             !std::all_of(grants.rules().begin(), grants.rules().end(), is_for_companion);
  return style.green("Allowed.") + (needs_restart ? " Codex reads its config when a session starts." : "") +
         " `sandcast undo` takes it back.\n";
}

std::string allow_once_question(const Rule& rule, const companion::JournalEntry& refusal, const Strings& operations,
                                const Style& style) {
  std::string out = fmt::format("{} was refused at {} to this command:\n\n  {}\n\nIt tried:\n",
                                style.bold(one_line(rule.portable_id(), npos)), format_time(refusal.time),
                                text::replace_all(printable(refusal.command), "\n", "\n  "));
  for (const auto& operation : operations) out += "  " + one_line(operation, npos) + "\n";
  return operations.empty() ? out : out + "\n";
}

std::string guarded_changes(const std::vector<companion::GuardedChange>& changes, const Site& site,
                            const Style& style) {
  std::string out;
  for (const auto& change : changes) {
    const char* action = change.after.mode.empty() ? "Remove" : change.before.mode.empty() ? "Create" : "Change";
    const bool has_new_mode =
        !change.after.mode.empty() && change.after.mode != (change.before.mode.empty() ? "100644" : change.before.mode);
    out += style.bold(fmt::format("{} {}{}", action, shown_path(change.place, site),
                                  has_new_mode ? ", with mode " + change.after.mode : "")) +
           "\n";
    const auto before = text::split(change.before.content, '\n');
    const auto after = text::split(change.after.content, '\n');
    for (const auto& hunk : apply::diff_lines(before, after)) {
      out += style.cyan(fmt::format("@@ line {}", hunk.new_start + 1)) + "\n";
      for (std::size_t at = 0; at < hunk.old_count; ++at)
        out += style.red("-" + printable(before[hunk.old_start + at])) + "\n";
      for (std::size_t at = 0; at < hunk.new_count; ++at)
        out += style.green("+" + without_controls(after[hunk.new_start + at])) + "\n";
    }
  }
  return out;
}

}  // namespace sandcast::report
