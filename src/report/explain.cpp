#include "report/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "policy/limits.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using analysis::Explained;
using analysis::ProjectAnalysis;

constexpr std::size_t examples_shown = 6;
constexpr std::size_t rules_per_section = 25;

std::string standing_of(const Explained& each) {
  if (each.item == nullptr) return each.rule.is_guard() ? "guard" : "stored";
  const bool is_recommended = each.item->standing == policy::Item::Standing::pending && each.item->recommended;
  return std::string(is_recommended ? "recommended" : name_of(each.item->standing));
}

std::size_t sessions_of(const Explained& each, const ProjectAnalysis& analysed) {
  std::set<std::string_view> sessions;
  for (const auto call : each.calls) sessions.insert(analysed.history().calls[call].session);
  return sessions.size();
}

// "12 calls in 3 sessions, 2026-03-02 to 2026-03-08"
std::string usage_of(const Explained& each, const ProjectAnalysis& analysed) {
  if (each.calls.empty()) return "no call yet";
  const std::string first = format_date(analysed.history().calls[each.calls.front()].time);
  const std::string last = format_date(analysed.history().calls[each.calls.back()].time);
  return fmt::format("{} in {}, {}", text::counted(each.calls.size(), "call"),
                     text::counted(sessions_of(each, analysed), "session"),
                     first == last ? first : first + " to " + last);
}

struct Example {
  std::size_t call = 0;  // the newest with this text
  std::size_t count = 0;
};

// The commonest commands, then the shortest.
std::vector<Example> examples_of(const Explained& each, const ProjectAnalysis& analysed, std::size_t most) {
  const auto& calls = analysed.history().calls;
  std::map<std::string_view, Example> by_text;
  for (const auto call : each.calls) {
    Example& example = by_text[calls[call].command];
    example = {call, example.count + 1};
  }
  std::vector<Example> examples;
  examples.reserve(by_text.size());
  for (const auto& entry : by_text) examples.push_back(entry.second);
  std::stable_sort(examples.begin(), examples.end(), [&](const Example& a, const Example& b) {
    return a.count != b.count ? a.count > b.count : calls[a.call].command.size() < calls[b.call].command.size();
  });
  examples.resize(std::min(examples.size(), most));
  return examples;
}

std::string why_of(const Explained& each) {
  if (each.item == nullptr) return each.rule.reason.empty() ? "sandcast.toml lists it" : each.rule.reason;
  // For a default, which default it is says more than that it is one.
  const bool is_default =
      each.item->standing == policy::Item::Standing::granted && each.item->evidence.source == Source::tool_default;
  if (!is_default || each.rule.reason.empty()) return each.item->why;
  const Strings& entries = each.item->evidence.entries;
  const std::string tool = entries.empty() ? "" : entries[0].substr(0, entries[0].find(' '));
  const bool needs_tool =
      !tool.empty() && !text::contains(text::lower(each.rule.reason), tool) && !each.rule.target().starts_with('/');
  const auto uploads = each.rule.kind() == RuleKind::host ? policy::upload_channel(each.rule.target()) : std::nullopt;
  return (needs_tool ? tool + ": " : "") + each.rule.reason + (uploads ? "; it also " + *uploads : "");
}

// Recommended exclusions all have one reason, so they share an entry.
std::string exclusion_lists(std::vector<const Explained*>& chosen, const Style& style) {
  std::array<Strings, 3> lists;
  std::erase_if(chosen, [&](const Explained* each) {
    const Rule& rule = each->rule;
    if (rule.kind() != RuleKind::outside || !each->item || !each->item->recommended) return false;
    lists.at(!rule.target().ends_with('*') ? 2
             : rule.asks                   ? 1
                                           : 0)
        .push_back(fmt::format("{} ({})", rule.target(), each->calls.size()));
    return true;
  });
  constexpr std::array titles{"credential tools that only read, run outside the sandbox",
                              "credential tools that change things, run outside after asking you",
                              "filters beside them: a pipe runs outside only if all its parts do"};
  std::string out;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    if (lists.at(i).empty()) continue;
    out += fmt::format("  {}  {}\n", style.cyan("outside:…"), style.dim(titles.at(i)));
    std::string line;
    for (const auto& entry : lists.at(i)) {
      if (!line.empty() && line.size() + entry.size() + 8 > style.width)
        out += "    " + printable(std::exchange(line, "")) + "\n";
      line += "  " + entry;
    }
    out += "    " + printable(line) + "\n";
  }
  return out;
}

std::string section(const ProjectAnalysis& analysed, const std::vector<Explained>& rules, const Strings& standings,
                    std::string_view title, const Style& style) {
  std::vector<const Explained*> chosen;
  for (const auto& each : rules) {
    const std::string standing = standing_of(each);
    if (text::is_one_of(standing, standings) && (standing != "guard" || !each.calls.empty())) chosen.push_back(&each);
  }
  if (chosen.empty()) return "";
  std::stable_sort(chosen.begin(), chosen.end(),
                   [](const auto* a, const auto* b) { return a->calls.size() > b->calls.size(); });
  const std::string exclusions = exclusion_lists(chosen, style);
  // Whatever is, or is about to be, in the policy is shown in full.
  const bool is_complete = !text::is_one_of("pending", standings) && !text::is_one_of("never", standings);
  const std::size_t shown = is_complete ? chosen.size() : std::min(chosen.size(), rules_per_section);
  std::string out = style.bold(title) + "\n";
  for (std::size_t i = 0; i < shown; ++i) {
    const Explained& each = *chosen[i];
    out += fmt::format("  {}{}  {}\n", style.cyan(printable(each.rule.portable_id())),
                       each.rule.asks && standing_of(each) != "never" ? " (asks each time)" : "",
                       style.dim(usage_of(each, analysed)));
    const std::string why = one_line(why_of(each), style.width - 6);
    const auto examples = examples_of(each, analysed, 1);
    const bool shares_line = width_of(why) + 40 < style.width;
    out += "      " + why;
    if (!examples.empty()) {
      const std::size_t room = shares_line ? style.width - width_of(why) - 10 : style.width - 8;
      out += (shares_line ? "  " : "\n      ") +
             style.dim("$ " + example_of(analysed.history().calls[examples[0].call], analysed.site(), room));
    }
    out += "\n";
  }
  if (shown < chosen.size()) out += fmt::format("  and {} more, used less; --json lists all\n", chosen.size() - shown);
  return out + exclusions + "\n";
}

std::string standing_sentence(const Explained& each) {
  const std::string standing = standing_of(each);
  const std::string accept = "sandcast apply --accept " + text::shell_quote(each.rule.portable_id());
  if (standing == "recommended") return "not granted yet; recommended. Grant it with " + accept;
  if (standing == "pending") return "not granted; not recommended. Grant it with " + accept;
  if (standing == "refused") return "you refused it. Grant it after all with " + accept;
  if (standing == "never") return "never granted";
  if (standing == "guard") return "a guard: no history lifts it";
  return standing == "granted" ? "granted" : "granted, because you accepted it";
}

}  // namespace

std::string explain_overview(const ProjectAnalysis& analysed, const std::vector<Explained>& rules,
                             const std::vector<Gap>& gaps, const Style& style) {
  std::string out = section(analysed, rules, {"granted"}, "Granted: defaults of the tools that the agent uses", style);
  out += section(analysed, rules, {"accepted", "stored"}, "Granted because you accepted them", style);
  out +=
      section(analysed, rules, {"recommended"}, "For review, recommended: --accept recommended, or --accept ID", style);
  out += section(analysed, rules, {"pending"}, "For review, not recommended: --accept ID", style);
  out += section(analysed, rules, {"refused"}, "Refused by you", style);
  out += section(analysed, rules, {"never"}, "Never granted", style);
  out += section(analysed, rules, {"guard"}, "Guards that calls ran into", style);
  if (!gaps.empty()) out += style.bold("What is not enforced") + "\n";
  for (const auto& gap : gaps) out += "  - " + wrapped(printable(gap.text), style.width, 4) + "\n";
  const auto guards =
      std::count_if(rules.begin(), rules.end(), [](const Explained& each) { return each.rule.is_guard(); });
  return out + fmt::format(
                   "{}`sandcast explain ID`, or a path or host, adds the risk, the calls, and what breaks without it.\n"
                   "`sandcast explain deny_` shows all {} guards.\n",
                   gaps.empty() ? "" : "\n", guards);
}

std::string explain_details(const ProjectAnalysis& analysed, const std::vector<Explained>& rules, const Style& style) {
  constexpr std::size_t indent = 14;
  std::string out;
  const auto field = [&](std::string_view label, const std::string& value) {
    if (!value.empty())
      out += padded(fmt::format("  {}", label), indent) + wrapped(printable(value), style.width, indent) + "\n";
  };
  for (const auto& each : rules) {
    out += (out.empty() ? "" : "\n") + style.bold(printable(each.rule.portable_id())) + "\n";
    field("Standing", standing_sentence(each));
    if (each.item != nullptr) {
      field("For", each.rule.reason);
      field("Why", each.item->why);
      const Strings& entries = each.item->evidence.entries;
      field("Source", fmt::format("{}{}", name_of(each.item->evidence.source),
                                  entries.empty() ? "" : "; knowledge: " + text::join(entries, ", ")));
    } else {
      field("Why", why_of(each));
    }
    field("Risk", each.risk);
    field("Cost", each.cost);
    if (each.breaks_without) {
      field("Without it", *each.breaks_without > 0
                              ? text::counted(*each.breaks_without, "more call") + " would break"
                              : "no more calls break: they carry on, or fail for another reason too");
    }
    if (each.rule.kind() != RuleKind::deny_env)
      field(each.rule.is_guard() ? "Met by" : "Needed by", usage_of(each, analysed));
    for (const auto& example : examples_of(each, analysed, examples_shown)) {
      const Call& call = analysed.history().calls[example.call];
      out += fmt::format("{:{}}{}  {}\n", "", indent,
                         style.dim(fmt::format("{} {:>4}×", format_date(call.time), example.count)),
                         example_of(call, analysed.site(), style.width - indent - 18));
    }
  }
  return out;
}

std::string explain_causes(const ProjectAnalysis& analysed, const analysis::Groups& causes, const Style& style) {
  std::string out;
  for (const auto& cause : causes) {
    const DeniedNeed& denied = cause.judgement.denied.at(0);
    out += (out.empty() ? "" : "\n") + style.bold(break_title(cause)) + "\n" +
           as_bullet(fmt::format("It breaks {}, such as `{}`.", text::counted(cause.count, "call"),
                                 example_of(analysed.history().calls[cause.example], analysed.site(), 70)),
                     style) +
           as_bullet("Needed for: " + one_line(denied.need.because, 300), style) +
           as_bullet("Denied because " + one_line(why_denied(denied, false), 300), style);
    for (const auto& fix : fix_lines(cause.judgement, analysed.inference_of(cause.example), analysed))
      out += as_bullet("Fix: " + printable(fix), style);
  }
  return out;
}

void write_explained(JsonWriter& json, const ProjectAnalysis& analysed, const std::vector<Explained>& rules) {
  const auto& calls = analysed.history().calls;
  json.array("rules");
  for (const auto& each : rules) {
    json.object().string("id", each.rule.id(analysed.site())).string("portable_id", each.rule.portable_id());
    json.string("kind", name_of(each.rule.kind())).string("target", each.rule.absolute_target(analysed.site()));
    json.string("standing", standing_of(each))
        .string("why", why_of(each))
        .string("risk", each.risk)
        .string("cost", each.cost);
    json.number("calls", each.calls.size()).number("sessions", sessions_of(each, analysed));
    if (!each.calls.empty()) {
      json.string("first", format_time(calls[each.calls.front()].time))
          .string("last", format_time(calls[each.calls.back()].time));
    }
    if (each.item != nullptr)
      json.string("source", name_of(each.item->evidence.source)).strings("entries", each.item->evidence.entries);
    if (text::is_one_of(standing_of(each), {"recommended", "pending", "refused"}))
      json.string("accept", "sandcast apply --accept " + text::shell_quote(each.rule.portable_id()));
    if (each.breaks_without) json.number("breaks_without", *each.breaks_without);
    json.array("examples");
    for (const auto& example : examples_of(each, analysed, examples_shown)) {
      const Call& call = calls[example.call];
      json.object().string("id", call.id).string("command", call.command).number("calls", example.count).end();
    }
    json.end().end();
  }
  json.end();
}

std::string explain_json(const ProjectAnalysis& analysed, const std::vector<Explained>& rules) {
  JsonWriter json;
  json.object().number("schema", 1);
  write_explained(json, analysed, rules);
  return json.finish();
}

}  // namespace sandcast::report
