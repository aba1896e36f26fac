#include "analysis/study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "analysis/implied_needs.hpp"
#include "analysis/recorded_disk.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "infer/infer.hpp"
#include "policy/guards.hpp"
#include "policy/synthesis.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

constexpr std::size_t holdout_divisor = 5;  // the newest fifth
constexpr std::size_t max_projects_listed = 15;

struct Place {
  Site site;
  FileRules guards;
};

struct Case {
  std::size_t call = 0;  // the first with this text, folder and site
  const Place* place = nullptr;
  Inference inference;
  std::vector<policy::Wish> wishes;
};

template <class Key>
std::vector<Key> most_frequent_first(const std::map<Key, std::size_t>& counts) {
  std::vector<Key> keys;
  keys.reserve(counts.size());
  for (const auto& entry : counts) keys.push_back(entry.first);
  std::stable_sort(keys.begin(), keys.end(), [&](const Key& a, const Key& b) { return counts.at(a) > counts.at(b); });
  return keys;
}

const targets::Target& own_enforcer(Agent agent) {
  return targets::target_named(agent == Agent::claude || agent == Agent::codex ? name_of(agent) : "srt");
}

}  // namespace

struct Study::State {
  Options options;
  history::History history;
  std::unique_ptr<Disk> recorded_disk;
  const Disk* disk = &real_disk();
  std::map<std::string, Place> places;  // by workspace
  Place* main = nullptr;
  std::optional<policy::ProjectPolicy> project_policy;
  policy::Decisions decisions;
  std::unique_ptr<infer::Engine> engine;

  std::vector<std::size_t> ran;
  std::size_t train_size = 0;
  // Both from training results only, so that no holdout result shapes a verdict.
  std::map<std::string, Strings> seen_remotes;  // by workspace; "" holds those of the whole project
  std::map<std::string_view, std::vector<Denial>> denials_by_command;

  std::vector<Case> cases;
  std::vector<std::size_t> case_of_call;
  std::array<const targets::Target*, 4> target_of_agent{};
  std::optional<policy::Proposal> proposal;

  void read(const Site& local);
  void locate(Site local);
  Place& place_at(const std::string& workspace);
  void split();
  void load_decisions();
  void infer_cases();
  Inference infer(std::string_view command, const std::string& cwd, const Place& place, bool now) const;
};

void Study::State::read(const Site& local) {
  history::Request request{.home = options.home,
                           .environment = local.environment,
                           .paths = options.history,
                           .since = options.since,
                           .threads = options.threads,
                           .progress = options.progress};
  if (!options.all_projects) {
    if (local.on_disk && local.repository) request.project_roots = worktrees_of(*disk, *local.repository);
    text::add_once(request.project_roots, local.workspace);
    text::add_once(request.project_roots, disk->resolve(local.workspace));
  }
  history = history::read_history(request);
}

void Study::State::locate(Site local) {
  std::map<std::string, std::size_t> starts;
  for (const auto& call : history.calls) {
    if (path::is_absolute(call.start_dir)) ++starts[call.start_dir];
  }
  const std::string root =
      options.all_projects && !starts.empty() ? most_frequent_first(starts).front() : local.workspace;
  const bool is_foreign = history.recorded_home && *history.recorded_home != options.home &&
                          !path::is_within(root, options.home) && !disk->is_directory(root);
  if (is_foreign) {
    recorded_disk = std::make_unique<RecordedDisk>(*history.recorded_home, options.home);
    disk = recorded_disk.get();
    local.home = *history.recorded_home;
    local.environment.clear();
  }
  // A project on this disk is on this platform, whatever its paths suggest.
  const auto recorded = real_disk().is_directory(root) ? std::nullopt : history.recorded_platform;
  local.platform = options.platform.value_or(recorded.value_or(this_platform()));
  main = &places[root];
  main->site = is_foreign || root != local.workspace
                   ? site_at(*disk, local.platform, local.home, root, local.environment)
                   : local;
  for (const auto& start : starts) place_at(start.first);
}

Place& Study::State::place_at(const std::string& workspace) {
  if (!path::is_absolute(workspace)) return *main;
  const auto [entry, is_new] = places.try_emplace(workspace);
  if (is_new) {
    const Site& project = main->site;
    Site& site = entry->second.site = site_at(*disk, project.platform, project.home, workspace, project.environment);
    const bool is_subfolder = path::is_within(workspace, project.project()) && !text::contains(workspace, "worktree");
    if (!site.on_disk && !options.all_projects && is_subfolder) site.repository = project.repository;
  }
  return entry->second;
}

void Study::State::split() {
  for (std::size_t i = 0; i < history.calls.size(); ++i) {
    if (history.calls[i].ran) ran.push_back(i);
  }
  train_size = ran.size() - (ran.size() + holdout_divisor / 2) / holdout_divisor;
  std::map<std::string, std::map<std::string, std::size_t>> remotes;
  for (std::size_t i = 0; i < train_size; ++i) {
    const Call& call = history.calls[ran[i]];
    for (const auto& url : call.remote_urls) {
      ++remotes[call.start_dir][url];
      ++remotes[""][url];
    }
    if (!call.denials.empty()) denials_by_command[call.command] = call.denials;
  }
  for (const auto& [workspace, counts] : remotes) seen_remotes[workspace] = most_frequent_first(counts);
}

void Study::State::load_decisions() {
  // A shared config also serves those who work on the other platform.
  if (options.rendering.scope == targets::Scope::project) {
    const Policy ours = policy::fixed_guards(main->site.platform);
    const Policy theirs =
        policy::fixed_guards(main->site.platform == Platform::macos ? Platform::linux_os : Platform::macos);
    for (const auto& guard : theirs.rules()) {
      if (ours.find(guard.kind, guard.target) == nullptr) decisions.stored.add(guard);
    }
  }
  if (!options.policy_file.empty()) {
    const auto content = real_disk().read_config(options.policy_file);
    if (!content)
      throw InputError(options.policy_file, "no such file", "`sandcast export --target sandcast` prints one.");
    decisions.stored.add_all(policy::parse_policy_file(*content, options.policy_file).policy);
    return;
  }
  project_policy = policy::load_project_policy(main->site, *disk);
  if (project_policy) {
    for (const auto& rule : project_policy->file.policy.rules()) {
      if (project_policy->trusted || is_guard(rule.kind)) decisions.stored.add(rule);
    }
    if (project_policy->trusted) decisions.accepted = project_policy->file.accepted;
    decisions.refused = project_policy->file.refused;
  }
  for (const auto& id : options.accept) {
    if (id == "recommended") {
      decisions.accept_recommended = true;
      continue;
    }
    decisions.accepted.push_back(id);
    // Naming an item overrules an earlier refusal of it.
    const auto colon = id.find(':');
    const std::string portable = id.substr(0, colon + 1) + main->site.portable(id.substr(colon + 1));
    std::erase_if(decisions.refused, [&](const std::string& refused) { return refused == id || refused == portable; });
  }
}

Inference Study::State::infer(std::string_view command, const std::string& cwd, const Place& place, bool now) const {
  auto remotes = seen_remotes.find(place.site.workspace);
  if (remotes == seen_remotes.end()) remotes = seen_remotes.find("");
  Inference inference = engine->infer({.text = command,
                                       .cwd = cwd,
                                       .site = &place.site,
                                       .disk_is_current = now && place.site.on_disk,
                                       .seen_remotes = remotes == seen_remotes.end() ? nullptr : &remotes->second});
  add_guarded_reach(inference, place.guards, place.site, *disk);
  if (const auto denied = denials_by_command.find(command); denied != denials_by_command.end()) {
    add_denials(inference, denied->second);
  }
  return inference;
}

void Study::State::infer_cases() {
  std::vector<Place*> all_places;
  all_places.reserve(places.size());
  for (auto& entry : places) all_places.push_back(&entry.second);
  parallel_for(all_places.size(), options.threads, [&](std::size_t i, unsigned) {
    Place& place = *all_places[i];
    Policy guards = policy::guards_for(place.site, *disk);
    guards.add_all(decisions.stored);
    place.guards = replay::guard_paths(guards, place.site);
  });

  std::unordered_multimap<std::string_view, std::size_t> by_command(history.calls.size());
  case_of_call.reserve(history.calls.size());
  for (std::size_t i = 0; i < history.calls.size(); ++i) {
    const Call& call = history.calls[i];
    const Place* place = &place_at(call.start_dir);
    const auto [first, last] = by_command.equal_range(call.command);
    const auto same = std::find_if(first, last, [&](const auto& entry) {
      return cases[entry.second].place == place && history.calls[cases[entry.second].call].cwd == call.cwd;
    });
    case_of_call.push_back(same == last ? cases.size() : same->second);
    if (same != last) continue;
    by_command.emplace(call.command, cases.size());
    cases.push_back({.call = i, .place = place});
  }
  parallel_for(cases.size(), options.threads, [&](std::size_t i, unsigned) {
    Case& each = cases[i];
    const Call& call = history.calls[each.call];
    each.inference = infer(call.command, call.cwd, *each.place, false);
    each.wishes = policy::wishes_of(each.inference, each.place->site);
  });
}

Study::Study(Options options) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.options = std::move(options);
  for (const auto agent : {Agent::claude, Agent::codex, Agent::gemini, Agent::openhands}) {
    state.target_of_agent.at(static_cast<std::size_t>(agent)) =
        state.options.target.empty() ? &own_enforcer(agent) : &targets::target_named(state.options.target);
  }
  const Site local = local_site(state.options);
  state.read(local);
  state.locate(local);
  state.split();
  state.load_decisions();
  state.engine = std::make_unique<infer::Engine>(
      *state.disk,
      infer::Options{local.config_dir() + "/knowledge", state.options.registries, state.options.environment});
  state.infer_cases();
  state.proposal = proposal_from(state.ran.size());

  for (const auto& id : state.options.accept) {
    const auto& items = state.proposal->items;
    const auto item = std::find_if(items.begin(), items.end(), [&](const policy::Item& each) {
      return policy::names_rule({id}, each.rule, site());
    });
    if (item == items.end() && id != "recommended") {
      throw InputError("--accept", fmt::format("no review item has the id '{}'", id), "`sandcast explain` lists them.");
    }
    if (item != items.end() && item->standing == policy::Item::Standing::never) {
      throw InputError("--accept", fmt::format("{} is never granted: {}", id, item->why), "Run that command yourself.");
    }
  }
}

Study::~Study() = default;

void Study::require_history() const {
  const history::History& found = state_->history;
  if (!found.calls.empty()) return;
  std::string help = "Looked in:";
  for (const auto& place : found.looked_in) help += "\n    " + place;
  for (std::size_t i = 0; i < std::min<std::size_t>(found.problems.size(), 3); ++i) {
    const auto& [file, line, text] = found.problems[i];
    help += fmt::format("\n  {}{}: {}", file, line > 0 ? fmt::format(":{}", line) : "", text);
  }
  if (found.powershell_calls > 0)
    help += fmt::format("\n  Not analysed: {}.", text::counted(found.powershell_calls, "PowerShell call"));
  if (state_->options.since) help += "\n  Give --since an earlier time, or leave it out.";
  if (found.other_projects.empty()) {
    help += "\n  Use your agent here for a while, or point --history or --home at its logs.";
  } else {
    help += "\n  These projects have one; run sandcast there, or give --project DIR or --all-projects:";
    for (std::size_t i = 0; i < std::min(found.other_projects.size(), max_projects_listed); ++i)
      help += "\n    " + found.other_projects[i];
    if (found.other_projects.size() > max_projects_listed) {
      help += fmt::format("\n    and {} more", found.other_projects.size() - max_projects_listed);
    }
  }
  const std::string scope = state_->options.all_projects ? "" : " for " + site().workspace;
  throw InputError("", "no agent history" + scope + (state_->options.since ? " in the time that --since gives" : ""),
                   help);
}

policy::Proposal Study::proposal_from(std::size_t count, bool with_recommended) const {
  const State& state = *state_;
  policy::Synthesis synthesis;
  for (std::size_t i = 0; i < count && state.options.policy_file.empty(); ++i) {
    const Call& call = state.history.calls[state.ran[i]];
    const Case& each = state.cases[case_of(state.ran[i])];
    synthesis.observe(state.ran[i], call, each.wishes, each.inference.new_worktrees);
    if (call.denials.empty()) continue;
    Inference with_denials = each.inference;
    add_denials(with_denials, call.denials);
    synthesis.observe(state.ran[i], call, policy::wishes_of(with_denials, each.place->site), {});
  }
  policy::Decisions decisions = state.decisions;
  decisions.accept_recommended = decisions.accept_recommended || with_recommended;
  return synthesis.propose(decisions, site(), disk());
}

std::vector<const targets::Target*> Study::targets() const {
  std::array<bool, 4> seen{};
  for (const auto& call : state_->history.calls) seen.at(static_cast<std::size_t>(call.agent)) = true;
  seen[0] = seen[0] || state_->history.calls.empty();
  std::vector<const targets::Target*> used;
  for (std::size_t agent = 0; agent < seen.size(); ++agent) {
    const auto* target = state_->target_of_agent.at(agent);
    if (seen.at(agent) && std::find(used.begin(), used.end(), target) == used.end()) used.push_back(target);
  }
  return used;
}

Inference Study::infer(std::string_view command) const {
  const bool is_inside = is_local() && path::is_within(state_->options.cwd, site().workspace);
  return state_->infer(command, is_inside ? state_->options.cwd : site().workspace, *state_->main, true);
}

const Options& Study::options() const {
  return state_->options;
}
const history::History& Study::history() const {
  return state_->history;
}
const Disk& Study::disk() const {
  return *state_->disk;
}
const Site& Study::site() const {
  return state_->main->site;
}
bool Study::is_local() const {
  return !state_->recorded_disk && site().on_disk;
}
const std::optional<policy::ProjectPolicy>& Study::project_policy() const {
  return state_->project_policy;
}
const policy::Proposal& Study::proposal() const {
  return *state_->proposal;
}
const std::vector<std::size_t>& Study::ran() const {
  return state_->ran;
}
std::size_t Study::train_size() const {
  return state_->train_size;
}
std::size_t Study::case_of(std::size_t call) const {
  return state_->case_of_call[call];
}
std::size_t Study::case_count() const {
  return state_->cases.size();
}
const Inference& Study::inference_of(std::size_t call) const {
  return state_->cases[case_of(call)].inference;
}
const Site& Study::site_of(std::size_t call) const {
  return state_->cases[case_of(call)].place->site;
}
const FileRules& Study::guards_at(const Site& site) const {
  return state_->places.at(site.workspace).guards;
}
Strings Study::unanswered_registries() const {
  return state_->engine->unanswered_registries();
}

const targets::Target& Study::target_of(std::size_t call) const {
  return *state_->target_of_agent.at(static_cast<std::size_t>(state_->history.calls[call].agent));
}

}  // namespace sandcast::analysis
