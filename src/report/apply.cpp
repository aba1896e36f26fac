#include "report/apply.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "policy/dotenv.hpp"
#include "report/apply_questions.hpp"
#include "report/file_diff.hpp"

namespace sandcast::report {
namespace {

using apply::Facet;

constexpr std::size_t max_examples = 6;
constexpr std::size_t uncut = 1000;  // wide enough never to cut what someone has to judge

std::string shown_value(const Facet& facet, const std::string& value, const Site& site) {
  if (facet.form == TargetForm::port) return value == "0" ? "any local port" : "port " + one_line(value);
  if (facet.code == "socket" && value == "/") return "every socket";
  if (facet.form == TargetForm::command) return "`" + one_line(value, uncut) + "`";
  return path::is_absolute(value) ? shown_path(value, site) : one_line(value, uncut);
}

std::string some_of(const Strings& items) {
  return text::some_of(items, max_examples + (items.size() == max_examples + 1 ? 1 : 0));
}

bool opens_cache(const apply::TargetPlan& planned, const Site& site) {
  const auto is_cache = [&](const std::string& folder) {
    return path::is_within(folder, site.home) && !path::is_within(folder, site.project()) &&
           !(site.repository && path::is_within(folder, site.repository->common_dir));
  };
  return std::any_of(planned.access.begin(), planned.access.end(), [&](const apply::AccessChange& change) {
    return change.facet.code == "write" && change.added &&
           std::any_of(change.values.begin(), change.values.end(), is_cache);
  });
}

}  // namespace

std::string access_phrase(const apply::AccessChange& change, const Site& site, std::size_t most) {
  Strings values;
  for (const auto& value : change.values) {
    // The verbs of one repository share its name.
    const std::string repository = value.substr(0, value.rfind(':'));
    const bool has_verb = change.facet.form == TargetForm::forge;
    if (has_verb && !values.empty() && values.back().starts_with(repository + " (")) {
      values.back().insert(values.back().size() - 1, ", " + printable(value.substr(repository.size() + 1)));
    } else {
      values.push_back(has_verb ? printable(fmt::format("{} ({})", repository, value.substr(repository.size() + 1)))
                                : shown_value(change.facet, value, site));
    }
  }
  const std::string named =
      most == npos || values.size() <= most + 1 ? text::join(values, ", ") : text::some_of(values, most);
  return std::string(text::trim(fmt::format("{} {}", change.added ? change.facet.added : change.facet.removed, named)));
}

std::string ApplyText::interruption(const apply::Interruption& found) const {
  const bool was_undo = found.stage == apply::Backup::Stage::undoing;
  const auto listed = [&](std::string_view label, const Strings& files) {
    Strings shown;
    for (const auto& file : files) {
      if (!is_own_record(file, site_)) shown.push_back(shown_path(file, site_));
    }
    return shown.empty() ? "" : bullet(fmt::format("{}: {}", label, text::join(shown, ", ")));
  };
  return style_.yellow(fmt::format("The {}apply of {} was interrupted.", was_undo ? "undo of the " : "",
                                   format_time(found.time))) +
         " Every file is whole, and backed up.\n" + listed(was_undo ? "not restored" : "written", found.applied) +
         listed(was_undo ? "restored" : "not written", found.not_applied) +
         "`sandcast apply` writes what is missing; `sandcast undo` goes back to before it.\n\n";
}

std::string ApplyText::changes(const apply::Changes& changes) const {
  std::string out;
  std::string records = bullet("a backup");
  for (const auto& file : changes.files) {
    if (is_own_record(file.path, site_)) {
      records += bullet(file.purpose);
    } else {
      out += file_diff(file, site_, style_) + "\n";
    }
  }
  Strings folders = changes.folders;
  std::sort(folders.begin(), folders.end());
  for (const auto& folder : folders) {
    if (!is_own_record(folder, site_)) out += style_.bold("Create folder " + shown_path(folder, site_)) + "\n";
  }
  return out + style_.bold("Record in " + shown_path(site_.state_dir(), site_)) + "\n" + records;
}

std::string ApplyText::access(const apply::TargetPlan& planned) const {
  std::string added;
  std::string limited;
  for (const auto& change : planned.access) {
    (change.widens() ? added : limited) += bullet(access_phrase(change, site_, change.widens() ? npos : max_examples));
  }
  const std::string title(planned.target->title());
  std::string out = "\n" +
                    style_.bold(title + (added.empty() ? ": no access added" : ": access added") +
                                (planned.awaits_trust ? " once the project is trusted" : "")) +
                    style_.dim(" (beyond today's config with its sandbox on)") + "\n" + added;
  if (!limited.empty()) out += style_.bold(title + ": limits added") + "\n" + limited;
  return out;
}

std::string ApplyText::costs(const apply::TargetPlan& planned, const analysis::Cost& cost, bool strict) const {
  const std::string title(planned.target->title());
  std::string out;
  if (cost.calls > 0)
    out += bullet(
        fmt::format("Of the {} that it was learned from, {}.", text::counted(cost.calls, "command"), fate_of(cost)));
  if (const auto& broken = cost.newly_broken; broken.count > 0) {
    out += bullet(fmt::format(
        "{} Example: `{}`",
        style_.yellow("Newly broken: " + text::counted(broken.count, "command") + " that the sandbox allows today."),
        one_line(broken.example, 70)));
  }
  if (const auto& lost = cost.newly_unrecoverable; lost.count > 0) {
    out +=
        bullet(fmt::format("{} Today {} works or can be approved{}. Example: `{}`",
                           style_.yellow(text::counted(lost.count, "command") + " would fail even with your approval."),
                           lost.count == 1 ? "it" : "each", strict ? ", but --strict takes away the rerun outside" : "",
                           one_line(lost.example, 70)));
  }
  for (const auto& guard : cost.guards) {
    const std::string met = guard.calls.count == 0
                                ? ""
                                : fmt::format(" ({}, such as `{}`)", text::counted(guard.calls.count, "command"),
                                              one_line(guard.calls.example, 50));
    out += bullet(fmt::format("Guard on {}{}: {}", printable(some_of(guard.guards)), met, guard.advice));
  }
  if (opens_cache(planned, site_))
    out += bullet(
        "A sandboxed command can change what is in a granted cache, and builds outside the sandbox later run it.");
  if (!out.empty()) out = style_.bold(title + ": what it costs") + "\n" + out;
  std::string gaps;
  for (const auto& gap : planned.gaps) {
    if (!gap.kind.voids_policy) gaps += bullet(printable(gap.text));
  }
  return gaps.empty() ? out : out + style_.bold(title + ": what it does not enforce") + "\n" + gaps;
}

std::string ApplyText::warnings(const apply::Plan& plan) const {
  std::string out;
  for (const auto& planned : plan.targets) {
    std::string told;
    for (const auto& gap : planned.gaps) {
      if (gap.kind.voids_policy) told += bullet(printable(gap.text));
    }
    for (const auto& grant : planned.still_allowed) {
      told += bullet(
          fmt::format("{} is still allowed, by {}. Apply with that file's --scope, or take the entry out yourself.",
                      one_line(grant.id, uncut), shown_path(grant.file, site_)));
    }
    if (!told.empty())
      out += "\n" + style_.yellow(fmt::format("{}: not in force as shown", planned.target->title())) + "\n" + told;
  }
  if (site_.platform == this_platform()) return out;
  return out + "\n" +
         paragraph(style_.yellow("--platform names another system than this one.") +
                   " The config may fail, or guard less, on this machine.");
}

std::string ApplyText::left_undone(const ApplySummary& summary) const {
  const apply::PlanInputs& request = summary.settled.inputs;
  const apply::Plan& plan = summary.plan;
  std::string out;
  if (!summary.has_history)
    out += bullet("No agent history was found for this project, so the grants come from its files.");
  if (request.policy_file && !request.policy_file->trusted) {
    out +=
        bullet(fmt::format("sandcast.toml adds no grant and records no decision until you accept it: --trust-policy {}",
                           request.policy_file->short_fingerprint()));
  }
  for (const auto* consent : summary.settled.declined)
    out += bullet(fmt::format("{}: {}", consent->flag, consent->meaning));
  const auto& items = request.proposal.items;
  const auto is_pending = [&](const policy::Item& item) {
    return item.standing == policy::Item::Standing::pending && !plan.kept.has(item.rule);
  };
  if (const auto pending = static_cast<std::size_t>(std::count_if(items.begin(), items.end(), is_pending));
      pending > 0) {
    const auto recommended = std::count_if(
        items.begin(), items.end(), [&](const policy::Item& item) { return is_pending(item) && item.recommended; });
    out += bullet(fmt::format(
        "{} ungranted, {} recommended. See `sandcast explain`, then give --accept ID or --accept recommended.",
        text::counted(pending, "review item"), recommended));
  }
  if (!plan.kept.rules().empty()) {
    out += bullet("--refuse ID removes what an earlier apply granted and is still in the config: " +
                  some_of(portable_ids(plan.kept)));
  }
  for (const auto& planned : plan.targets) {
    for (const auto& config : planned.other_configs)
      out += bullet(shown_path(config, site_) +
                    " holds grants from an earlier apply. To update or prune it, give its --scope.");
  }
  if (!request.prune && !plan.stale.rules().empty()) {
    out += bullet(fmt::format("--prune removes what sandcast granted earlier and the history no longer shows: {}",
                              some_of(portable_ids(plan.stale))));
  }
  if (!plan.left_out.empty()) {
    out += bullet("Not recorded in sandcast.toml, which is shared, because it is personal: " +
                  printable(some_of(plan.left_out)));
  }
  if (summary.settled.offers_note)
    out += bullet("--agent-note tells the agent the forms in which gh and git push work. No figure counts on it.");
  return out.empty() ? "" : "\n" + style_.bold("Not included") + "\n" + out;
}

std::string ApplyText::plan(const ApplySummary& summary) const {
  const apply::Plan& plan = summary.plan;
  if (plan.changes.empty())
    return "Nothing to change: the policy is already applied.\n" + vetting_text(summary.settled.vetting, style_) +
           left_undone(summary) + warnings(plan);
  std::string out = changes(plan.changes);
  if (summary.settled.inputs.rendering.companion && !plan.targets.empty())
    out += bullet("the companion: a copy of sandcast, and its shims for gh and git");
  if (summary.settled.inputs.prune && !plan.stale.rules().empty()) {
    out += "\n" + paragraph(style_.bold("Pruned,") +
                            " since the history no longer shows them: " + text::join(portable_ids(plan.stale), ", "));
  }
  for (std::size_t at = 0; at < plan.targets.size(); ++at) {
    out += access(plan.targets[at]) +
           costs(plan.targets[at], summary.costs.at(at), summary.settled.inputs.rendering.strict);
  }
  for (const auto& [id, keys] : plan.opened) {
    out += "\n" + paragraph(style_.yellow(one_line(id, uncut) + " lets every sandboxed command read that file.") + " " +
                            printable(policy::describe_keys(keys)) + ".");
  }
  out += vetting_text(summary.settled.vetting, style_);
  for (const auto& comparison : summary.settled.unasked) out += comparison_text(comparison, style_);
  return out + left_undone(summary) + warnings(plan) + "\n";
}

std::string ApplyText::applied(const apply::Plan& plan, const std::string& backup) const {
  const auto written = static_cast<std::size_t>(
      std::count_if(plan.changes.files.begin(), plan.changes.files.end(),
                    [&](const apply::FileChange& file) { return !is_own_record(file.path, site_); }));
  return fmt::format(
             "{} {}. The backup is {}.\n",
             warnings(plan).empty() ? style_.green("Applied:") : style_.yellow("Applied, but see the warning above:"),
             written == 0 ? "no config needed a change" : text::counted(written, "file") + " written and read back",
             shown_path(backup, site_)) +
         "`sandcast verify` tests it, `sandcast why` explains a denial, and `sandcast undo` takes it back.\n";
}

}  // namespace sandcast::report
