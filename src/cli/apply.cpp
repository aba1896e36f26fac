#include <fmt/format.h>
#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "analysis/project_analysis.hpp"
#include "analysis/projects.hpp"
#include "apply/earlier.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/interview.hpp"
#include "cli/parser.hpp"
#include "cli/shared_options.hpp"
#include "companion/install.hpp"
#include "report/apply.hpp"
#include "report/apply_screen.hpp"
#include "verify/versions.hpp"

namespace sandcast::cli {
namespace {

struct ApplyOptions {
  SharedOptions shared;
  apply::Instructions instructions;
  bool yes = false;
  bool dry_run = false;
  bool diff = false;
  std::string scope;
  std::map<const targets::Consent*, bool> consents;
};

analysis::Options checked(const ApplyOptions& given) {
  analysis::Options options = given.shared.resolve();
  options.rendering.scope = scope_named(given.scope);
  if (!options.target.empty() && !targets::target_named(options.target).traits().is_applied) {
    throw InputError("--target", "apply does not write the config of " + options.target,
                     "Use `sandcast export --target " + options.target + "`.");
  }
  return options;
}

// One way to settle an apply, with what it would write.
struct Settled {
  Settled(const analysis::ProjectAnalysis& analysed, const apply::Instructions& instructions,
          apply::Interview& interview)
      : settled(apply::settle(analysed, instructions, interview)),
        plan(apply::make_plan(settled.inputs, real_disk())),
        summary{settled, plan, !analysed.ran().empty()} {
    const analysis::JudgedConfig config{&plan.portable, apply::once_started(settled.inputs.rendering)};
    for (const auto& planned : plan.targets)
      summary.costs.push_back(analysis::cost_of(analysed, *planned.target, config));
  }

  apply::Settlement settled;
  apply::Plan plan;
  report::ApplySummary summary;
};

class Applying {
 public:
  Applying(const analysis::ProjectAnalysis& analysed, const ApplyOptions& given)
      : analysed_(analysed),
        site_(analysed.site()),
        given_(given),
        instructions_(given.instructions),
        asks_(is_interactive() && !given.yes && !given.dry_run && !given.shared.json),
        terminal_(site_, given.shared.json),
        text_(site_, style_) {
    for (const auto& [consent, is_given] : given.consents) {
      if (is_given) instructions_.consents.push_back(consent);
    }
  }

  // Adds its JSON to `documents`, if that is asked for.
  int run(Strings& documents) {
    const std::string owner = apply::owner_of_grants(analysed_.options(), site_);
    const auto interruption = apply::find_interruption(owner, site_.state_dir());
    if (interruption) terminal_.say(text_.interruption(*interruption));
    instructions_.presumes = asks_;
    show_new_draft();

    const bool is_agreed = !given_.dry_run && ask_until_answered();
    const apply::Plan& plan = draft_->plan;
    const bool has_companion = draft_->settled.inputs.rendering.companion && !plan.targets.empty();
    std::string backup;
    if (given_.dry_run) {
      terminal_.say("Dry run: nothing was written.\n");
    } else if (plan.changes.empty()) {
      if (interruption) apply::close_interruption(owner, site_.state_dir());
      if (has_companion && companion::install(site_))
        terminal_.say("The companion's copy of sandcast was brought up to date.\n");
    } else if (is_agreed) {
      backup = commit(plan, owner, has_companion);
      apply::check_written(plan, site_, real_disk());
      terminal_.say(text_.applied(plan, backup));
    }
    draft_->summary.was_interrupted = interruption.has_value();
    if (given_.shared.json) documents.push_back(report::apply_json(draft_->summary, backup));
    return !backup.empty() && asks_ ? offer_to_verify() : exit_done;
  }

 private:
  std::string commit(const apply::Plan& plan, const std::string& owner, bool has_companion) const {
    const apply::Preparation installing{[&] { companion::install(site_); }, [&] { companion::remove_unused(site_); }};
    return apply::commit(plan.changes, owner, site_.state_dir(), has_companion ? installing : apply::Preparation());
  }

  void show_new_draft() {
    draft_.emplace(analysed_, instructions_, terminal_);
    const bool is_whole = given_.diff || given_.dry_run || draft_->plan.changes.empty();
    if (!given_.shared.json)
      print(is_whole ? text_.plan(draft_->summary) : report::apply_screen(draft_->summary, analysed_, style_));
  }

  bool has_more_to_review() const {
    const auto& items = draft_->settled.inputs.proposal.items;
    return !draft_->settled.declined.empty() || std::any_of(items.begin(), items.end(), [](const policy::Item& item) {
      return item.standing == policy::Item::Standing::pending;
    });
  }

  bool ask_until_answered() {
    if (!asks_) return draft_->plan.changes.empty() || agrees(given_.yes, false, "");
    for (;;) {
      const bool is_empty = draft_->plan.changes.empty();
      if (is_empty && (instructions_.may_ask || !has_more_to_review())) return false;
      const std::string answer =
          choice(is_empty ? "[r]eview what is not included, or [q]uit? [r/Q]"
                          : "Apply these changes: [y]es, see the [d]iff, [r]eview item by item, or [n]o? [y/d/r/N]",
                 {"yes", "diff", "review"});
      if (answer == "d") {
        print(text_.plan(draft_->summary));
      } else if (answer == "r") {
        instructions_.presumes = false;
        instructions_.may_ask = true;
        show_new_draft();
      } else {
        if (answer != "y" && !is_empty) print_aside("Nothing was changed.\n");
        return answer == "y";
      }
    }
  }

  // In each client that is installed, else in sandcast's own sandbox.
  int offer_to_verify() const {
    const analysis::Options& options = analysed_.options();
    Strings start{"verify", "--project", site_.project(), "--home", options.home};
    for (const auto& place : options.history) start.insert(start.end(), {"--history", place});
    std::vector<Strings> runs;
    Strings titles;
    for (const auto* target : draft_->settled.inputs.targets) {
      if (!verify::installed_program(*target, site_)) continue;
      runs.push_back(start);
      runs.back().insert(runs.back().end(), {"--with", std::string(target->name())});
      titles.emplace_back(target->title());
    }
    if (!options.target.empty()) start.insert(start.end(), {"--target", options.target});
    if (runs.empty()) runs.push_back(start);
    if (!confirm(fmt::format("Verify it now in {}, with no login and no tokens?",
                             titles.empty() ? "sandcast's own sandbox" : text::join(titles, " and "))))
      return exit_done;
    int status = exit_done;
    for (const auto& arguments : runs) status = std::max(status, run_command_line(arguments));
    return status;
  }

  const analysis::ProjectAnalysis& analysed_;
  const Site& site_;
  const ApplyOptions& given_;
  apply::Instructions instructions_;
  bool asks_;
  report::Style style_ = output_style();
  TerminalInterview terminal_;
  report::ApplyText text_;
  std::optional<Settled> draft_;
};

int apply_to(analysis::Options options, const ApplyOptions& given, Strings& documents) {
  if (const Site here = analysis::local_site(options); here.on_disk && !options.all_projects)
    apply::remember_choices(options.rendering, options.target, here, real_disk());
  const analysis::ProjectAnalysis analysed(std::move(options));
  if (!analysed.is_local()) {
    throw InputError(analysed.site().workspace, "this project is not on this machine, so its config cannot be written",
                     "Run apply where the agent ran, or print the config with `sandcast export`.");
  }
  return Applying(analysed, given).run(documents);
}

int run_apply(const ApplyOptions& given) {
  const analysis::Options options = checked(given);
  Strings documents;
  // One config for all of them takes one policy, learned from all.
  if (!options.all_projects || given.scope == "user") {
    const int status = apply_to(options, given, documents);
    print(text::join(documents, ""));
    return status;
  }
  const auto projects = analysis::each_project(options);
  if (projects.empty())
    throw InputError("--all-projects", "the history shows no repository that is on this machine",
                     "Run apply in a project, without that option.");
  int status = exit_done;
  for (const auto& project : projects) {
    if (!given.shared.json)
      print(fmt::format("{}== {}\n", &project == projects.data() ? "" : "\n", report::one_line(project.project, npos)));
    try {
      status = std::max(status, apply_to(project, given, documents));
    } catch (const InputError& error) {
      print_error(error.what());
      status = exit_bad_input;
    }
  }
  if (given.shared.json) print(report::projects_json(documents));
  return status;
}

std::vector<Option> own_options(ApplyOptions& given) {
  apply::Instructions& instructions = given.instructions;
  std::vector<Option> options{
      {"--yes", &given.yes, "", "Write without asking"},
      {"--dry-run", &given.dry_run, "", "Show everything and write nothing"},
      {"--diff", &given.diff, "", "Show the whole diff and every detail, in place of the one screen"},
      scope_option(given.scope),
      companion_option(given.shared),
      {"--prune", &instructions.prune, "", "Remove sandcast's own grants that the history no longer shows"},
      {"--refuse", &instructions.refuse, "ID", "Refuse a grant or review item, now and in future; repeatable"},
      {"--trust-policy", &instructions.trust_policy, "FINGERPRINT",
       "Accept a sandcast.toml; apply shows its grants and fingerprint"},
      {"--agent-note", &instructions.agent_note, "", "Tell the agent the forms in which gh and git push work"}};
  for (const auto* consent : targets::all_consents())
    options.push_back(consent_option(*consent, given.consents[consent]));
  return options;
}

}  // namespace

Command apply_command() {
  const auto given = std::make_shared<ApplyOptions>();
  return {
      .name = "apply",
      .summary = "Write the policy into the agent's own config",
      .description =
          "Shows on one screen what becomes possible and protected, and what still breaks. One answer takes that "
          "recommended set-up; the diff and a review of each item are a key away. Everything else in the config is "
          "kept, and `sandcast undo` restores it. Your decisions go into the project's sandcast.toml.\n\n"
          "--yes takes no recommendation for you: review items, and each step that widens access further, have their "
          "own option.",
      .options = given->shared.after(own_options(*given)),
      .examples = {"sandcast apply  # one screen, one question",
                   "sandcast apply --companion  # also make gh and git push work inside",
                   "sandcast apply --dry-run --accept recommended  # only look",
                   "sandcast apply --yes --target codex --trust-project --open-network  # in a script",
                   "sandcast apply --all-projects  # each repository in the history, with its own policy",
                   "sandcast apply --prune  # also drop grants that are no longer used"},
      .run = [given] { return run_apply(*given); }};
}

}  // namespace sandcast::cli
