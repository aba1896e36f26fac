#include <fmt/core.h>

#include <map>

#include "base/embedded.hpp"
#include "base/path.hpp"
#include "report/explain.hpp"
#include "report/predict.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

constexpr std::size_t growth_steps = 10;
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

void write_growth(JsonWriter& json, const analysis::ProjectAnalysis& analysed) {
  json.array("growth");
  const std::size_t steps = std::min(growth_steps, analysed.train_size());
  for (std::size_t step = 0; steps > 0 && step <= steps; ++step) {
    const std::size_t learned = analysed.train_size() * step / steps;
    const auto breaks = [&](bool with_recommended) {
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

// Rows of [date, agent, index into "commands", today, proposed, recommended]; a training call has only the first
// verdict.
void write_call_rows(JsonWriter& json, const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast) {
  const auto& calls = analysed.history().calls;
  std::map<std::string_view, std::size_t> index_of;
  json.array("commands");
  for (const auto& call : calls) {
    if (!index_of.try_emplace(call.command, index_of.size()).second) continue;
    const std::string safe = printable(call.command);
    json.string({}, safe.size() > max_command_bytes ? safe.substr(0, max_command_bytes) + "…" : safe);
  }
  json.end().array("calls");
  for (std::size_t i = 0, ran = 0; i < calls.size(); ++i) {
    json.array()
        .string({}, format_date(calls[i].time))
        .string({}, name_of(calls[i].agent))
        .number({}, index_of.at(calls[i].command));
    json.string({}, calls[i].ran ? name_of(forecast.today[i]) : "not run");
    if (calls[i].ran && ran++ >= analysed.train_size()) {
      const std::size_t held = ran - 1 - analysed.train_size();
      json.string({}, name_of(forecast.proposed.verdicts[held]))
          .string({}, name_of(forecast.recommended.verdicts[held]));
    }
    json.end();
  }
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
  json.end().array("causes");
  for (const auto& group : forecast.recommended.breaks) {
    json.object().string("title", break_title(group)).number("calls", group.count);
    json.string("example", one_line(calls[group.example].command, 200)).end();
  }
  json.end().array("gaps");
  for (const auto& gap : forecast.gaps) json.string({}, gap.text);
  json.end();
  write_growth(json, analysed);
  write_explained(json, analysed, analysis::explain(analysed, ""));
  write_call_rows(json, analysed, forecast);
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
