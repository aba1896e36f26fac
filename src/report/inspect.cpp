#include "report/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "report/denials.hpp"
#include "report/json_writer.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using analysis::Inspection;

constexpr std::size_t denials_shown = 4;

std::string_view way_round(Recovery recovery) {
  switch (recovery) {
    case Recovery::rewrite: return "another form of it runs";
    case Recovery::approve: return "the agent can ask to rerun it outside";
    default: return "approval does not help";
  }
}

std::string shortened(const std::string& text, const Site& site) {
  return text::replace_all(text::replace_all(text, " " + site.project() + "/", " ./"), site.home + "/", "~/");
}

std::string judgement_lines(std::string_view label, const Judgement& judgement, const Site& site, const Style& style) {
  std::string out = fmt::format("  {:<10}{}", label, painted(judgement.verdict, style));
  if (judgement.verdict == Verdict::breaks)
    out += fmt::format(" ({}; {})", name_of(judgement.cause), way_round(judgement.recovery));
  if (judgement.verdict == Verdict::blocked) out += " on purpose";
  if (judgement.is_confirmed && !is_stopped(judgement.verdict)) out += ", once you have confirmed it";
  out += "\n";
  for (std::size_t i = 0; i < std::min(judgement.denied.size(), denials_shown); ++i) {
    const DeniedNeed& denied = judgement.denied[i];
    const std::string line = fmt::format("{} {}{}: {}", name_of(denied.need.kind), target_of(denied.need, site),
                                         denied.need.hard    ? ""
                                         : denied.need.maybe ? " (perhaps)"
                                                             : " (optional)",
                                         shortened(why_denied(denied), site));
    out += fmt::format("{:12}{}\n", "", wrapped(one_line(line, 400), style.width, 12));
  }
  if (judgement.denied.size() > denials_shown)
    out += fmt::format("{:12}and {} more\n", "", judgement.denied.size() - denials_shown);
  return out;
}

Strings fixes_of(const Inspection& inspection, const analysis::ProjectAnalysis& analysed) {
  Strings fixes;
  const bool would_be_served = std::any_of(inspection.targets.begin(), inspection.targets.end(), [](const auto& under) {
    return under.target->traits().takes_companion && under.proposed.waits_for_companion();
  });
  if (would_be_served) fixes.emplace_back("sandcast apply --companion");
  for (const auto& fix : inspection.fixes) {
    const bool is_second_best = would_be_served && fix.rule.kind() == RuleKind::outside;
    fixes.push_back(fix_line(fix, analysed) + (is_second_best ? "  # or run it outside the sandbox" : ""));
  }
  for (const auto& under : inspection.targets) {
    if (const std::string advice = advice_for(under.proposed); !advice.empty()) text::add_once(fixes, advice);
  }
  return fixes;
}

void write_judgement(JsonWriter& json, std::string_view key, const Judgement& judgement) {
  json.object(key).string("verdict", name_of(judgement.verdict));
  if (judgement.verdict == Verdict::breaks)
    json.string("cause", name_of(judgement.cause)).string("recovery", name_of(judgement.recovery));
  json.boolean("confirmed", judgement.is_confirmed).array("denied");
  for (const auto& denied : judgement.denied) {
    json.object()
        .string("kind", name_of(denied.need.kind))
        .string("target", denied.need.target)
        .string("rule", why_denied(denied))
        .end();
  }
  json.end().end();
}

}  // namespace

std::string inspect_text(const analysis::ProjectAnalysis& analysed, const Inspection& inspection, const Style& style) {
  const Site& site = analysed.site();
  const Inference& inference = inspection.inference;
  std::string out =
      style.bold("$ " + one_line(inspection.command, style.width - 2)) + "\n\n" + style.bold("Needs") + "\n";
  std::size_t column = 0;
  for (const auto& need : inference.needs)
    column = std::max(column, std::min(width_of(target_of(need, site)), style.width / 2));
  for (const auto& need : inference.needs) {
    const std::string start =
        fmt::format("  {:<8}{}  {:<5} ", name_of(need.kind), padded(one_line(target_of(need, site), 200), column),
                    need.hard    ? "hard"
                    : need.maybe ? "maybe"
                                 : "soft");
    out += start +
           style.dim(
               one_line(shortened(need.because, site), std::max(style.width, width_of(start) + 30) - width_of(start))) +
           "\n";
  }
  for (const auto& unknown : inference.unknowns) {
    out += fmt::format("  {} {}: {}\n", style.yellow("unknown"), name_of(unknown.kind),
                       one_line(unknown.what, style.width - 20));
  }
  if (inference.needs.empty() && inference.unknowns.empty()) out += "  nothing that a sandbox restricts\n";
  if (inference.runs_project_code)
    out += style.dim("  It runs project code, which is assumed to stay in the project.") + "\n";

  for (const auto& under : inspection.targets) {
    out += fmt::format("\n{} on {}\n", style.bold(under.target->title()), platform_title(site.platform));
    out +=
        judgement_lines("Today", under.today, site, style) + judgement_lines("Proposed", under.proposed, site, style);
  }
  const Strings fixes = fixes_of(inspection, analysed);
  if (!fixes.empty()) out += "\n" + style.bold("Smallest fix") + "\n";
  for (const auto& fix : fixes) out += "  " + wrapped(printable(fix), style.width, 2) + "\n";
  if (analysed.ran().empty())
    out += "\n" + style.dim("There is no history for this project, so the proposal has guards and no grants.") + "\n";
  return out;
}

std::string inspect_json(const analysis::ProjectAnalysis& analysed, const Inspection& inspection) {
  const auto stand_in = temp_stand_in(analysed.site().platform);
  JsonWriter json;
  json.object().number("schema", 1).array("needs");
  for (const auto& need : inspection.inference.needs) {
    const std::string target = path::rebase(need.target, stand_in, path::parent(stand_in));
    json.object().string("kind", name_of(need.kind)).string("target", target);
    if (need.kind == NeedKind::host) json.number("port", static_cast<std::size_t>(need.port != 0 ? need.port : 443));
    json.boolean("hard", need.hard)
        .boolean("maybe", need.maybe)
        .string("because", need.because)
        .string("source", name_of(need.source));
    json.string("entry", need.entry).string("words", need.words).end();
  }
  json.end().string("today", name_of(inspection.targets.at(0).today.verdict));
  json.string("proposed", name_of(inspection.targets.at(0).proposed.verdict)).array("unknowns");
  for (const auto& unknown : inspection.inference.unknowns) {
    json.object().string("kind", name_of(unknown.kind)).string("what", unknown.what).end();
  }
  json.end().array("targets");
  for (const auto& under : inspection.targets) {
    json.object().string("name", under.target->name());
    write_judgement(json, "today", under.today);
    write_judgement(json, "proposed", under.proposed);
    json.end();
  }
  return json.end().strings("fixes", fixes_of(inspection, analysed)).finish();
}

}  // namespace sandcast::report
