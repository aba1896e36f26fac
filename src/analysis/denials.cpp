#include "analysis/denials.hpp"

#include <algorithm>

#include "analysis/implied_needs.hpp"
#include "base/path.hpp"
#include "history/results.hpp"
#include "replay/judge.hpp"

namespace sandcast::analysis {
namespace {

bool has_path(NeedKind kind) {
  return kind == NeedKind::read || kind == NeedKind::write || kind == NeedKind::socket;
}

// An error seldom tells a read from a write.
bool is_reported_as(const Need& need, const Denial& denial) {
  if (!has_path(need.kind) || !has_path(denial.kind)) return need.kind == denial.kind && need.target == denial.target;
  return path_covers(need.target, denial.target) || path::is_within(need.target, denial.target);
}

// Whether every part of the command was started.
bool ran_whole(const Call& call, const Form& form) {
  std::string_view text = call.command;
  if (text.starts_with("cd ") && text::contains(text, "&&")) text.remove_prefix(text.find("&&") + 2);
  const auto condition = text.find("&&");
  return !form.compound && !form.doubtful && !text::contains(text, "||") &&
         (condition == npos || (!call.failed && text::trim(text).find_first_of(";\n", condition) == npos));
}

// Not a host, since a person may have let that through while the call ran.
bool is_surely_tried(const Need& need) {
  if (!need.hard || need.reach != Reach::path) return false;
  if (need.kind == NeedKind::connect) return !need.own_server;
  return (need.named || need.source == Source::project_file) &&
         (need.kind == NeedKind::read
              ? real_disk().is_file(need.target) || real_disk().kind(need.target) == FileKind::other
              : need.kind == NeedKind::write && !real_disk().is_directory(need.target));
}

}  // namespace

void read_denials(Call& call, std::string_view output) {
  history::Log log;
  // Not every client tells a hook how the call ended, and a pipe hides that anyway.
  history::learn_from_output(log, call, output, history::Sandboxed::yes);
}

bool may_be_denied_unseen(const Inference& inference, const Site& site) {
  const auto is_at_risk = [&](const Need& need) {
    if (need.service != Service::none || need.reach == Reach::listed) return true;
    const bool is_plain = has_path(need.kind) && path::is_within(need.target, site.workspace) &&
                          !text::contains(need.target.substr(site.workspace.size()), "/.");
    return !is_plain && is_surely_tried(need);
  };
  return !inference.forge.empty() || std::any_of(inference.needs.begin(), inference.needs.end(), is_at_risk);
}

Denials denials_of(const Call& call, Inference inference, std::shared_ptr<const RunPolicy> policy, bool is_confined,
                   std::string_view output) {
  Denials found{std::move(policy)};
  const RunPolicy& under = *found.policy;
  add_guarded_reach(inference, under.guards.files(), under.site, real_disk());
  found.forecast = replay::judge(inference, under.enforced, under.guards);
  if (found.forecast.verdict == Verdict::outside) return found;

  std::vector<Denial> unexplained = call.denials;
  for (const auto& denied : found.forecast.denied) {
    const Need& need = denied.need;
    const auto is_its = [&](const Denial& denial) { return is_reported_as(need, denial); };
    const bool is_reported = std::any_of(call.denials.begin(), call.denials.end(), is_its);
    std::erase_if(unexplained, is_its);
    // A script may not have come that far, unless the output names the file.
    const bool has_come_up = need.source == Source::command_text
                                 ? ran_whole(call, inference.form)
                                 : has_path(need.kind) && text::contains(output, path::basename(need.target));
    // What a tool does without is no news to the agent.
    if ((is_reported && (need.hard || need.maybe || call.failed)) ||
        (is_confined && is_surely_tried(need) && has_come_up))
      found.obstacles.push_back(obstacle_for(denied, under));
  }
  for (const auto& denial : unexplained) {
    const auto is_brokered = [&](const Need& need) { return need.brokered && is_reported_as(need, denial); };
    if (under.enforced.companion.is_on && std::any_of(inference.needs.begin(), inference.needs.end(), is_brokered))
      continue;
    const bool is_hidden = has_path(denial.kind) && !under.enforced.read(denial.target).allowed;
    const Need need{.kind = is_hidden ? NeedKind::read : denial.kind,
                    .target = denial.target,
                    .port = denial.port,
                    .source = Source::output,
                    .named = true};
    if (const auto denied = replay::judge_need(need, under.enforced, under.guards))
      found.obstacles.push_back(obstacle_for(*denied, under));
  }
  return found;
}

Denials hosts_to_be_denied(const Inference& inference, const Site& site, const targets::Target& target) {
  Denials found{.policy = std::make_shared<const RunPolicy>(policy_under(target, site)), .is_beforehand = true};
  for (const auto& denied : replay::judge(inference, found.policy->enforced, found.policy->guards).denied) {
    if (denied.need.kind == NeedKind::host && denied.need.hard && !denied.need.direct)
      found.obstacles.push_back(obstacle_for(denied, *found.policy));
  }
  return found;
}

}  // namespace sandcast::analysis
