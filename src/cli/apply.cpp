#include <algorithm>
#include <memory>

#include "analysis/study.hpp"
#include "apply/agent_note.hpp"
#include "apply/ledger.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/parser.hpp"
#include "cli/shared_options.hpp"
#include "report/apply.hpp"
#include "report/apply_questions.hpp"

namespace sandcast::cli {
namespace {

using targets::Consent;

struct ApplyOptions {
  SharedOptions shared;
  bool yes = false;
  bool dry_run = false;
  std::string scope;
  bool prune = false;
  Strings refuse;
  std::string trust_policy;
  bool trust_project = false;
  bool auto_allow = false;
  bool open_network = false;
  bool agent_note = false;

  bool gives(Consent consent) const {
    if (consent == Consent::trust_project) return trust_project;
    return consent == Consent::auto_allow ? auto_allow : open_network;
  }
};

analysis::Options checked(const ApplyOptions& given) {
  analysis::Options options = given.shared.resolve();
  options.rendering.scope = scope_named(given.scope);
  if (!text::is_one_of(options.target, {"", "claude", "codex", "srt", "sandcast"})) {
    throw InputError("--target", "apply does not write the config of " + options.target,
                     "Use `sandcast export --target " + options.target + "`.");
  }
  if (options.all_projects && given.scope != "user") {
    throw InputError("--all-projects", "would give one project the grants of all",
                     "Add --scope user, or apply in each project.");
  }
  return options;
}

// One run of the command: gathers the user's decisions, then shows the plan and carries it out.
class Application {
 public:
  explicit Application(const ApplyOptions& given)
      : given_(given),
        study_(checked(given)),
        site_(study_.site()),
        style_(output_style()),
        text_(site_, style_),
        asks_(is_interactive() && !given.yes && !given.dry_run && !given.shared.json) {}

  int run() {
    if (!study_.is_local()) {
      throw InputError(site_.workspace, "this project is not on this machine, so its config cannot be written",
                       "Run apply where the agent ran, or print the config with `sandcast export`.");
    }
    request_ = {.site = site_,
                .project = study_.options().all_projects ? apply::all_projects : real_disk().resolve(site_.project()),
                .rendering = study_.options().rendering,
                .proposal = study_.proposal(),
                .policy_file = study_.project_policy(),
                .prune = given_.prune,
                .agent_note = given_.agent_note};
    // sandcast.toml, which is always written, is all the config that our own sandbox has.
    if (study_.options().target != "sandcast") request_.targets = study_.targets();
    for (const auto call : study_.ran())
      text::add_once(request_.rendering.start_folders, study_.site_of(call).workspace);
    summary_.request = &request_;
    summary_.has_history = !study_.ran().empty();
    summary_.interruption = apply::find_interruption(request_.project, site_.state_dir());
    if (summary_.interruption) say(text_.interruption(*summary_.interruption));

    settle_policy_file();
    for (const auto& id : given_.refuse) {
      const auto& file = request_.policy_file;
      const bool is_on_record =
          file && text::is_one_of(id, file->file.refused) && !text::is_one_of(id, study_.options().accept);
      if (!is_on_record) apply::refuse(request_.proposal, id, site_);
    }
    if (asks_) review();
    settle_consents();
    settle_credentials();
    settle_note();
    return carry_out(apply::make_plan(request_, real_disk()));
  }

 private:
  void say(std::string_view words) const {
    if (!given_.shared.json) print(words);
  }

  void settle_policy_file() {
    auto& file = request_.policy_file;
    if (!file || file->trusted) return;
    const auto claims = apply::claims_of(file->file, site_, real_disk(), request_.proposal.policy);
    apply::Ledger ledger(site_, request_.project, real_disk());
    say(report::untrusted_policy(*file, claims, ledger.in(real_disk().resolve(file->path)).listed, site_, style_));
    const std::string fingerprint = file->short_fingerprint();
    if (!given_.trust_policy.empty() && given_.trust_policy != fingerprint) {
      throw InputError(file->path, "is not the content that --trust-policy names",
                       "Read what it grants now; to accept that, give --trust-policy " + fingerprint);
    }
    file->trusted = !given_.trust_policy.empty() || (asks_ && confirm("Accept this sandcast.toml?"));
    if (file->trusted) apply::honour(request_.proposal, file->file, claims, site_);
  }

  void review() {
    std::vector<policy::Item*> pending;
    for (auto& item : request_.proposal.items) {
      if (item.standing == policy::Item::Standing::pending) pending.push_back(&item);
    }
    if (pending.empty()) return;
    std::stable_partition(pending.begin(), pending.end(), [](const policy::Item* item) { return item->recommended; });
    say(report::review_overview(pending, style_));
    const std::string way =
        choice("[a]ccept the recommended, go through them [o]ne by one, or leave them for [l]ater? [a/o/L]");
    for (auto* item : pending) {
      if (way == "a" && item->recommended) apply::decide(request_.proposal, *item, true);
      if (way != "o") continue;
      say(report::review_item(*item, style_));
      const std::string answer = choice("[y]es, [n]ever, [l]ater, or [q]uit the review? [y/n/L/q]");
      if (answer == "q") break;
      if (answer == "y" || answer == "n") apply::decide(request_.proposal, *item, answer == "y");
    }
  }

  static std::string choice(std::string_view question) {
    const std::string answer = text::lower(ask(question).value_or("q"));
    return text::is_one_of(answer, {"accept", "one", "yes", "no", "never", "quit", "git-hosts", "readable"})
               ? answer.substr(0, 1)
               : answer;
  }

  void settle_consents() {
    std::vector<Consent>& withheld = request_.rendering.withheld;
    withheld = {Consent::trust_project, Consent::auto_allow, Consent::open_network};
    std::erase_if(withheld, [&](Consent consent) { return given_.gives(consent); });
    for (const auto consent : apply::consents_to_ask(request_, real_disk())) {
      const bool checks_codex = consent == Consent::open_network && (asks_ || given_.gives(consent));
      const apply::CodexCheck codex = checks_codex ? apply::check_installed_codex(site_) : apply::CodexCheck();
      if (checks_codex) summary_.codex = codex;
      if (!codex.problem.empty()) {
        withheld.push_back(consent);
        continue;
      }
      if (given_.gives(consent)) continue;
      if (asks_) say("\n" + report::as_paragraph(report::meaning_of(consent), style_));
      if (asks_ && checks_codex) say(report::codex_check(codex, style_));
      if (asks_ && confirm("Do that (" + report::flag_of(consent) + ")?")) {
        std::erase(withheld, consent);
      } else {
        summary_.declined.push_back(consent);
      }
    }
  }

  void settle_credentials() {
    const targets::Target& codex = targets::target_named("codex");
    if (std::find(request_.targets.begin(), request_.targets.end(), &codex) == request_.targets.end()) return;
    analysis::Stance stance{&request_.proposal.portable, request_.rendering};
    // Without trust and a network every choice would fare the same.
    stance.rendering.withheld.clear();
    report::CredentialChoices choices;
    for (std::size_t at = 0; at < choices.size(); ++at) {
      stance.rendering.codex_credentials = static_cast<targets::CodexCredentials>(at);
      choices.at(at) = analysis::cost_of(study_, codex, stance);
    }
    const bool matters = choices.back().unrecoverable < choices.front().unrecoverable;
    if (!asks_ || !matters || !given_.shared.codex_credentials.empty()) {
      summary_.codex_choices = choices;
      return;
    }
    say(report::credential_choices(choices, style_));
    const std::string answer = choice("[h]idden, [g]it-hosts or [r]eadable? [H/g/r]");
    if (answer == "g") request_.rendering.codex_credentials = targets::CodexCredentials::git_hosts;
    if (answer == "r") request_.rendering.codex_credentials = targets::CodexCredentials::readable;
  }

  void settle_note() {
    if (request_.agent_note || request_.proposal.portable.of(RuleKind::outside).empty()) return;
    const bool is_missing = std::any_of(request_.targets.begin(), request_.targets.end(), [&](const auto* target) {
      // While Codex hides any secret, no form of a command leaves its sandbox.
      if (target->name() == "codex" && request_.rendering.codex_credentials != targets::CodexCredentials::readable)
        return false;
      const std::string file = apply::note_path(target->name(), request_.rendering.scope, site_);
      return !file.empty() && !apply::has_note(real_disk(), file);
    });
    summary_.offers_note = is_missing && !asks_;
    if (!is_missing || !asks_) return;
    say(report::note_offer(style_));
    request_.agent_note = confirm("Add the note?");
  }

  int carry_out(const apply::Plan& plan) {
    summary_.plan = &plan;
    analysis::Stance stance{&plan.portable, request_.rendering};
    // A config that awaits trust is described as it will be once it counts.
    std::erase(stance.rendering.withheld, Consent::trust_project);
    for (const auto& planned : plan.targets)
      summary_.costs.push_back(analysis::cost_of(study_, *planned.target, stance));
    say((asks_ ? "\n" : "") + text_.plan(summary_));

    std::string backup;
    if (given_.dry_run) {
      say("Dry run: nothing was written.\n");
    } else if (plan.changes.empty()) {
      if (summary_.interruption) apply::close_interruption(request_.project, site_.state_dir());
    } else if (agrees(given_.yes, asks_, "Apply these changes?")) {
      backup = apply::commit(plan.changes, request_.project, site_.state_dir());
      apply::check_written(plan, site_, real_disk());
      say(text_.applied(plan, backup));
    }
    if (given_.shared.json) print(report::apply_json(summary_, backup));
    return !backup.empty() && asks_ && confirm("Run `sandcast verify` now?") ? verify() : exit_done;
  }

  int verify() const {
    Strings arguments{"verify", "--project", site_.project(), "--home", study_.options().home};
    for (const auto& place : study_.options().history) arguments.insert(arguments.end(), {"--history", place});
    if (!study_.options().target.empty()) arguments.insert(arguments.end(), {"--target", study_.options().target});
    return run_command_line(arguments);
  }

  const ApplyOptions& given_;
  analysis::Study study_;
  const Site& site_;
  report::Style style_;
  report::ApplyText text_;
  bool asks_;
  apply::Request request_;
  report::ApplySummary summary_;
};

}  // namespace

Command apply_command() {
  const auto given = std::make_shared<ApplyOptions>();
  return {
      .name = "apply",
      .summary = "Write the policy into the agent's own config",
      .description =
          "Shows a diff and the access that it adds, asks, backs up, writes, and reads the result back. Everything "
          "else in the config is kept, and `sandcast undo` restores it. Your decisions go into the project's "
          "sandcast.toml.\n\n"
          "--yes agrees to the diff and to nothing else: review items, and each step that widens access further, have "
          "their own option.",
      .options = given->shared.after({
          {"--yes", &given->yes, "", "Write without asking"},
          {"--dry-run", &given->dry_run, "", "Show everything and write nothing"},
          scope_option(given->scope),
          {"--prune", &given->prune, "", "Remove sandcast's own grants that the history no longer shows"},
          {"--refuse", &given->refuse, "ID", "Refuse a grant or review item, now and in future; repeatable"},
          {"--trust-policy", &given->trust_policy, "FINGERPRINT",
           "Accept a sandcast.toml; apply shows its grants and fingerprint"},
          {report::flag_of(Consent::trust_project), &given->trust_project, "",
           "Mark the project as trusted in the agent's config"},
          {report::flag_of(Consent::auto_allow), &given->auto_allow, "", "Let sandboxed commands run with no prompt"},
          {report::flag_of(Consent::open_network), &given->open_network, "",
           "Open Codex's network to the listed hosts"},
          {"--agent-note", &given->agent_note, "", "Tell the agent the forms in which gh and git push work"},
      }),
      .examples = {"sandcast apply  # review, see the diff, confirm",
                   "sandcast apply --dry-run --accept recommended  # only look",
                   "sandcast apply --yes --target codex --trust-project --open-network  # in a script",
                   "sandcast apply --prune  # also drop grants that are no longer used"},
      .run = [given] { return Application(*given).run(); }};
}

}  // namespace sandcast::cli
