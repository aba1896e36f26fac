#include <unistd.h>

#include <algorithm>
#include <memory>

#include "apply/allowing.hpp"
#include "apply/transaction.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/shared_options.hpp"
#include "companion/journal.hpp"
#include "companion/tickets.hpp"
#include "report/allow.hpp"

namespace sandcast::cli {
namespace {

constexpr Millis same_attempt = Millis{15} * 60'000;

struct AllowArguments {
  SharedOptions shared;
  Strings words;
  bool yes = false;
  bool once = false;
};

int allow_once(const Rule& rule, const Site& site, bool yes) {
  const CompanionPlaces places(site);
  std::string folder;
  std::vector<companion::JournalEntry> refusals;
  for (const auto* target : targets::all_targets()) {
    const std::string its_folder = places.folder_of(site, real_disk(), target->name());
    auto entries = companion::refusals_in(its_folder);
    std::erase_if(entries, [&](const companion::JournalEntry& entry) {
      return entry.kind + ":" + entry.target != rule.portable_id() || entry.digest.empty() || entry.outcome == "never";
    });
    if (entries.empty() || (!refusals.empty() && entries.back().time < refusals.back().time)) continue;
    folder = its_folder;
    refusals = std::move(entries);
  }
  if (refusals.empty())
    throw InputError(rule.portable_id(), "no command of this project has been refused that",
                     "Have the agent run the command first.");
  const companion::JournalEntry& latest = refusals.back();
  Strings operations;
  for (const auto& refusal : refusals) {
    if (refusal.digest == latest.digest && latest.time - refusal.time < same_attempt)
      text::add_once(operations, refusal.operation);
  }
  if (rule.portable_id() == rule_for(Service::guarded_files).portable_id()) {
    const auto changes = companion::kept_changes(folder, operations);
    if (!changes)
      throw InputError(rule.portable_id(), "the refused change is no longer kept",
                       "Have the agent run the command again.");
    print(report::allow_once_question(rule, latest, {}, output_style()) +
          report::guarded_changes(*changes, site, output_style()) + "\n");
  } else {
    print(report::allow_once_question(rule, latest, operations, output_style()));
  }
  if (!agrees(yes, is_interactive(), "Allow it once?")) return exit_done;
  for (const auto& operation : operations)
    companion::Tickets(places).confirm(folder, latest.digest, rule.portable_id() + "\n" + operation);
  print("The agent may run that same command once within 15 minutes.\n");
  return exit_done;
}

int run_allow(const AllowArguments& given) {
  if (given.words.empty())
    throw InputError("", "nothing to allow", "Give an id, a host or a path: sandcast allow api.example");
  const analysis::Options options = given.shared.resolve();
  const Site site = analysis::local_site(options);
  if (real_disk().exists(site.state_dir()) && ::access(site.state_dir().c_str(), W_OK) != 0)
    throw InputError(site.state_dir(), "cannot be written, as in a sandbox",
                     "Only the user can allow this, in a terminal of their own.");
  Policy grants;
  for (const auto& word : given.words) grants.add(apply::grant_named(word, options.cwd, site));
  if (given.once) {
    for (const auto& rule : grants.rules()) allow_once(rule, site, given.yes);
    return exit_done;
  }
  const apply::Plan plan = apply::plan_allowing(grants, site, real_disk());
  print(report::allow_plan(grants, plan, site, output_style()));
  if (plan.changes.empty() || !agrees(given.yes, is_interactive(), "Allow it?")) return exit_done;
  apply::commit(plan.changes, real_disk().resolve(site.project()), site.state_dir());
  apply::check_written(plan, site, real_disk());
  print(report::allow_result(grants, plan, output_style()));
  return exit_done;
}

}  // namespace

Command allow_command() {
  const auto given = std::make_shared<AllowArguments>();
  return {
      .name = "allow",
      .summary = "Grant a host, a path or a rule, in every config that has the policy",
      .description =
          "Shows what the grant exposes, asks once, and adds it to sandcast.toml and to each config that was applied. "
          "`sandcast undo` takes it back. What is never granted exits 2, and a sandboxed command cannot use this.",
      .options = given->shared.after(
          {{"grants", &given->words, "ID|HOST|PATH", "What to grant"},
           {"--yes", &given->yes, "", "Grant without asking"},
           {"--once", &given->once, "", "Change no config, and let the command that was last refused this run once"}},
          {"--project", "--home"}),
      .examples = {"sandcast allow api.example ~/out", "sandcast allow forge:github.com/acme/app:pr",
                   "sandcast allow --once forge:github.com/acme/app:merge  # confirm one use"},
      .run = [given] { return run_allow(*given); }};
}

}  // namespace sandcast::cli
