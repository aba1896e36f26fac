#include "analysis/implied_needs.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/path.hpp"

namespace sandcast::analysis {
namespace {

bool has_need(const Inference& inference, NeedKind kind, const std::string& target) {
  return std::any_of(inference.needs.begin(), inference.needs.end(),
                     [&](const Need& need) { return need.kind == kind && need.target == target; });
}

Strings guarded_below(const Need& need, const FileRules& guards, const Site& site, const Disk& disk) {
  Strings found;
  const auto add_existing = [&](const Entries& entries) {
    for (const auto& entry : entries) {
      if (entry.value != need.target && path::is_within(entry.value, need.target) && disk.exists(entry.value)) {
        found.push_back(entry.value);
      }
    }
  };
  if (need.kind == NeedKind::write) {
    // A formatter pointed at the whole project changes only the files that it understands.
    if (need.target != site.project()) add_existing(guards.read_only);
    return found;
  }
  add_existing(guards.hidden);
  for (const auto& name : disk.list(need.target)) {
    const std::string inner = path::join(need.target, name);
    if (name.starts_with('.') && !guards.read(inner).allowed) text::add_once(found, inner);
  }
  return found;
}

// A shell wildcard matches a leading dot only when it spells the dot out.
Strings guarded_matches(const Need& need, const FileRules& guards) {
  Strings found;
  for (const auto& entry : guards.hidden) {
    if (path::basename(entry.value).starts_with('.') == path::basename(need.target).starts_with('.') &&
        !glob::has_wildcard(entry.value) && glob::matches_path(need.target, entry.value)) {
      found.push_back(entry.value);
    }
  }
  return found;
}

}  // namespace

void add_guarded_reach(Inference& inference, const FileRules& guards, const Site& site, const Disk& disk) {
  for (std::size_t i = 0, inferred = inference.needs.size(); i < inferred; ++i) {
    const Need& need = inference.needs[i];
    const bool is_tree = need.reach == Reach::tree && (need.kind == NeedKind::read || need.kind == NeedKind::write);
    const bool is_wildcard = need.kind == NeedKind::read && need.named && need.target.ends_with('*');
    if ((!is_tree && !is_wildcard) || !guards.read(need.target).allowed) continue;
    const Strings places = is_wildcard ? guarded_matches(need, guards) : guarded_below(need, guards, site, disk);
    for (const auto& place : places) {
      Need implied = inference.needs[i];
      if (has_need(inference, implied.kind, place)) continue;
      implied.because = "it goes through all of " + implied.target;
      implied.target = place;
      implied.named = is_wildcard;
      implied.service = Service::none;
      inference.needs.push_back(std::move(implied));
    }
  }
}

void add_denials(Inference& inference, const Call& call, const std::string& project) {
  for (const auto& denial : call.denials) {
    bool is_inferred = false;
    for (Need& need : inference.needs) {
      if (need.kind != denial.kind ||
          (!path_covers(need.target, denial.target) && !path::is_within(need.target, denial.target)))
        continue;
      // A need on a whole folder does not tell that one file in it is guarded.
      is_inferred =
          is_inferred || !path::is_within(need.target, project) || path::is_within(need.target, denial.target);
      if (need.hard || !call.failed) continue;
      need.hard = true;
      need.maybe = need.if_regular = false;
    }
    if (is_inferred) continue;
    inference.needs.push_back({.kind = denial.kind,
                               .target = denial.target,
                               .port = denial.port,
                               .source = Source::output,
                               .because = "a sandbox denied it, says the output of this command"});
  }
}

}  // namespace sandcast::analysis
