#include "analysis/forecast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "analysis/judged_config.hpp"
#include "base/parallel.hpp"
#include "base/path.hpp"
#include "replay/approvals.hpp"

namespace sandcast::analysis {
namespace {

// What is kept of a judgement.
struct Fate {
  Verdict verdict = Verdict::works;
  Cause cause = Cause::ungranted;
  Recovery recovery = Recovery::none;
  bool asks = false;
  std::string subject;
  bool by_socket = false;
  Judgement judgement;  // only if it is stopped
};

void count(Tally& tally, const Fate& fate) {
  ++tally.verdicts.at(static_cast<std::size_t>(fate.verdict));
  if (fate.verdict != Verdict::breaks) return;
  ++tally.causes.at(static_cast<std::size_t>(fate.cause));
  ++tally.recoveries.at(static_cast<std::size_t>(fate.recovery));
}

class Grouping {
 public:
  explicit Grouping(const ProjectAnalysis& analysed) : calls_(analysed.history().calls) {}

  void add(const std::string& subject, Cause cause, std::size_t call, bool by_socket = false,
           const Judgement& judgement = {}) {
    Group& group = groups_.try_emplace({subject, cause}, Group{subject, cause, 0, call, by_socket}).first->second;
    group.by_socket = group.by_socket && by_socket;
    if (group.count++ > 0 && calls_[call].command.size() >= calls_[group.example].command.size()) return;
    group.example = call;
    group.judgement = judgement;
  }

  Groups largest_first() const {
    Groups groups;
    for (const auto& entry : groups_) groups.push_back(entry.second);
    std::stable_sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) { return a.count > b.count; });
    return groups;
  }

 private:
  const std::vector<Call>& calls_;
  std::map<std::pair<std::string, Cause>, Group> groups_;
};

std::string credential_tool(const Inference& inference) {
  if (inference.credentials.empty()) return "";
  const std::string& prefix = inference.credentials.front().prefix;
  return prefix.starts_with("git ") ? prefix : prefix.substr(0, prefix.find(' '));
}

std::string subject_of(const Judgement& judgement, const Inference& inference, const Site& site) {
  const bool is_tool = judgement.verdict == Verdict::outside ||
                       (judgement.verdict == Verdict::breaks && judgement.cause == Cause::credentials);
  if (is_tool && !inference.credentials.empty()) return credential_tool(inference);
  if (judgement.verdict == Verdict::outside) return inference.form.parts.at(0).words.at(0);
  if (judgement.verdict != Verdict::breaks && judgement.verdict != Verdict::blocked) return "";
  const Need& need = judgement.denied.front().need;
  if (need.kind == NeedKind::connect || need.kind == NeedKind::listen)
    return fmt::format("{} localhost:{}", name_of(need.kind), need.target);
  std::string target = path::is_absolute(need.target) ? site.portable(need.target) : need.target;
  if (judgement.cause == Cause::ungranted && need.kind == NeedKind::write && path::is_within(target, "/tmp"))
    target = "/tmp";
  return fmt::format(
      "{} {}", need.reach == Reach::path || need.kind != NeedKind::read ? name_of(need.kind) : "read all of", target);
}

bool lacks_only_a_socket(const Judgement& judgement) {
  return std::all_of(judgement.denied.begin(), judgement.denied.end(), [](const DeniedNeed& denied) {
    return denied.cause != Cause::credentials || !denied.need.hard || denied.need.kind == NeedKind::socket;
  });
}

Outlook outlook_under(const ProjectAnalysis& analysed, const JudgedConfig& config,
                      const std::vector<std::size_t>& holdout) {
  std::vector<Fate> fates(holdout.size());
  judge_calls(analysed, holdout, config, [&](std::size_t i, const Judgement& judgement, const Enforced& enforced) {
    const Inference& inference = analysed.inference_of(holdout[i]);
    fates[i] = {judgement.verdict,
                judgement.cause,
                judgement.recovery,
                replay::asks_under(analysed.history().calls[holdout[i]], inference.form, judgement, enforced.escapes),
                subject_of(judgement, inference, analysed.site_of(holdout[i])),
                lacks_only_a_socket(judgement),
                is_stopped(judgement.verdict) ? judgement : Judgement()};
  });
  Outlook result;
  std::map<Verdict, Grouping> groupings;
  const auto grouping = [&](Verdict verdict) -> Grouping& {
    return groupings.try_emplace(verdict, analysed).first->second;
  };
  for (std::size_t i = 0; i < fates.size(); ++i) {
    count(result.tally, fates[i]);
    result.verdicts.push_back(fates[i].verdict);
    result.approvals += fates[i].asks ? 1 : 0;
    result.stops.push_back({is_stopped(fates[i].verdict) ? fates[i].subject : "", fates[i].cause, 1, holdout[i], false,
                            fates[i].judgement});
    if (fates[i].subject.empty()) continue;
    grouping(fates[i].verdict)
        .add(fates[i].subject, fates[i].cause, holdout[i], fates[i].by_socket, fates[i].judgement);
  }
  result.breaks = grouping(Verdict::breaks).largest_first();
  result.blocked = grouping(Verdict::blocked).largest_first();
  result.outside = grouping(Verdict::outside).largest_first();
  return result;
}

void judge_today(const ProjectAnalysis& analysed, Forecast& result) {
  const auto& calls = analysed.history().calls;
  std::vector<std::size_t> every(calls.size());
  std::iota(every.begin(), every.end(), 0);
  const std::size_t first_holdout =
      analysed.train_size() < analysed.ran().size() ? analysed.ran()[analysed.train_size()] : calls.size();
  std::vector<Fate> fates(calls.size());
  judge_calls(analysed, every, {}, [&](std::size_t i, const Judgement& judgement, const Enforced& enforced) {
    fates[i] = {judgement.verdict, judgement.cause, judgement.recovery,
                i >= first_holdout && replay::asked_before(calls[i], analysed.inference_of(i).form, enforced.escapes)};
  });
  for (std::size_t i = 0; i < calls.size(); ++i) {
    result.today.push_back(fates[i].verdict);
    if (!calls[i].ran) continue;
    count(result.today_all, fates[i]);
    if (i < first_holdout) continue;
    count(result.today_holdout, fates[i]);
    result.approvals_before += fates[i].asks ? 1 : 0;
    result.holdout_with_prompts_off += calls[i].prompts_off ? 1 : 0;
    result.approvals_estimated = result.approvals_estimated || calls[i].approval == Approval::unrecorded;
  }
}

void find_newly_broken(const ProjectAnalysis& analysed, const std::vector<Verdict>& today, Outlook& outlook) {
  Grouping groups(analysed);
  for (const auto& stop : outlook.stops) {
    if (!stop.subject.empty() && !is_stopped(today[stop.example])) groups.add(stop.subject, stop.cause, stop.example);
  }
  outlook.newly_broken = groups.largest_first();
}

void find_unknowns(const ProjectAnalysis& analysed, Forecast& result) {
  Grouping programs(analysed);
  for (const auto call : analysed.ran()) {
    const Inference& inference = analysed.inference_of(call);
    result.ran_project_code += inference.runs_project_code ? 1 : 0;
    for (const auto& unknown : inference.unknowns) {
      if (unknown.kind == Unknown::Kind::program) programs.add(unknown.what, Cause::ungranted, call);
    }
  }
  result.unknown_programs = programs.largest_first();
}

}  // namespace

std::vector<Gap> gaps_of(const ProjectAnalysis& analysed) {
  std::vector<Gap> gaps;
  for (const auto* target : analysed.targets()) {
    const JudgedConfig config{&analysed.proposal().portable, analysed.options().rendering};
    for (auto& gap : enforced_under(config, analysed, *target, analysed.site()).gaps) {
      if (!text::contains(gap.text, target->title())) gap.text = fmt::format("{}: {}", target->title(), gap.text);
      if (std::find(gaps.begin(), gaps.end(), gap) == gaps.end()) gaps.push_back(std::move(gap));
    }
  }
  for (const auto& tool : analysed.unanswered_registries()) {
    gaps.push_back(
        {"unknown-registry", fmt::format("Nothing names the {0} registry; give --registry {0}=HOST.", tool)});
  }
  return gaps;
}

std::size_t Tally::total() const {
  return std::accumulate(verdicts.begin(), verdicts.end(), std::size_t{0});
}

Outlook outlook(const ProjectAnalysis& analysed, std::size_t learned, const targets::Options& rendering,
                bool with_recommended) {
  const auto proposal =
      analysed.proposal_from(std::min(learned, analysed.train_size()), with_recommended, rendering.companion);
  return outlook_under(analysed, {&proposal.portable, rendering}, analysed.holdout());
}

Outlook hindsight(const ProjectAnalysis& analysed, const JudgedConfig& config) {
  return outlook_under(analysed, config, analysed.ran());
}

Forecast forecast(const ProjectAnalysis& analysed) {
  Forecast result;
  const targets::Options& rendering = analysed.options().rendering;
  const bool accepts_them = text::is_one_of("recommended", analysed.options().accept);
  // Each has a stretch that only one thread can do.
  in_parallel(analysed.options().threads,
              {[&] { judge_today(analysed, result); },
               [&] { result.proposed = outlook(analysed, analysed.train_size(), rendering); },
               [&] {
                 result.recommended =
                     accepts_them ? Outlook() : outlook(analysed, analysed.train_size(), rendering, true);
               },
               [&] {
                 targets::Options with_it = rendering;
                 if (!std::exchange(with_it.companion, true) && analysed.could_use_companion())
                   result.companion = outlook(analysed, analysed.train_size(), with_it, true);
               },
               [&] { find_unknowns(analysed, result); }, [&] { result.gaps = gaps_of(analysed); }});
  if (accepts_them) result.recommended = result.proposed;
  for (Outlook* each : {&result.proposed, &result.recommended}) find_newly_broken(analysed, result.today, *each);
  if (result.companion) find_newly_broken(analysed, result.today, *result.companion);

  return result;
}

Interval interval_of(std::size_t part, std::size_t whole) {
  if (whole == 0) return {};
  constexpr double z = 1.959964;
  const auto n = static_cast<double>(whole);
  const double share = static_cast<double>(part) / n;
  const double centre = share + z * z / (2 * n);
  const double spread = z * std::sqrt(share * (1 - share) / n + z * z / (4 * n * n));
  const double scale = 1 + z * z / n;
  return {std::max(0.0, (centre - spread) / scale), std::min(1.0, (centre + spread) / scale)};
}

}  // namespace sandcast::analysis
