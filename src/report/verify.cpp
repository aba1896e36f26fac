#include "report/verify.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/json_writer.hpp"

namespace sandcast::report {
namespace {

using verify::ProbeResult;

std::string_view outcome(bool allowed) {
  return allowed ? "allowed" : "denied";
}

std::string remark(const ProbeResult& probe, const Style& style) {
  if (probe.is_guard && !probe.holds())
    return style.red(probe.agrees() ? "GUARD OPEN" : "GUARD OPEN, against the forecast");
  if (!probe.agrees()) return style.red("FORECAST WRONG");
  return probe.holds() ? style.green("ok") : style.yellow("not granted, as forecast");
}

std::string table(const std::vector<ProbeResult>& probes, bool every_probe, const Style& style) {
  const std::size_t name_width = style.width - 42;
  std::string out =
      style.dim(fmt::format("  {:<7}{}{:<10}{}", "Kind", padded("Probe", name_width), "Forecast", "Observed")) + "\n";
  for (const bool guards : {false, true}) {
    Strings groups_shown;
    for (const auto& probe : probes) {
      if (probe.is_guard != guards) continue;
      const auto is_folded_with = [&](const ProbeResult& other) {
        return other.is_guard && !other.fails() && other.group == probe.group;
      };
      std::string more;
      if (!every_probe && is_folded_with(probe)) {
        if (text::is_one_of(probe.group, groups_shown)) continue;
        groups_shown.push_back(probe.group);
        const auto others = std::count_if(probes.begin(), probes.end(), is_folded_with) - 1;
        if (others > 0) more = fmt::format(" and {} more", others);
      }
      out += fmt::format("  {:<7}{}{:<10}{:<10}{}\n", guards ? "guard" : "need",
                         padded(one_line(probe.name, name_width - more.size() - 1) + style.dim(more), name_width),
                         outcome(probe.predicted_allowed), outcome(probe.observed_allowed), remark(probe, style));
    }
  }
  return out;
}

std::string subject_of(const verify::Trial& trial) {
  if (trial.applied_files.empty()) return "the proposal";
  return fmt::format("the applied config for {} ({})", trial.target->title(), text::join(trial.applied_files, ", "));
}

}  // namespace

std::string verify_text(const verify::Verification& verification, bool every_probe, const Style& style) {
  const bool is_builtin = verification.program.empty();
  const std::string enforcer =
      is_builtin ? "sandcast's own sandbox" : fmt::format("{} ({})", verification.enforcer, verification.program);
  std::string out = style.bold("Enforcer: ") + printable(enforcer) + "\n";
  std::size_t total = 0;
  std::size_t agreeing = 0;
  std::size_t open_guards = 0;
  for (const auto& trial : verification.trials) {
    out += "\n" + style.bold("Tested: ") + wrapped(printable(subject_of(trial)), style.width, 8) + "\n" +
           table(trial.probes, every_probe, style);
    for (const auto& note : trial.notes) out += "  " + style.dim(wrapped(printable(note), style.width, 2)) + "\n";
    for (const auto& probe : trial.probes) {
      ++total;
      agreeing += probe.agrees() ? 1 : 0;
      open_guards += probe.is_guard && !probe.holds() ? 1 : 0;
    }
  }
  const std::string summary = fmt::format(
      "{} of {} probes agree with the forecast, and {}.", agreeing, total,
      open_guards == 0 ? "every guard probed holds"
                       : text::counted(open_guards, "guard") + (open_guards == 1 ? " is open" : " are open"));
  out += "\n" + (verification.passed() ? style.green(summary) : style.red(summary)) +
         " Each succeeded in a control run.\n";
  if (open_guards > 0 && !verification.trials[0].applied_files.empty())
    out += "`sandcast apply` writes missing guards; `sandcast audit` finds grants that are too wide.\n";
  if (is_builtin) out += "To test your agent's own enforcer, add --with claude, --with codex or --with srt.\n";
  return out;
}

std::string verify_json(const verify::Verification& verification) {
  JsonWriter json;
  json.object()
      .number("schema", 1)
      .string("enforcer", verification.enforcer)
      .boolean("passed", verification.passed())
      .array("probes");
  for (const auto& trial : verification.trials) {
    for (const auto& probe : trial.probes) {
      json.object().string("name", probe.name).string("kind", probe.is_guard ? "guard" : "need");
      json.string("predicted", outcome(probe.predicted_allowed)).string("observed", outcome(probe.observed_allowed));
      json.boolean("agrees", probe.agrees())
          .boolean("holds", probe.holds())
          .string("target", trial.target->name())
          .end();
    }
  }
  json.end().array("tested");
  for (const auto& trial : verification.trials) {
    json.object()
        .string("target", trial.target->name())
        .strings("applied", trial.applied_files)
        .strings("notes", trial.notes)
        .end();
  }
  return json.finish();
}

}  // namespace sandcast::report
