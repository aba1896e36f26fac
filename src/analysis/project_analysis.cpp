#include "analysis/project_analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "analysis/implied_needs.hpp"
#include "analysis/recorded_disk.hpp"
#include "base/error.hpp"
#include "base/memo.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "policy/guards.hpp"
#include "targets/common/companion.hpp"

namespace sandcast::analysis {
namespace {

constexpr std::size_t holdout_divisor = 5;  // the newest fifth
constexpr std::size_t max_projects_listed = 15;

template <class Key>
std::vector<Key> most_frequent_first(const std::map<Key, std::size_t>& counts) {
  std::vector<Key> keys;
  keys.reserve(counts.size());
  for (const auto& entry : counts) keys.push_back(entry.first);
  std::stable_sort(keys.begin(), keys.end(), [&](const Key& a, const Key& b) { return counts.at(a) > counts.at(b); });
  return keys;
}

}  // namespace

void ProjectAnalysis::read(const Site& local) {
  history::Query request = history_query(options_, local);
  if (!options_.all_projects) {
    if (local.on_disk && local.repository) request.project_roots = worktrees_of(*disk_, *local.repository);
    text::add_once(request.project_roots, local.workspace);
    text::add_once(request.project_roots, disk_->resolve(local.workspace));
  }
  history_ = history::read_history(request);
}

void ProjectAnalysis::locate(Site local) {
  std::map<std::string, std::size_t> starts;
  for (const auto& call : history_.calls) {
    if (path::is_absolute(call.start_dir)) ++starts[call.start_dir];
  }
  const std::string root =
      options_.all_projects && !starts.empty() ? most_frequent_first(starts).front() : local.workspace;
  const bool is_foreign = history_.recorded_home && *history_.recorded_home != options_.home &&
                          !path::is_within(root, options_.home) && !disk_->is_directory(root);
  if (is_foreign) {
    recorded_disk_ = std::make_unique<RecordedDisk>(*history_.recorded_home, options_.home);
    disk_ = recorded_disk_.get();
    local.home = *history_.recorded_home;
    local.environment.clear();
  }
  // A project on this disk is on this platform, whatever its paths suggest.
  const auto recorded = real_disk().is_directory(root) ? std::nullopt : history_.recorded_platform;
  local.platform = options_.platform.value_or(recorded.value_or(this_platform()));
  main_ = &places_[root];
  main_->site = is_foreign || root != local.workspace
                    ? site_at(*disk_, local.platform, local.home, root, local.environment)
                    : local;
  for (const auto& start : starts) place_at(start.first);
}

ProjectAnalysis::GuardedSite& ProjectAnalysis::place_at(const std::string& workspace) {
  if (!path::is_absolute(workspace)) return *main_;
  const auto [entry, is_new] = places_.try_emplace(workspace);
  if (is_new) {
    const Site& project = main_->site;
    Site& site = entry->second.site = site_at(*disk_, project.platform, project.home, workspace, project.environment);
    const bool is_subfolder = path::is_within(workspace, project.project()) && !text::contains(workspace, "worktree");
    if (!site.on_disk && !options_.all_projects && is_subfolder) site.repository = project.repository;
  }
  return entry->second;
}

void ProjectAnalysis::split() {
  for (std::size_t i = 0; i < history_.calls.size(); ++i) {
    if (history_.calls[i].ran) ran_.push_back(i);
  }
  train_size_ = ran_.size() - (ran_.size() + holdout_divisor / 2) / holdout_divisor;
  std::map<std::string, std::map<std::string, std::size_t>> remotes;
  for (std::size_t i = 0; i < train_size_; ++i) {
    const Call& call = history_.calls[ran_[i]];
    for (const auto& url : call.remote_urls) {
      ++remotes[call.start_dir][url];
      ++remotes[""][url];
    }
    if (!call.denials.empty()) denied_calls_[call.command] = &call;
  }
  for (const auto& [workspace, counts] : remotes) seen_remotes_[workspace] = most_frequent_first(counts);
}

void ProjectAnalysis::load_decisions() {
  // A shared config also serves those who work on the other platform.
  if (options_.rendering.scope == targets::Scope::project) {
    const Policy ours = policy::fixed_guards(main_->site.platform);
    decisions_.guards =
        policy::fixed_guards(main_->site.platform == Platform::macos ? Platform::linux_os : Platform::macos);
    for (const auto& guard : ours.rules()) decisions_.guards.remove(guard);
  }
  if (!options_.policy_file.empty()) {
    decisions_.file = policy::load_given_policy(options_.policy_file);
    decisions_.trusted = true;
  } else if ((project_policy_ = policy::load_project_policy(main_->site, *disk_))) {
    decisions_.file = project_policy_->file;
    decisions_.trusted = project_policy_->trusted;
    decisions_.last_accepted = project_policy_->last_accepted;
  }
  for (const auto& id : options_.accept) {
    if (const auto item = Rule::with_id(id)) decisions_.accepted.add(*item);
  }
  decisions_.companion = options_.rendering.companion =
      options_.rendering.companion || targets::has_companion(main_->site, *disk_);
  decisions_.accept_recommended = text::is_one_of("recommended", options_.accept);
  in_force_ = policy::policy_in_force(decisions_, main_->site, *disk_);
  // Our own sandbox has the broker whenever its policy has a rule for it.
  if (options_.target == targets::own_sandbox().name() && companion_with(in_force_.portable, {}).is_on)
    decisions_.companion = true;
}

Inference ProjectAnalysis::infer_at(std::string_view command, const std::string& cwd, const GuardedSite& place,
                                    bool now) const {
  auto remotes = seen_remotes_.find(place.site.workspace);
  if (remotes == seen_remotes_.end()) remotes = seen_remotes_.find("");
  Inference inference = engine_->infer({.text = command,
                                        .cwd = cwd,
                                        .site = &place.site,
                                        .disk_is_current = now && place.site.on_disk,
                                        .seen_remotes = remotes == seen_remotes_.end() ? nullptr : &remotes->second,
                                        .keeps_words = now});
  add_guarded_reach(inference, place.guards.files(), place.site, *disk_);
  return inference;
}

// Site by site and in order of their text: like commands in a row find the processor's caches warm.
void ProjectAnalysis::find_cases() {
  const auto& calls = history_.calls;
  std::unordered_map<std::string_view, std::size_t> group_of;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto [entry, is_new] = group_of.try_emplace(calls[i].start_dir, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(i);
  }
  const auto key = [&](std::size_t i) { return std::tie(calls[i].command, calls[i].cwd); };
  parallel_for(groups.size(), options_.threads, [&](std::size_t g, unsigned) {
    std::stable_sort(groups[g].begin(), groups[g].end(), [&](std::size_t a, std::size_t b) { return key(a) < key(b); });
  });
  case_of_call_.resize(calls.size());
  cases_.reserve(calls.size());
  for (const auto& group : groups) {
    const GuardedSite* place = &place_at(calls[group.front()].start_dir);
    for (const std::size_t i : group) {
      if (i == group.front() || key(cases_.back().call) != key(i)) cases_.push_back({.call = i, .place = place});
      case_of_call_[i] = cases_.size() - 1;
    }
  }
}

void ProjectAnalysis::infer_cases() {
  std::vector<GuardedSite*> all_places;
  all_places.reserve(places_.size());
  for (auto& entry : places_) all_places.push_back(&entry.second);
  const CachedDisk disk(*disk_);  // the sites share a home
  parallel_for(all_places.size(), options_.threads, [&](std::size_t i, unsigned) {
    GuardedSite& place = *all_places[i];
    Policy guards = place.site_guards = policy::guards_for(place.site, disk);
    guards.add_all(in_force_.portable);
    place.guards = PathGuards(guards, place.site);
  });

  find_cases();
  wish_lists_.resize(worker_count(options_.threads));
  parallel_for(cases_.size(), options_.threads, [&](std::size_t i, unsigned worker) {
    Case& each = cases_[i];
    const Call& call = history_.calls[each.call];
    each.inference = infer_at(call.command, call.cwd, *each.place, false);
    if (const auto denied = denied_calls_.find(call.command); denied != denied_calls_.end())
      add_denials(each.inference, *denied->second, each.place->site.project());
    each.wishes = &wish_lists_[worker].keep(policy::wishes_of(each.inference, each.place->site));
    each.inference.needs.shrink_to_fit();
  });
  denied_calls_.clear();
  // From here on a command is only shown.
  for (std::size_t i = 0; i < history_.calls.size(); ++i) {
    std::string& command = history_.calls[i].command;
    command = mask_values(std::move(command), inference_of(i).secrets);
  }
}

ProjectAnalysis::ProjectAnalysis(Options options) : options_(std::move(options)) {
  for (const auto& traits : agents()) {
    target_of_agent_[traits.agent] =
        &targets::target_named(options_.target.empty() ? traits.enforcer : options_.target);
  }
  const Site local = local_site(options_);
  read(local);
  locate(local);
  split();
  load_decisions();
  engine_ = std::make_unique<infer::Engine>(
      *disk_, infer::Options{local.knowledge_dir(), options_.registries, options_.environment});
  options_.rendering.off_switches = engine_->off_switches();
  infer_cases();
  // Logs that --since or --history leave out are no reason to guess.
  const bool is_new =
      history_.calls.empty() && site().on_disk && !options_.all_projects && !options_.since && options_.history.empty();
  for (auto& seed : is_new ? seeds_of(site(), *disk_) : std::vector<Seed>()) {
    Inference inference = infer_at(seed.command, seed.folder, *main_, false);
    seeds_.emplace_back(std::move(seed), std::move(inference));
  }
  proposal_ = proposal_from(ran_.size());

  for (const auto& id : options_.accept) {
    const auto& items = proposal_->items;
    const auto item = std::find_if(items.begin(), items.end(), [&](const policy::Item& each) {
      return each.rule.portable_id() == Rule::with_id(id).value_or(Rule()).portable_id() || each.rule.id(site()) == id;
    });
    if (item == items.end() && id != "recommended") {
      throw InputError("--accept", fmt::format("no review item has the id '{}'", id), "`sandcast explain` lists them.");
    }
    if (item != items.end() && item->standing == policy::Item::Standing::never) {
      throw InputError("--accept", fmt::format("{} is never granted: {}", id, item->why), "Run that command yourself.");
    }
  }
}

void ProjectAnalysis::require_history() const {
  const history::History& found = history_;
  if (!found.calls.empty()) return;
  std::string help = "Looked in:";
  for (const auto& place : found.looked_in) help += "\n    " + place;
  for (std::size_t i = 0; i < std::min<std::size_t>(found.problems.size(), 3); ++i) {
    const auto& [file, line, text] = found.problems[i];
    help += "\n  " + Place(file, line).with(text);
  }
  if (found.powershell_calls > 0)
    help += fmt::format("\n  Not analysed: {}.", text::counted(found.powershell_calls, "PowerShell call"));
  if (options_.since) help += "\n  Give --since an earlier time, or leave it out.";
  if (found.other_projects.empty()) {
    help += "\n  If its logs lie elsewhere, point --history or --home at them.";
  } else {
    help += "\n  These projects have one; run sandcast there, or give --project DIR or --all-projects:";
    for (std::size_t i = 0; i < std::min(found.other_projects.size(), max_projects_listed); ++i)
      help += "\n    " + found.other_projects[i];
    if (found.other_projects.size() > max_projects_listed) {
      help += fmt::format("\n    and {} more", found.other_projects.size() - max_projects_listed);
    }
  }
  if (!seeds_.empty()) help += "\n  `sandcast apply` needs no history: it makes a policy from the project's own files.";
  const std::string scope = options_.all_projects ? "" : " for " + site().workspace;
  throw InputError("", "no agent history" + scope + (options_.since ? " in the time that --since gives" : ""), help);
}

policy::Synthesis ProjectAnalysis::observed(std::size_t count, bool with_companion) const {
  policy::Synthesis synthesis;
  if (!options_.policy_file.empty()) return synthesis;
  for (std::size_t i = 0; i < count; ++i) {
    const Call& call = history_.calls[ran_[i]];
    const Case& each = cases_[case_of_call_[ran_[i]]];
    const targets::TargetTraits& target = target_of(ran_[i]).traits();
    const bool has_broker = with_companion && (target.is_ours || target.takes_companion);
    synthesis.observe(ran_[i], call, *each.wishes, each.inference.new_worktrees, has_broker);
    if (call.denials.empty()) continue;
    Inference with_denials = each.inference;
    add_denials(with_denials, call, each.place->site.project());
    synthesis.observe(ran_[i], call, policy::wishes_of(with_denials, each.place->site), {}, has_broker);
  }
  for (const auto& seed : seeds_) {
    for (const auto& wish : policy::wishes_of(seed.second, site())) {
      // Nothing leaves the sandbox on a guess, and nobody is asked about what is optional.
      const bool is_wanted = wish.rule.kind() != RuleKind::outside && (wish.hard || wish.rule.kind() != RuleKind::host);
      if (is_wanted && wish.counts(with_companion)) synthesis.expect(wish);
    }
  }
  if (!with_companion) return synthesis;
  for (const auto& traits : services()) {
    if (traits.service != Service::signing) synthesis.offer(policy::wish_for(traits.service));
  }
  if (!site().on_disk) return synthesis;
  // The project's own remotes are worth reading, and a user who signs will want that, even if no call has shown it yet.
  const char* everyday = "git fetch --all; git commit --no-verify; git tag v";
  for (const auto& wish : policy::wishes_of(infer_at(everyday, site().project(), *main_, false), site())) {
    if (is_for_companion(wish.rule)) synthesis.offer(wish);
  }
  return synthesis;
}

policy::Proposal ProjectAnalysis::proposal_from(std::size_t count, bool with_recommended, bool with_companion) const {
  with_companion = with_companion || decisions().companion;
  return observed_.get(fmt::format("{} {}", count, with_companion), [&] { return observed(count, with_companion); })
      ->propose(in_force(), with_recommended || decisions().accept_recommended, site(), disk());
}

policy::Proposal ProjectAnalysis::proposal_under(const policy::Decisions& decisions) const {
  return observed(ran().size(), decisions.companion)
      .propose(policy::policy_in_force(decisions, site(), disk()), decisions.accept_recommended, site(), disk());
}

bool ProjectAnalysis::could_use_companion() const {
  const auto is_served = [&](const Need& need) {
    const bool crosses_calls = need.kind == NeedKind::connect && !need.own_server && need.target != "0";
    return need.hard && (need.service != Service::none || (crosses_calls && site().platform == Platform::linux_os));
  };
  const auto could_use_it = [&](const Inference& inference) {
    return !inference.forge.empty() || std::any_of(inference.needs.begin(), inference.needs.end(), is_served);
  };
  // A dev server is of use only if a later call or the browser reaches it.
  const auto starts_server = [](const Need& need) { return need.kind == NeedKind::listen && need.target != "0"; };
  const auto is_served_seed = [&](const auto& seed) {
    const auto& needs = seed.second.needs;
    const bool has_remote = std::any_of(seed.second.forge.begin(), seed.second.forge.end(),
                                        [](const Need& use) { return use.source == Source::project_origin; });
    return has_remote ||
           (site().platform == Platform::linux_os && std::any_of(needs.begin(), needs.end(), starts_server));
  };
  return (targets()[0]->traits().takes_companion && std::any_of(seeds_.begin(), seeds_.end(), is_served_seed)) ||
         std::any_of(ran_.begin(), ran_.end(), [&](std::size_t call) {
           return target_of(call).traits().takes_companion && could_use_it(inference_of(call));
         });
}

std::vector<const targets::Target*> ProjectAnalysis::targets() const {
  std::set<Agent> seen;
  for (const auto& call : history_.calls) seen.insert(call.agent);
  for (const auto* target : history_.calls.empty() ? targets::all_targets() : std::vector<const targets::Target*>()) {
    if (target->traits().agent && target->traits().is_applied && target->is_in_use(site(), disk()))
      seen.insert(*target->traits().agent);
  }
  if (seen.empty()) seen.insert(agents().front().agent);
  std::vector<const targets::Target*> used;
  for (const auto agent : seen) {
    const auto* target = target_of_agent_.at(agent);
    if (std::find(used.begin(), used.end(), target) == used.end()) used.push_back(target);
  }
  return used;
}

Inference ProjectAnalysis::infer(std::string_view command) const {
  const bool is_inside = is_local() && path::is_within(options_.cwd, site().workspace);
  Inference inference = infer_at(command, is_inside ? options_.cwd : site().workspace, *main_, true);
  // This is no part of the forecast, so the whole history may speak. A later run in the sandbox outweighs an earlier
  // one.
  const std::string shown = mask_values(std::string(command), inference.secrets);
  const auto latest = std::find_if(history_.calls.rbegin(), history_.calls.rend(), [&](const Call& call) {
    return call.command == shown && (call.sandbox_denied || !call.denials.empty() || (call.sandboxed && !call.failed));
  });
  if (latest == history_.calls.rend()) return inference;
  add_denials(inference, *latest, site().project());
  if (latest->sandbox_denied && latest->denials.empty())
    inference.unknowns.push_back({Unknown::Kind::target, "what a sandbox denied this command when it last ran"});
  return inference;
}

}  // namespace sandcast::analysis
