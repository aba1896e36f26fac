#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/embedded.hpp"
#include "base/path.hpp"
#include "report/denials.hpp"
#include "report/explain.hpp"
#include "report/predict.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

constexpr std::size_t max_growth_steps = 10;
constexpr std::size_t max_rules_weighed = 150;
// For the curve, and again for weighing rules. With hundreds of projects the page has fewer steps and figures.
constexpr std::size_t max_renderings = 600;
// A here-document can be a whole file; the page is for finding commands, not for reading those.
constexpr std::size_t max_command_bytes = 2000;

std::string_view page_file(std::string_view name) {
  for (const auto& file : embedded::report_files()) {
    if (file.name == name) return file.text;
  }
  return {};
}

void write_tally(JsonWriter& json, std::string_view label, const analysis::Tally& tally) {
  const auto interval = analysis::interval_of(tally.of(Verdict::breaks), tally.total());
  json.object().string("label", label).string("interval", percent(interval.low) + " to " + percent(interval.high));
  for (const auto verdict : all_verdicts) json.number(name_of(verdict), tally.of(verdict));
  json.number("no_way_round", tally.of(Recovery::none)).end();
}

void write_growth(JsonWriter& json, const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast) {
  json.array("growth");
  const std::size_t affordable = max_renderings / (2 * analysis::renderings_for(analysed, analysed.holdout()) + 1);
  const std::size_t steps = std::min(std::clamp<std::size_t>(affordable, 2, max_growth_steps), analysed.train_size());
  for (std::size_t step = 0; steps > 0 && step <= steps; ++step) {
    const std::size_t learned = analysed.train_size() * step / steps;
    const auto breaks = [&](bool with_recommended) {
      if (step == steps) return (with_recommended ? forecast.recommended : forecast.proposed).tally.of(Verdict::breaks);
      return analysis::outlook(analysed, learned, analysed.options().rendering, with_recommended)
          .tally.of(Verdict::breaks);
    };
    json.object()
        .number("learned", learned)
        .number("proposed", breaks(false))
        .number("recommended", breaks(true))
        .end();
  }
  json.end();
}

// Why calls are stopped. Many share one reason, so a row has only its number, from 1.
class Reasons {
 public:
  explicit Reasons(const analysis::ProjectAnalysis& analysed) : analysed_(analysed) {}

  // For each call of the history; 0 where it is not stopped.
  std::vector<std::size_t> of(const analysis::Outlook& outlook, bool is_today) {
    std::vector<std::size_t> numbers(analysed_.history().calls.size());
    for (const auto& stop : outlook.stops) {
      if (!stop.subject.empty()) numbers[stop.example] = number_of(stop.judgement, stop.example, is_today);
    }
    return numbers;
  }

  std::size_t number_of(const Judgement& judgement, std::size_t call, bool is_today) {
    const DeniedNeed& denied = judgement.denied.at(0);
    const Site& site = analysed_.site_of(call);
    const std::string target =
        path::is_absolute(denied.need.target) ? site.portable(denied.need.target) : target_of(denied.need, site);
    const Strings key{fmt::format("{} {}", name_of(denied.need.kind), target), denied.need.because,
                      rule_behind(denied, site), is_today ? "today" : ""};
    const auto [known, is_new] = numbers_.try_emplace(key, all_.size() + 1);
    if (!is_new) return known->second;
    const Inference& inference = analysed_.inference_of(call);
    const auto fixes = analysis::fixes_for(judgement, inference, analysed_);
    const bool is_proposed = !fixes.empty() && std::all_of(fixes.begin(), fixes.end(),
                                                           [](const analysis::Fix& fix) { return fix.is_proposed; });
    all_.push_back({key, is_proposed ? Strings{"sandcast apply"} : fix_lines(judgement, inference, analysed_),
                    is_proposed && !is_today});
    return known->second;
  }

  void write(JsonWriter& json) const {
    json.array("reasons");
    for (const auto& reason : all_) {
      json.object()
          .string("need", printable(reason.key[0]))
          .string("because", printable(reason.key[1]))
          .string("rule", printable(reason.key[2]));
      json.strings("fixes", reason.fixes).boolean("unseen", reason.was_unseen).end();
    }
    json.end();
  }

 private:
  struct Reason {
    Strings key;
    Strings fixes;
    bool was_unseen = false;  // only a held-out call shows the need, so the policy from all calls grants it
  };

  const analysis::ProjectAnalysis& analysed_;
  std::map<Strings, std::size_t> numbers_;
  std::vector<Reason> all_;
};

// Rows of [date, agent, index into "commands", then a verdict and a reason each for today, the proposal and the
// recommended items]. A training call has only the first pair.
void write_call_rows(JsonWriter& json, const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast,
                     Reasons& reasons) {
  const auto& calls = analysed.history().calls;
  std::map<std::string_view, std::size_t> index_of;
  json.array("commands");
  for (const auto& call : calls) {
    if (!index_of.try_emplace(call.command, index_of.size()).second) continue;
    const std::string safe = printable(call.command);
    json.string({}, safe.size() > max_command_bytes ? safe.substr(0, max_command_bytes) + "…" : safe);
  }
  const auto today = reasons.of(analysis::hindsight(analysed, {}), true);
  const auto proposed = reasons.of(forecast.proposed, false);
  const auto recommended = reasons.of(forecast.recommended, false);
  json.end().array("calls");
  for (std::size_t i = 0, ran = 0; i < calls.size(); ++i) {
    json.array()
        .string({}, format_date(calls[i].time))
        .string({}, name_of(calls[i].agent))
        .number({}, index_of.at(calls[i].command));
    json.string({}, calls[i].ran ? name_of(forecast.today[i]) : "not run").number({}, today[i]);
    if (calls[i].ran && ran++ >= analysed.train_size()) {
      const std::size_t held = ran - 1 - analysed.train_size();
      json.string({}, name_of(forecast.proposed.verdicts[held])).number({}, proposed[i]);
      json.string({}, name_of(forecast.recommended.verdicts[held])).number({}, recommended[i]);
    }
    json.end();
  }
  json.end();
}

void write_positions(JsonWriter& json, std::string_view key, const std::vector<std::size_t>& calls) {
  json.array(key);
  for (const auto call : calls) json.number({}, call);
  json.end();
}

void write_causes(JsonWriter& json, const analysis::ProjectAnalysis& analysed, const analysis::Outlook& outlook,
                  Reasons& reasons) {
  std::map<std::pair<std::string, Cause>, std::vector<std::size_t>> calls_of;
  for (std::size_t held = 0; held < outlook.stops.size(); ++held) {
    const analysis::Group& stop = outlook.stops[held];
    if (outlook.verdicts[held] == Verdict::breaks) calls_of[{stop.subject, stop.cause}].push_back(stop.example);
  }
  json.array("causes");
  for (const auto& group : outlook.breaks) {
    json.object()
        .string("title", break_title(group))
        .number("reason", reasons.number_of(group.judgement, group.example, false));
    json.string("example", one_line(analysed.history().calls[group.example].command, 200));
    write_positions(json, "calls", calls_of[{group.subject, group.cause}]);
    json.end();
  }
  json.end();
}

void write_rules(JsonWriter& json, const analysis::ProjectAnalysis& analysed) {
  auto rules = analysis::explain(analysed, "");
  std::stable_sort(rules.begin(), rules.end(),
                   [](const auto& a, const auto& b) { return a.calls.size() > b.calls.size(); });
  analysis::weigh(rules, analysed, max_rules_weighed, max_renderings);
  write_explained(json, analysed, rules);
  json.array("calls_of_rules");
  for (const auto& rule : rules) write_positions(json, {}, rule.calls);
  json.end();
}

std::string page_data(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast) {
  const auto& calls = analysed.history().calls;
  JsonWriter json(JsonWriter::Layout::compact);
  json.object().string("project",
                       analysed.options().all_projects ? "All projects" : path::basename(analysed.site().project()));
  json.string("subtitle", fmt::format("{} from {} to {}, under {} on {}", text::counted(calls.size(), "shell call"),
                                      format_date(calls.front().time), format_date(calls.back().time),
                                      enforcers_of(analysed), platform_title(analysed.site().platform)));
  json.number("train", analysed.train_size())
      .number("holdout", forecast.today_holdout.total())
      .strings("warnings", warnings_of(analysed));
  json.object("approvals").number("before", forecast.approvals_before).number("after", forecast.recommended.approvals);
  json.boolean("estimated", forecast.approvals_estimated).end().array("bars");
  write_tally(json, "Sandbox on today", forecast.today_holdout);
  write_tally(json, "Proposal", forecast.proposed.tally);
  write_tally(json, "With recommended", forecast.recommended.tally);
  json.end();
  Reasons reasons(analysed);
  write_causes(json, analysed, forecast.recommended, reasons);
  json.array("gaps");
  for (const auto& gap : forecast.gaps) json.string({}, gap.text);
  json.end();
  write_growth(json, analysed, forecast);
  write_rules(json, analysed);
  write_call_rows(json, analysed, forecast, reasons);
  reasons.write(json);
  return json.finish();
}

}  // namespace

std::string predict_html(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast) {
  std::string page = text::replace_all(page_file("page.html"), "/*STYLE*/", page_file("page.css"));
  page = text::replace_all(page, "/*SCRIPT*/", page_file("page.js"));
  // Last, so that no text from a log is searched for a marker.
  return text::replace_all(page, "/*DATA*/", page_data(analysed, forecast));
}

}  // namespace sandcast::report
