#include "apply/plan.hpp"

#include <algorithm>
#include <span>

#include "apply/agent_note.hpp"
#include "apply/backups.hpp"
#include "apply/decisions.hpp"
#include "apply/ledger.hpp"
#include "base/error.hpp"
#include "base/path.hpp"
#include "policy/guards.hpp"
#include "targets/common/placeholders.hpp"

namespace sandcast::apply {
namespace {

using Standing = policy::Item::Standing;

constexpr unsigned owner_only = 0600;
constexpr int max_rounds = 4;

bool has(const Policy& policy, const Rule& rule) {
  return policy.find(rule.kind, rule.target) != nullptr;
}

bool have_same_files(const targets::Rendering& a, const targets::Rendering& b) {
  return std::equal(
      a.files.begin(), a.files.end(), b.files.begin(), b.files.end(),
      [](const auto& one, const auto& other) { return one.path == other.path && one.content == other.content; });
}

// Finds the grants that a config holds already, whatever its spelling: withdrawing one of those changes it.
class PresentGrants {
 public:
  // An empty policy is rendered first, since a target may carry the user's grants over from an older form of config.
  PresentGrants(const targets::Target& target, const Request& request, const Disk& disk)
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
  const Request& request_;
  MemoryDisk disk_;
  targets::Rendering untouched_;
};

class Planner {
 public:
  Planner(const Request& request, const Disk& disk)
      : request_(request), site_(request.site), disk_(disk), staging_(disk), ledger_(site_, request.project, disk) {
    for (const auto& item : request.proposal.items) {
      if (item.standing == Standing::refused || item.standing == Standing::never) {
        refused_.add(item.rule);
      } else if (item.standing == Standing::granted || !item.evidence.calls.empty()) {
        shown_.add(item.rule);
      }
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

    const Policy held = ledger_.own(key);
    Policy own;
    for (const auto& rule : std::vector(recorded.file.policy.rules())) {
      if (has(old.policy, rule) && !has(held, rule)) continue;
      if (!has(shown_, rule)) plan_.stale.add(rule);
      if (!has(shown_, rule) && request_.prune) {
        recorded.file.policy.remove(rule.kind, rule.target);
        std::erase(recorded.file.accepted, rule.portable_id());
        plan_.portable.remove(rule.kind, rule.target);
      } else {
        own.add(rule);
      }
    }
    ledger_.set_own(key, std::move(own));

    // A file with nothing new keeps the user's layout, and everyone's acceptance of it.
    std::string content = policy::format_policy_file(recorded.file);
    if (loaded && content == policy::format_policy_file(old)) {
      content = loaded->text;
    } else if (text::contains(current.value_or(""), "\r\n")) {
      content = text::replace_all(content, "\n", "\r\n");
    }
    const policy::Acceptance acceptance = policy::acceptance_of(site_, content);
    staging_.write(acceptance.path, acceptance.content, "that you accepted this sandcast.toml", owner_only);
    staging_.write(path, std::move(content), "the portable policy and your decisions, to commit");
  }

  // Settles which grants in the target's config are ours, and which of those go.
  void prepare(const targets::Target& target) {
    targets::Options options = request_.rendering;
    const targets::Rendering rendering = target.render(plan_.policy, site_, disk_, options);
    const std::string config = rendering.files.empty() ? "" : rendering.files.front().path;
    const std::string key = disk_.resolve(config);

    const Policy held = ledger_.own(key);
    Policy own;
    for (const auto& grant : held.rules()) {
      const bool is_wanted = has(plan_.policy, grant);
      const bool is_refused = !is_wanted && (has(refused_, grant) || is_refused_in_file(grant));
      const bool is_stale = !is_wanted && !is_refused && !has(shown_, grant);
      if (is_stale) plan_.stale.add(grant);
      if (!is_refused && !(is_stale && request_.prune)) {
        own.add(grant);
      } else if (!ledger_.is_held_elsewhere(key, grant)) {
        options.withdrawn.add(grant);
      }
    }

    std::vector<Rule> fresh;
    for (const auto& rule : plan_.policy.rules()) {
      if (!is_guard(rule.kind) && !has(held, rule)) fresh.push_back(rule);
    }
    Policy present;
    PresentGrants(target, request_, disk_).collect(fresh, present);
    for (const auto& grant : fresh) {
      if (!has(present, grant) || ledger_.is_held_elsewhere(key, grant)) own.add(grant);
    }
    ledger_.set_own(key, std::move(own));

    plan_.targets.push_back({.target = &target, .config = config, .before = target.read(site_, disk_)});
    options_.push_back(std::move(options));
    renderings_.emplace_back();
  }

  bool is_refused_in_file(const Rule& grant) const {
    return request_.policy_file && text::is_one_of(grant.portable_id(), request_.policy_file->file.refused);
  }

  // Whether anything changed.
  bool stage_targets() {
    bool changed = false;
    for (std::size_t at = 0; at < plan_.targets.size(); ++at) {
      const targets::Target& target = *plan_.targets[at].target;
      renderings_[at] = target.render(plan_.policy, site_, staging_.disk(), options_[at]);
      // Withdrawing twice could take out an entry that a remaining grant has just put back.
      options_[at].withdrawn = {};
      for (const auto& folder : renderings_[at].folders) changed = staging_.make_folder(folder) || changed;
      for (const auto& file : renderings_[at].files) {
        const unsigned mode = path::is_within(file.path, site_.project()) ? 0666 : owner_only;
        changed = staging_.write(file.path, file.content, file.purpose, mode) || changed;
      }
      const std::string note = note_path(target.name(), request_.rendering.scope, site_);
      if (request_.agent_note && !note.empty()) stage_note(staging_, note, site_);
    }
    return changed;
  }

  void read_back(std::size_t at) {
    TargetPlan& planned = plan_.targets[at];
    planned.after = planned.target->read(site_, staging_.disk());
    std::vector<Gap>& gaps = planned.after.gaps;
    for (const auto& gap : renderings_[at].gaps) {
      if (std::find(gaps.begin(), gaps.end(), gap) == gaps.end()) gaps.push_back(gap);
    }
    planned.access = access_changes(planned.before, planned.after);
  }

  const Request& request_;
  const Site& site_;
  const Disk& disk_;
  Staging staging_;
  Ledger ledger_;
  Policy shown_;    // what the history still asks for
  Policy refused_;  // what may not stay, pruning or not
  Plan plan_;
  std::vector<targets::Options> options_;  // these two by position in plan_.targets
  std::vector<targets::Rendering> renderings_;
};

}  // namespace

Plan make_plan(const Request& request, const Disk& disk) {
  const Site& site = request.site;
  const std::string project = disk.resolve(site.project());
  if (path::is_within(disk.resolve(site.state_dir()), project) && !path::is_within(disk.resolve(site.home), project)) {
    throw InputError(site.state_dir(), "backups would lie inside the project, where a sandboxed command can reach them",
                     "Set XDG_STATE_HOME to a folder outside it.");
  }
  return Planner(request, disk).run();
}

std::vector<targets::Consent> consents_to_ask(const Request& request, const Disk& disk) {
  const Policy fitted = policy::fitted_to(request.proposal.portable, request.site, disk);
  std::vector<targets::Consent> consents;
  for (const auto* target : request.targets) {
    targets::Options options = request.rendering;
    options.withheld.clear();
    const targets::Rendering full = target->render(fitted, request.site, disk, options);
    for (const auto consent : full.consents) {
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
    if (access_changes(planned.after, planned.target->read(site, disk)).empty()) continue;
    throw InputError(planned.config, "was written, but does not enforce what was shown", remedy);
  }
}

}  // namespace sandcast::apply
