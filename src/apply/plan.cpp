#include "apply/plan.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "apply/agent_note.hpp"
#include "apply/ledger.hpp"
#include "apply/present_grants.hpp"
#include "apply/record.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "policy/dotenv.hpp"
#include "policy/guards.hpp"
#include "targets/common/companion.hpp"
#include "targets/common/rendering.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::apply {
namespace {

using Standing = policy::Item::Standing;

constexpr unsigned owner_only = 0600;
constexpr int max_rounds = 4;

class Planner {
 public:
  Planner(const PlanInputs& request, const Disk& disk)
      : request_(request), site_(request.site), disk_(disk), staging_(disk), ledger_(site_, request.project, disk) {
    for (const auto& item : request.proposal.items) {
      if (item.standing == Standing::refused || item.standing == Standing::never) {
        refused_.add(item.rule);
        if (item.standing == Standing::never) never_.add(item.rule);
      } else if (item.standing == Standing::granted || !item.evidence.calls.empty() || !item.evidence.entries.empty() ||
                 item.rule.kind() == RuleKind::dotenv || item.rule.kind() == RuleKind::forge) {
        shown_.add(item.rule);
      }
    }
    for (const auto& rule : request.proposal.refused.rules()) {
      if (!request.proposal.portable.has(rule.portable(site_))) refused_.add(rule.portable(site_));
    }
  }

  Plan run() {
    plan_.portable = request_.proposal.portable;
    staging_.assume_folder(site_.state_dir());
    const bool is_foreign = request_.policy_file && !request_.policy_file->trusted;
    if (request_.project != all_projects) is_foreign ? stage_refusals() : stage_policy_file();
    fit_policy();
    stage_opened_files();
    for (const auto* target : request_.targets) prepare(*target, request_.rendering);
    prepare_others();

    // What a target writes depends on which paths exist, and our own files change that. A second run must not.
    for (int round = 0; round < max_rounds && stage_targets(); ++round) fit_policy();
    for (std::size_t at = 0; at < plan_.targets.size(); ++at) read_back(at);
    // A target that was not asked for is worth a word only if it changes.
    plan_.targets.erase(
        std::remove_if(plan_.targets.begin() + std::ssize(request_.targets), plan_.targets.end(),
                       [&](const TargetPlan& planned) { return planned.access.empty() && request_.allowed.empty(); }),
        plan_.targets.end());
    ledger_.save(staging_);

    plan_.changes = staging_.changes();
    for (const auto& planned : std::span(plan_.targets).first(request_.targets.size()))
      plan_.changes.configs[std::string(planned.target->name())] = disk_.resolve(planned.config);
    return std::move(plan_);
  }

 private:
  // How one target is rendered.
  struct Job {
    targets::Options options;
    std::optional<Policy> held;  // set if it gains nothing: the grants that it has
  };

  void fit_policy() { plan_.policy = policy::fitted_to(plan_.portable, site_, staging_.disk()); }

  void stage_policy_file() {
    const std::string path = path::join(site_.project(), policy::policy_file_name);
    const std::string key = disk_.resolve(path);
    // A command could have made that link, to have apply write somewhere else.
    const bool is_empty = !request_.policy_file || request_.policy_file->is_missing;
    if (is_empty && disk_.entry_kind(path) == FileKind::symlink && disk_.exists(path))
      throw InputError(path, "is a link to " + key + ", which holds no policy", "Remove the link.");
    const auto current = disk_.read_config(path);

    const auto& loaded = request_.policy_file;
    if (loaded && !loaded->is_missing ? current != loaded->text
                                      : !text::trim(text::without_bom(current.value_or(""))).empty()) {
      throw InputError(path, "something else changed this file just now",
                       "Nothing was changed. Run the command again.");
    }
    const policy::PolicyFile old = loaded ? loaded->file : policy::PolicyFile{};
    Recorded recorded = record(request_.proposal, old, site_);
    plan_.left_out = recorded.left_out;

    OwnGrants& held = ledger_.in(key);
    Policy own;
    for (const auto& rule : std::vector(recorded.file.policy.rules())) {
      // What the user has written or allowed by name is theirs, and no pruning takes it out.
      if ((old.policy.has(rule) && !held.grants.has(rule)) || request_.allowed.has(rule)) continue;
      if (!shown_.has(rule)) plan_.stale.add(rule);
      if (!shown_.has(rule) && request_.prune) {
        recorded.file.policy.remove(rule);
        recorded.file.accepted.remove(rule);
        plan_.portable.remove(rule);
      } else {
        own.add(rule);
      }
    }
    listed_ = recorded.file.policy.only(Effect::grant);
    held = {std::string(targets::own_sandbox().name()), std::move(own), *listed_};

    // A file with nothing new keeps the user's layout, and everyone's acceptance of it.
    std::string content = policy::format_policy_file(recorded.file);
    if (loaded && content == policy::format_policy_file(old)) {
      content = loaded->text;
    } else if (text::contains(current.value_or(""), "\r\n")) {
      content = text::replace_all(content, "\n", "\r\n");
    }
    stage_acceptance(content);
    // An untracked copy on a branch from before the file was committed would block the way back.
    if (loaded && loaded->is_missing && content == loaded->text && is_on_other_branch()) return;
    staging_.write(path, std::move(content), "the portable policy and your decisions, to commit");
  }

  bool is_on_other_branch() const {
    const auto has_it = [&](const char* commits) {
      const auto found = ask_checkout({"rev-list", "-1", commits, "--", policy::policy_file_name}, site_.project());
      return found && !found->empty();
    };
    return site_.repository && has_it("--all") && !has_it("HEAD");
  }

  void stage_acceptance(const std::string& content) {
    const policy::Acceptance acceptance = policy::acceptance_of(site_, disk_, content);
    staging_.write(acceptance.path, acceptance.content, "that you accepted this sandcast.toml", owner_only);
    const policy::Acceptance copy = policy::accepted_copy(site_, disk_, content);
    staging_.write(copy.path, copy.content, "a copy of it, which no edit or checkout changes", owner_only);
  }

  // An unaccepted sandcast.toml stays as it is, so a new refusal goes into the accepted copy.
  void stage_refusals() {
    if (request_.refused_now.empty()) return;
    policy::PolicyFile accepted = request_.policy_file->last_accepted.value_or(policy::PolicyFile());
    for (const auto& rule : request_.refused_now.rules()) {
      accepted.refused.add(rule);
      accepted.policy.remove(rule);
      accepted.accepted.remove(rule);
    }
    stage_acceptance(policy::format_policy_file(accepted));
  }

  // Only an acceptance by id takes in keys that have appeared since the first.
  void stage_opened_files() {
    for (const auto& rule : plan_.portable.of(RuleKind::dotenv)) {
      if (policy::shown_keys(rule, site_, disk_) && !request_.accepted_now.names(rule, site_)) continue;
      name_keys(rule);
      staging_.write(policy::shown_keys_path(rule, site_, disk_), policy::shown_keys_record(plan_.opened.back().keys),
                     "the names of the credentials in " + rule.target(), owner_only);
    }
  }

  void name_keys(const Rule& dotenv) {
    const auto is_it = [&](const OpenedFile& file) { return file.id == dotenv.portable_id(); };
    if (std::none_of(plan_.opened.begin(), plan_.opened.end(), is_it))
      plan_.opened.push_back({dotenv.portable_id(), policy::credential_keys(dotenv, site_, disk_)});
  }

  // What this apply writes, such as another agent's config, must be guarded under every target that has the policy.
  // Those get guards and lose revoked grants, and gain nothing.
  void prepare_others() {
    for (const auto* target : targets::all_targets()) {
      if (!target->traits().is_applied || target->traits().is_ours) continue;
      if (std::find(request_.targets.begin(), request_.targets.end(), target) != request_.targets.end()) continue;
      if (const auto options = options_as_applied(*target)) prepare(*target, *options, true);
    }
  }

  std::optional<targets::Options> options_as_applied(const targets::Target& target) const {
    const targets::AppliedConfig applied = target.applied_config(site_, disk_);
    if (applied.files.empty() || !applied.switched_off.empty()) return std::nullopt;
    targets::Options options = request_.rendering;
    options.strict = false;
    options.companion = targets::has_companion(target, site_, disk_);
    options.withheld = targets::all_consents();
    if (const auto* question = target.traits().question) {
      const std::size_t answer = question->answer_in_force(target.read(site_, disk_), site_, disk_);
      options.answers[std::string(question->flag)] = question->answers.at(answer).name;
    }
    for (const auto scope : {targets::Scope::local, targets::Scope::project, targets::Scope::user}) {
      options.scope = scope;
      const std::string config = target.render({}, site_, disk_, options).files.at(0).path;
      if (ledger_.was_applied(disk_.resolve(config)) && disk_.exists(config)) return options;
    }
    return std::nullopt;
  }

  // Settles which grants in the target's config are ours, and which of those go.
  void prepare(const targets::Target& target, targets::Options options, bool gains_nothing = false) {
    options.companion = options.companion && target.traits().takes_companion;
    const targets::Rendering rendering = target.render(plan_.policy, site_, disk_, options);
    const auto is_brokered = [&](const Rule& rule) {
      return options.companion && targets::bypasses_broker(rule, plan_.policy);
    };
    const std::string config = rendering.files.empty() ? "" : rendering.files.front().path;
    const std::string key = disk_.resolve(config);

    // The worktrees of a repository share its decisions, as they may share a config.
    const bool is_repositorys =
        path::is_within(config, targets::main_project(site_)) && !path::is_within(site_.home, site_.project());
    // The first release guarded that file.
    if (ledger_.was_applied(key)) options.withdrawn.add({RuleKind::deny_write, "./sandcast.toml"});
    OwnGrants& held = ledger_.in(key);
    for (const auto& opened : plan_.policy.of(RuleKind::dotenv)) {
      if ((!gains_nothing || request_.allowed.has(opened)) && (!held.grants.has(opened) || !disk_.exists(config)))
        name_keys(opened);
    }
    OwnGrants now{.target = std::string(target.name())};
    for (const auto& grant : held.grants.rules()) {
      const Fate fate = is_brokered(grant) ? Fate::revoked : fate_of(grant, held);
      if (fate == Fate::stale && !gains_nothing) plan_.stale.add(grant);
      if (fate == Fate::kept && !gains_nothing) plan_.kept.add(grant);
      if (fate == Fate::revoked) revoked_.add(grant);
      if (fate != Fate::revoked && !(fate == Fate::stale && request_.prune && !gains_nothing)) {
        now.grants.add(grant);
      } else if (!ledger_.is_needed_elsewhere(key, grant) || (fate == Fate::revoked && is_repositorys)) {
        options.withdrawn.add(grant);
      }
    }

    std::vector<Rule> fresh;
    for (const auto& rule : plan_.policy.rules()) {
      if (!rule.is_guard() && !held.grants.has(rule) && !is_brokered(rule) &&
          (!gains_nothing || request_.allowed.has(rule)))
        fresh.push_back(rule);
    }
    const Policy present = present_grants(fresh, target, site_, disk_, request_.rendering);
    for (const auto& grant : fresh) {
      if (!present.has(grant) || ledger_.is_granted_elsewhere(key, grant)) now.grants.add(grant);
    }
    for (const auto& grant : now.grants.rules()) {
      if ((listed_ ? *listed_ : held.listed).has(grant)) now.listed.add(grant);
    }
    held = std::move(now);

    plan_.targets.push_back({.target = &target, .config = config});
    for (const auto& [file, other] : ledger_.by_file()) {
      if (other.target == target.name() && file != key && !other.grants.rules().empty() && disk_.exists(file))
        plan_.targets.back().other_configs.push_back(file);
    }
    std::optional<Policy> kept = gains_nothing ? std::optional(still_held(held.grants, target, options)) : std::nullopt;
    if (kept) kept->add_all(request_.allowed);
    jobs_.push_back({std::move(options), std::move(kept)});
  }

  // Without those that the user has taken out of the config by hand.
  Policy still_held(const Policy& grants, const targets::Target& target, targets::Options options) const {
    options.withdrawn = {};
    Policy held = present_grants(grants.rules(), target, site_, disk_, options);
    // Some are no entry of their own, such as git's data folders.
    const Enforced enforced = target.read(site_, disk_);
    for (const auto& grant : grants.rules()) {
      if (enforced.allows(grant.absolute(site_)).allowed) held.add(grant);
    }
    return held;
  }

  Policy policy_for(const Job& job) const {
    if (!job.held) return without_brokered(plan_.policy, job);
    Policy guards = plan_.portable.only(Effect::guard);
    for (const auto& opened : plan_.portable.of(RuleKind::dotenv)) {
      if (job.held->has(opened)) guards.add(opened);
    }
    Policy policy = policy::fitted_to(guards, site_, staging_.disk());
    for (const auto& rule : plan_.policy.rules()) {
      // An opened dot-env file is write-guarded in place of being hidden.
      const bool is_guard =
          rule.kind() == RuleKind::deny_write && plan_.policy.find(RuleKind::dotenv, rule.target()) == nullptr;
      if (job.held->has(rule) || is_guard) policy.add(rule);
    }
    return policy;
  }

  // A target would take these out of its config, even one that is the user's own; the ledger knows better.
  static Policy without_brokered(Policy policy, const Job& job) {
    for (const auto& rule : job.options.companion ? policy.of(RuleKind::outside) : std::vector<Rule>()) {
      if (targets::bypasses_broker(rule, policy)) policy.remove(rule);
    }
    return policy;
  }

  // Without what belongs to this project, and with git's data only where the enforcer would keep that closed.
  Policy policy_elsewhere(const targets::Target& target, const Job& job, const Site& other) const {
    const bool has_git = target.read(other, disk_).files.write(other.repository->git_dir + "/index").allowed;
    Policy portable;
    for (const auto& rule : plan_.portable.rules()) {
      if (job.held && !rule.is_guard()) continue;
      if (rule.is_git_data() ? !has_git : !rule.has_path() || !path::is_within(rule.target(), ".")) portable.add(rule);
    }
    return without_brokered(policy::fitted_to(portable, other, staging_.disk()), job);
  }

  // Of a grant that an earlier apply wrote.
  enum class Fate : std::uint8_t { wanted, revoked, stale, kept };

  Fate fate_of(const Rule& grant, const OwnGrants& held) const {
    if (plan_.policy.has(grant)) return Fate::wanted;
    // What is pruned from sandcast.toml just now has not been deleted from it by a person.
    const bool is_deleted =
        request_.policy_file && listed_ && held.listed.has(grant) && !request_.policy_file->file.policy.has(grant);
    if (refused_.has(grant) || is_deleted) return Fate::revoked;
    return shown_.has(grant) ? Fate::kept : Fate::stale;
  }

  // Whether anything changed.
  bool stage_targets() {
    bool changed = false;
    for (std::size_t at = 0; at < plan_.targets.size(); ++at) {
      const targets::Target& target = *plan_.targets[at].target;
      Job& job = jobs_[at];
      changed = stage(target.render(policy_for(job), site_, staging_.disk(), job.options), site_) || changed;
      for (const auto& other :
           job.options.scope == targets::Scope::user ? request_.other_projects : std::vector<Site>()) {
        const Policy policy = policy_elsewhere(target, job, other);
        changed = stage(target.render(policy, other, staging_.disk(), job.options), other) || changed;
      }
      // Withdrawing twice could take out an entry that a remaining grant has just put back.
      job.options.withdrawn = {};
      const std::string note = target.instruction_file(site_, request_.rendering.scope);
      if (request_.agent_note && !note.empty() && !job.held) stage_note(staging_, note, site_);
    }
    return changed;
  }

  bool stage(const targets::Rendering& rendering, const Site& site) {
    bool changed = false;
    for (const auto& folder : rendering.folders) changed = staging_.make_folder(folder) || changed;
    for (const auto& file : rendering.files) {
      const unsigned mode = path::is_within(file.path, site.project()) ? 0666 : owner_only;
      changed = staging_.write(file.path, file.content, file.purpose, mode) || changed;
    }
    return changed;
  }

  void read_back(std::size_t at) {
    TargetPlan& planned = plan_.targets[at];
    const targets::Target& target = *planned.target;
    planned.after = target.read(site_, staging_.disk());
    const targets::Options options = once_started(jobs_[at].options);
    const Policy policy = policy_for(jobs_[at]);
    for (const auto* consent : target.render(policy, site_, staging_.disk(), options).consents) {
      if (consent->until_given.empty()) continue;
      planned.awaits_trust = true;
      planned.gaps.push_back({gap::untrusted, std::string(consent->until_given)});
    }
    const Enforced expected = target.read_back(policy, site_, staging_.disk(), options);
    const Enforced& in_force = planned.awaits_trust ? expected : planned.after;

    planned.access = access_changes(target.read(site_, disk_), in_force);
    for (const auto& gap : expected.gaps) {
      if (std::find(planned.gaps.begin(), planned.gaps.end(), gap) == planned.gaps.end()) planned.gaps.push_back(gap);
    }
    Policy unwanted = revoked_;
    for (const auto& rule : refused_.rules()) {
      if (!never_.has(rule)) unwanted.add(rule);
    }
    for (const auto& rule : unwanted.rules()) {
      const Decision decision = in_force.allows(rule.absolute(site_));
      if (decision.allowed && decision.entry != nullptr && !decision.entry->is_built_in())
        planned.still_allowed.push_back({rule.portable_id(), decision.entry->origin.file});
    }
  }

  const PlanInputs& request_;
  const Site& site_;
  const Disk& disk_;
  Staging staging_;
  Ledger ledger_;
  Policy shown_;                  // what the history still asks for
  Policy refused_;                // what may not stay, pruning or not
  Policy never_;                  // the part of that which nobody had to refuse
  Policy revoked_;                // earlier grants that are refused now, or deleted from sandcast.toml
  std::optional<Policy> listed_;  // the grants of sandcast.toml, if it counts
  Plan plan_;
  std::vector<Job> jobs_;  // by position in plan_.targets
};

}  // namespace

targets::Options once_started(targets::Options rendering) {
  std::erase_if(rendering.withheld, [](const targets::Consent* consent) { return !consent->until_given.empty(); });
  return rendering;
}

bool TargetPlan::is_in_force() const {
  return std::none_of(gaps.begin(), gaps.end(), [](const Gap& gap) { return gap.kind.voids_policy; });
}

Plan make_plan(const PlanInputs& request, const Disk& disk) {
  const Site& site = request.site;
  const std::string project = disk.resolve(site.project());
  if (path::is_within(disk.resolve(site.state_dir()), project) && !path::is_within(disk.resolve(site.home), project)) {
    throw InputError(site.state_dir(), "backups would lie inside the project, where a sandboxed command can reach them",
                     "Set XDG_STATE_HOME to a folder outside it.");
  }
  return Planner(request, disk).run();
}

targets::Consents consents_to_ask(const PlanInputs& request, const Disk& disk) {
  const Policy fitted = policy::fitted_to(request.proposal.portable, request.site, disk);
  targets::Consents consents;
  for (const auto* target : request.targets) {
    targets::Options options = request.rendering;
    options.withheld.clear();
    const targets::Rendering full = target->render(fitted, request.site, disk, options);
    for (const auto* consent : full.consents) {
      options.withheld = {consent};
      const bool matters = !have_same_files(full, target->render(fitted, request.site, disk, options));
      if (matters && std::find(consents.begin(), consents.end(), consent) == consents.end())
        consents.push_back(consent);
    }
  }
  return consents;
}

void check_written(const Plan& plan, const Site& site, const Disk& disk) {
  const char* remedy = "Something else may have just edited it. Look at the file, or run `sandcast undo`.";
  for (const auto& file : plan.changes.files) {
    if (disk.read(file.path) != file.after)
      throw InputError(file.path, "was written, but does not read back the same", remedy);
  }
  for (const auto& planned : plan.targets) {
    // The enforcer's own temp folders come and go with its sessions.
    std::array both{planned.after, planned.target->read(site, disk)};
    for (auto& one : both) std::erase_if(one.files.writable, [](const Entry& entry) { return entry.is_built_in(); });
    if (access_changes(both[0], both[1]).empty()) continue;
    throw InputError(planned.config, "was written, but does not enforce what was shown", remedy);
  }
}

}  // namespace sandcast::apply
