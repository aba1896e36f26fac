#include "report/wording.hpp"

#include <fmt/format.h>

#include <set>

#include "base/path.hpp"
#include "model/host.hpp"
#include "report/denials.hpp"

namespace sandcast::report {
namespace {

// Below these the interval spans tens of points, or the holdout is one sitting's work.
constexpr std::size_t calls_to_trust = 200;
constexpr std::size_t sessions_to_trust = 3;

std::string skipped_summary(const history::History& history) {
  Strings parts;
  if (history.skipped_lines > 0) parts.push_back(text::counted(history.skipped_lines, "unreadable line"));
  if (history.skipped_files > 0) parts.push_back(text::counted(history.skipped_files, "unreadable file"));
  std::string summary = parts.empty() ? "" : "Skipped " + text::join(parts, " and ") + ". ";
  if (history.problems.empty()) return summary;
  const history::Problem& first = history.problems.front();
  summary += Place(one_line(path::basename(first.file), 80), first.line).with(one_line(first.text, 200));
  if (history.problems.size() > 1) summary += fmt::format(" ({} more under --json)", history.problems.size() - 1);
  return summary;
}

std::string limits_summary(const analysis::ProjectAnalysis& analysed) {
  std::size_t count = 0;
  std::string first;
  for (const auto call : analysed.ran()) {
    for (const auto& unknown : analysed.inference_of(call).unknowns) {
      if (unknown.kind != Unknown::Kind::limit) continue;
      if (count++ == 0)
        first = fmt::format("{} ({})", one_line(analysed.history().calls[call].id, 60), one_line(unknown.what, 100));
      break;
    }
  }
  return count == 0 ? ""
                    : fmt::format("Counted as unknown for passing a limit: {}, first {}.", text::counted(count, "call"),
                                  first);
}

}  // namespace

std::string percent(double share) {
  const double value = 100 * share;
  return value > 0 && value < 9.95 ? fmt::format("{:.1f}%", value) : fmt::format("{:.0f}%", value);
}

std::string percent(std::size_t part, std::size_t whole) {
  return percent(whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole));
}

std::string listed(const Strings& items, std::size_t width) {
  std::string line;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string rest = i + 1 < items.size() ? fmt::format(" and {} more", items.size() - i - 1) : "";
    const std::string longer = (i == 0 ? "" : line + ", ") + one_line(items[i], width - rest.size());
    if (i > 0 && width_of(longer) + rest.size() > width) return fmt::format("{} and {} more", line, items.size() - i);
    line = longer;
  }
  return line;
}

std::string enforcers_of(const analysis::ProjectAnalysis& analysed) {
  Strings titles;
  for (const auto* target : analysed.targets()) titles.emplace_back(target->title());
  return text::join(titles, " and ");
}

std::string_view platform_title(Platform platform) {
  return platform == Platform::macos ? "macOS" : "Linux";
}

std::string break_title(const analysis::Group& group) {
  const std::string subject = one_line(group.subject, 200);
  switch (group.cause) {
    case Cause::credentials: return subject + (group.by_socket ? " needs its server's socket" : " needs credentials");
    case Cause::guard: return "guarded: " + subject;
    case Cause::inexpressible: return "cannot be allowed: " + subject;
    default: break;
  }
  // The verb first, since a narrow column cuts the end.
  if (const std::size_t colon = subject.rfind(':'); subject.starts_with("forge ") && colon != npos)
    return fmt::format("not granted: {} on {}", subject.substr(colon + 1), subject.substr(6, colon - 6));
  return "not granted: " + subject;
}

std::string expected_commands(const analysis::ProjectAnalysis& analysed) {
  Strings commands;
  for (const auto& seed : analysed.seeds()) {
    const std::string& command = seed.first.command;
    if (!command.starts_with("git ") && !command.starts_with("gh ")) text::add_once(commands, "`" + command + "`");
  }
  return commands.empty() ? "The project has no manifest that sandcast knows."
                          : "The project's files call for " + text::some_of(commands, 4) + ".";
}

std::string fix_line(const analysis::Fix& fix, const analysis::ProjectAnalysis& analysed) {
  const std::string id = fix.rule.portable_id();
  if (!fix.never.empty()) return fmt::format("{} is never granted: {}.", id, fix.never);
  const bool is_applied = analysed.project_policy() && analysed.project_policy()->trusted;
  if (fix.is_review_item && !is_applied) return "sandcast apply --accept " + text::shell_quote(id);
  return (is_applied ? "sandcast allow " : "sandcast apply && sandcast allow ") + text::shell_quote(id);
}

Strings fix_lines(const Judgement& judgement, const Inference& inference, const analysis::ProjectAnalysis& analysed) {
  if (!analysed.decisions().companion && judgement.waits_for_companion()) return {"sandcast apply --companion"};
  Strings lines;
  for (const auto& fix : analysis::fixes_for(judgement, inference, analysed)) {
    if (!fix.is_proposed) lines.push_back(fix_line(fix, analysed));
  }
  if (const std::string advice = advice_for(judgement); lines.empty() && !advice.empty()) lines.push_back(advice);
  return lines;
}

std::string example_of(const Call& call, const Site& site, std::size_t width) {
  std::string command = call.command;
  const auto after_folder = command.starts_with("cd ") ? command.find(' ', 3) : npos;
  if (after_folder != npos && command.substr(after_folder).starts_with(" && ")) {
    command.replace(3, after_folder - 3, "…");
  }
  return one_line(text::replace_all(command, site.home + "/", "~/"), width);
}

Strings warnings_of(const analysis::ProjectAnalysis& analysed) {
  const history::History& history = analysed.history();
  Strings warnings;
  std::set<std::string_view> sessions;
  for (const auto call : analysed.ran()) sessions.insert(history.calls[call].session);
  if (analysed.ran().size() < calls_to_trust || sessions.size() < sessions_to_trust) {
    warnings.push_back(
        fmt::format("This history is too short to mean much ({} in {}). Expect needs that it has not shown.",
                    text::counted(analysed.ran().size(), "call"), text::counted(sessions.size(), "session")));
  }
  if (const std::string skipped = skipped_summary(history); !skipped.empty()) warnings.push_back(skipped);
  if (const std::string refused = limits_summary(analysed); !refused.empty()) warnings.push_back(refused);
  if (history.powershell_calls > 0) {
    warnings.push_back(text::counted(history.powershell_calls, "PowerShell call") + " not analysed.");
  }
  if (history.recorded_on_windows) {
    warnings.push_back(fmt::format("Recorded on Windows, which sandcast does not model; judged as {}.",
                                   platform_title(analysed.site().platform)));
  }
  if (const auto& stored = analysed.project_policy()) {
    warnings.emplace_back(
        stored->trusted
            ? "sandcast.toml may have been learned from these very calls, which flatters the forecast."
            : "You have not accepted this sandcast.toml, so it adds no grant. `sandcast apply` shows them.");
  }
  for (const auto& tool : analysed.unanswered_registries()) {
    warnings.push_back(
        fmt::format("Nothing names the {0} registry, so no host is granted for it. Give --registry {0}=HOST.", tool));
  }
  return warnings;
}

std::string target_of(const Need& need, const Site& site) {
  if (need.kind == NeedKind::host) return to_string({need.target, need.port == 80 || need.port == 443 ? 0 : need.port});
  if (need.kind == NeedKind::listen || need.kind == NeedKind::connect)
    return need.target == "0" ? "any port" : "port " + need.target;
  if (need.kind == NeedKind::forge) return need.target;
  const auto stand_in = temp_stand_in(site.platform);
  if (path::is_within(need.target, stand_in)) return "$TMPDIR" + need.target.substr(stand_in.size());
  return site.portable(need.target);
}

std::string painted(Verdict verdict, const Style& style) {
  switch (verdict) {
    case Verdict::breaks: return style.red(name_of(verdict));
    case Verdict::works: return style.green(name_of(verdict));
    case Verdict::blocked:
    case Verdict::outside: return style.cyan(name_of(verdict));
    default: return style.yellow(name_of(verdict));
  }
}

std::string fate_of(const analysis::Cost& cost) {
  const std::string stranded = fmt::format(" ({} even with your approval)", text::with_commas(cost.unrecoverable));
  return fmt::format("{} would break{} and {} would run outside", text::with_commas(cost.breaks),
                     cost.breaks > 0 ? stranded : "", text::with_commas(cost.outside));
}

Strings portable_ids(const Policy& policy) {
  Strings ids;
  for (const auto& rule : policy.rules()) ids.push_back(one_line(rule.portable_id(), npos));
  return ids;
}

std::string as_paragraph(std::string_view words, const Style& style) {
  return wrapped(words, style.width, 0) + "\n";
}

std::string as_bullet(std::string_view words, const Style& style) {
  return "  - " + wrapped(words, style.width, 4) + "\n";
}

}  // namespace sandcast::report
