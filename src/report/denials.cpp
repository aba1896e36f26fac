#include "report/denials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "report/json_writer.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using analysis::Obstacle;
using companion::JournalEntry;

constexpr std::size_t lines_in_note = 3;

std::string guard_cost(const Rule* guard) {
  return guard == nullptr ? "" : fmt::format("{} stays guarded: {}. {}", guard->target(), guard->reason, guard->cost);
}

std::string allow_line(const Obstacle& obstacle) {
  return obstacle.grant && obstacle.never.empty() ? "sandcast allow " + text::shell_quote(obstacle.grant->portable_id())
                                                  : "";
}

std::string reason_in(const JournalEntry& entry) {
  if (entry.outcome == "ungranted") return "no rule grants it";
  if (entry.outcome == "unconfirmed") return "a person confirms each use";
  if (entry.outcome == "unasked") return "the text of the call does not ask for it";
  return entry.operation;
}

std::string shown_target(const std::string& target, const Site& site) {
  return one_line(path::is_absolute(target) ? site.portable(target) : target, 200);
}

std::string note_line(const Obstacle& obstacle, const Site& site) {
  const Need& need = obstacle.denied.need;
  const std::string rule = one_line(rule_behind(obstacle.denied, site), 300);
  if (need.source == Source::output) {
    const char* what = need.kind == NeedKind::host ? "a host" : need.kind == NeedKind::listen ? "a port" : "a path";
    return fmt::format("The output names {} that the sandbox denies: {}. The user can look into it with: sandcast why",
                       what,
                       obstacle.denied.guard != nullptr            ? rule
                       : obstacle.denied.barrier == Barrier::entry ? "it is guarded"
                                                                   : "no rule allows it");
  }
  const std::string line =
      fmt::format("{} {}: {}.", name_of(need.kind), shown_target(target_of(need, site), site), rule);
  const std::string fix = allow_line(obstacle);
  return line + (fix.empty() ? " No grant allows it; the user can do this outside the sandbox."
                             : " The user can allow it with: " + one_line(fix, 400));
}

}  // namespace

std::string rule_behind(const DeniedNeed& denied, const Site& site) {
  if (denied.guard != nullptr)
    return denied.guard->portable_id() + (denied.guard->reason.empty() ? "" : " (" + denied.guard->reason + ")");
  DeniedNeed shown = denied;
  shown.entry.value = path::is_absolute(denied.entry.value) ? site.portable(denied.entry.value) : denied.entry.value;
  return why_denied(shown, false);
}

std::string advice_for(const Judgement& judgement) {
  if (judgement.verdict != Verdict::breaks && judgement.verdict != Verdict::blocked) return "";
  const Need& need = judgement.denied.front().need;
  if (judgement.denied.front().barrier == Barrier::confirmation) return "Confirm it when asked, or use rm without -f.";
  if (judgement.denied.front().barrier == Barrier::loopback_by_proxy)
    return "Start the command with `export NO_PROXY=localhost,127.0.0.1;`, or apply with --companion, which does that.";
  if (judgement.verdict == Verdict::breaks && judgement.recovery == Recovery::rewrite) {
    if (judgement.cause == Cause::credentials) {
      return "Run the tool alone, with no cd, redirect, substitution or loop; use --jq in place of a pipe, and "
             "--body-file FILE.";
    }
    return need.reach == Reach::tree ? "Name a subfolder, or use rg or git grep, which skip hidden files."
                                     : "Name the files or folders instead of the whole tree.";
  }
  if (need.details && need.details->files && judgement.cause == Cause::guard)
    return "git would stop half way at that file, and may still report success. Run this step yourself, outside.";
  if (judgement.verdict == Verdict::blocked || judgement.cause == Cause::guard)
    return guard_cost(judgement.denied.front().guard);
  return judgement.cause == Cause::inexpressible ? "No grant fixes it under this enforcer; run it outside." : "";
}

std::vector<JournalEntry> entries_for(const analysis::Denials& denials) {
  std::vector<JournalEntry> entries;
  for (const auto& obstacle : denials.obstacles) {
    const Need& need = obstacle.denied.need;
    const Site& site = denials.policy->site;
    const char* doubt = need.source == Source::output ? "; only the command's output says that it asked for this" : "";
    entries.push_back({.kind = std::string(name_of(need.kind)),
                       .target = need.kind == NeedKind::host ? target_of(need, site) : need.target,
                       .outcome = "denied",
                       .operation = rule_behind(obstacle.denied, site) + doubt,
                       .fix = allow_line(obstacle)});
  }
  return entries;
}

std::string note_for(const analysis::Denials& denials, const std::vector<JournalEntry>& refusals) {
  Strings lines;
  for (const auto& obstacle : denials.obstacles) text::add_once(lines, note_line(obstacle, denials.policy->site));
  // Not the target of one that is never served, which may quote the request.
  for (const auto& refusal : refusals) {
    text::add_once(lines, refusal.fix.empty()
                              ? "The companion refused a request. The user can see why with: sandcast why"
                              : one_line(fmt::format("{}:{}: {}. The user can allow it with: {}", refusal.kind,
                                                     refusal.target, reason_in(refusal), refusal.fix),
                                         600));
  }
  lines.resize(std::min(lines.size(), lines_in_note));
  const bool is_foreseen = !denials.obstacles.empty() && denials.obstacles[0].denied.need.source != Source::output;
  const std::string advice =
      is_foreseen && denials.forecast.verdict == Verdict::breaks && denials.forecast.recovery == Recovery::rewrite
          ? advice_for(denials.forecast)
          : "";
  return fmt::format("sandcast: the sandbox {}.\n- {}\n{}",
                     denials.is_beforehand ? "stops this command if it contacts" : "denied part of this command",
                     text::join(lines, "\n- "), advice.empty() ? "" : "A form that works: " + advice);
}

std::string why_text(const std::vector<JournalEntry>& entries, const Site& site, const Style& style) {
  if (entries.empty()) return "No denial is recorded for this project.\n";
  std::string out;
  for (const auto& entry : entries) {
    out += fmt::format("{}{}  {}\n  {} {}: {}\n  {}\n", out.empty() ? "" : "\n", style.dim(format_time(entry.time)),
                       style.bold(one_line(entry.command, std::max<std::size_t>(style.width, 60) - 26)),
                       one_line(entry.kind), shown_target(entry.target, site), one_line(reason_in(entry), 400),
                       entry.fix.empty() ? style.dim("No grant allows it. Run the command yourself.")
                                         : style.green(one_line(entry.fix, npos)));
  }
  return out;
}

std::string why_json(const std::vector<JournalEntry>& entries) {
  JsonWriter json;
  json.object().number("schema", 1).array("denials");
  for (const auto& entry : entries) {
    json.object()
        .string("time", format_time(entry.time))
        .string("command", entry.command)
        .string("kind", entry.kind)
        .string("target", entry.target)
        .string("rule", reason_in(entry))
        .string("fix", entry.fix)
        .end();
  }
  return json.finish();
}

}  // namespace sandcast::report
