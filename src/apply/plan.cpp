#include "apply/plan.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "apply/agent_note.hpp"
#include "apply/ledger.hpp"
#include "apply/record.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "policy/guards.hpp"
#include "targets/common/placeholders.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::apply {
namespace {

using Standing = policy::Item::Standing;

constexpr unsigned owner_only = 0600;
constexpr int max_rounds = 4;

bool have_same_files(const targets::Rendering& a, const targets::Rendering& b) {
  return std::equal(
      a.files.begin(), a.files.end(), b.files.begin(), b.files.end(),
      [](const auto& one, const auto& other) { return one.path == other.path && one.content == other.content; });
}

// Finds the grants that a config holds already, whatever its spelling: withdrawing one of those changes it.
class PresentGrants {
 public:
  // An empty policy is rendered first, since a target may carry the user's grants over from an older form of config.
  PresentGrants(const targets::Target& target, const PlanInputs& request, const Disk& disk)
      : target_(target),
        request_(request),
        disk_(targets::as_written(target.render({}, request.site, disk, request.rendering), disk)),
        untouched_(without({})) {}

  void collect(std::span<const Rule> grants, Policy& present) const {
    if (grants.empty() || have_same_files(without(grants), untouched_)) return;
    if (grants.size() == 1) {
      present.add(grants[0]);
      return;
    }
    collect(grants.first(grants.size() / 2), present);
    collect(grants.subspan(grants.size() / 2), present);
  }

 private:
  targets::Rendering without(std::span<const Rule> grants) const {
    targets::Options options = request_.rendering;
    for (const auto& grant : grants) options.withdrawn.add(grant);
    return target_.render({}, request_.site, disk_, options);
  }

  const targets::Target& target_;
  const PlanInputs& request_;
  MemoryDisk disk_;
  targets::Rendering untouched_;
};

class Planner {
 public:
  Planner(const PlanInputs& request, const Disk& disk)
      : request_(request), site_(request.site), disk_(disk), staging_(disk), ledger_(site_, request.project, disk) {
    for (const auto& item : request.proposal.items) {
      if (item.standing == Standing::refused || item.standing == Standing::never) {
        refused_.add(item.rule);
        if (item.standing == Standing::never) never_.add(item.rule);
      } else if (item.standing == Standing::granted || !item.evidence.calls.empty()) {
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
    if (request_.project != all_projects && !is_foreign) stage_policy_file();
    fit_policy();
    for (const auto* target : request_.targets) prepare(*target);
    // What a target writes depends on which paths exist, and our own files change that. A second run must not.
    for (int round = 0; round < max_rounds && stage_targets(); ++round) fit_policy();
    for (std::size_t at = 0; at < plan_.targets.size(); ++at) read_back(at);
    ledger_.save(staging_);
    plan_.changes = staging_.changes();
    for (const auto& planned : plan_.targets)
      plan_.changes.configs[std::string(planned.target->name())] = disk_.resolve(planned.config);
    return std::move(plan_);
  }

 private:
  void fit_policy() { plan_.policy = policy::fitted_to(plan_.portable, site_, staging_.disk()); }

  void stage_policy_file() {
    const std::string path = path::join(site_.project(), policy::policy_file_name);
    const std::string key = disk_.resolve(path);
    const auto current = disk_.read_config(path);
    const auto& loaded = request_.policy_file;
    if (loaded ? current != loaded->text : !text::trim(text::without_bom(current.value_or(""))).empty()) {
      throw InputError(path, "something else changed this file just now",
                       "Nothing was changed. Run the command again.");
    }
    const policy::PolicyFile old = loaded ? loaded->file : policy::PolicyFile{};
    Recorded recorded = record(request_.proposal, old, site_);
    plan_.left_out = recorded.left_out;

    OwnGrants& held = ledger_.in(key);
    Policy own;
    for (const auto& rule : std::vector(recorded.file.policy.rules())) {
      if (old.policy.has(rule) && !held.grants.has(rule)) continue;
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
    const policy::Acceptance acceptance = policy::acceptance_of(site_, disk_, content);
    staging_.write(acceptance.path, acceptance.content, "that you accepted this sandcast.toml", owner_only);
    staging_.write(path, std::move(content), "the portable policy and your decisions, to commit");
  }

  // Settles which grants in the target's config are ours, and which of those go.
  void prepare(const targets::Target& target) {
    targets::Options options = request_.rendering;
    const targets::Rendering rendering = target.render(plan_.policy, site_, disk_, options);
    const std::string config = rendering.files.empty() ? "" : rendering.files.front().path;
    const std::string key = disk_.resolve(config);

    // The worktrees of a repository share its decisions, as they may share a config.
    const bool is_repositorys =
        path::is_within(config, targets::main_project(site_)) && !path::is_within(site_.home, site_.project());
    OwnGrants& held = ledger_.in(key);
    OwnGrants now{.target = std::string(target.name())};
    for (const auto& grant : held.grants.rules()) {
      const Fate fate = fate_of(grant, held);
      if (fate == Fate::stale) plan_.stale.add(grant);
      if (fate == Fate::kept) plan_.kept.add(grant);
      if (fate == Fate::revoked) revoked_.add(grant);
      if (fate != Fate::revoked && !(fate == Fate::stale && request_.prune)) {
        now.grants.add(grant);
      } else if (!ledger_.is_needed_elsewhere(key, grant) || (fate == Fate::revoked && is_repositorys)) {
        options.withdrawn.add(grant);
      }
    }

    std::vector<Rule> fresh;
    for (const auto& rule : plan_.policy.rules()) {
      if (!rule.is_guard() && !held.grants.has(rule)) fresh.push_back(rule);
    }
    Policy present;
    PresentGrants(target, request_, disk_).collect(fresh, present);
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
    options_.push_back(std::move(options));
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
      const targets::Rendering rendering = target.render(plan_.policy, site_, staging_.disk(), options_[at]);
      // Withdrawing twice could take out an entry that a remaining grant has just put back.
      options_[at].withdrawn = {};
      for (const auto& folder : rendering.folders) changed = staging_.make_folder(folder) || changed;
      for (const auto& file : rendering.files) {
        const unsigned mode = path::is_within(file.path, site_.project()) ? 0666 : owner_only;
        changed = staging_.write(file.path, file.content, file.purpose, mode) || changed;
      }
      const std::string note = target.instruction_file(site_, request_.rendering.scope);
      if (request_.agent_note && !note.empty()) stage_note(staging_, note, site_);
    }
    return changed;
  }

  void read_back(std::size_t at) {
    TargetPlan& planned = plan_.targets[at];
    const targets::Target& target = *planned.target;
    planned.after = target.read(site_, staging_.disk());
    const targets::Options options = once_started(options_[at]);
    for (const auto* consent : target.render(plan_.policy, site_, staging_.disk(), options).consents) {
      if (consent->until_given.empty()) continue;
      planned.awaits_trust = true;
      planned.gaps.push_back({gap::untrusted, std::string(consent->until_given)});
    }
    const Enforced expected = target.read_back(plan_.policy, site_, staging_.disk(), options);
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
  std::vector<targets::Options> options_;  // by position in plan_.targets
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
