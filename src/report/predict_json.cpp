#include "report/json_writer.hpp"
#include "report/predict.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

template <class Keys>
void write_counts(JsonWriter& json, std::string_view key, const Keys& keys, const analysis::Tally& tally) {
  json.object(key);
  for (const auto each : keys) json.number(name_of(each), tally.of(each));
  json.end();
}

void write_outlook(JsonWriter& json, std::string_view key, const analysis::Outlook& outlook,
                   const analysis::ProjectAnalysis& analysed) {
  json.object(key);
  write_counts(json, "holdout", all_verdicts, outlook.tally);
  write_counts(json, "causes", all_causes, outlook.tally);
  write_counts(json, "recovery", all_recoveries, outlook.tally);
  for (const auto& [name, groups] :
       {std::pair("breaks", &outlook.breaks), std::pair("newly_broken", &outlook.newly_broken)}) {
    json.array(name);
    for (const auto& group : *groups) {
      json.object().string("subject", group.subject).string("cause", name_of(group.cause)).number("calls", group.count);
      json.string("example", analysed.history().calls[group.example].command).end();
    }
    json.end();
  }
  json.end();
}

void write_history(JsonWriter& json, const analysis::ProjectAnalysis& analysed) {
  const history::History& history = analysed.history();
  json.object("history")
      .number("calls", history.calls.size())
      .number("not_run", history.calls.size() - analysed.ran().size());
  json.number("train", analysed.train_size()).number("holdout", analysed.ran().size() - analysed.train_size());
  json.number("skipped_lines", history.skipped_lines).number("skipped_files", history.skipped_files);
  json.number("powershell_calls", history.powershell_calls).array("problems");
  for (const auto& problem : history.problems) {
    json.object().string("file", problem.file).number("line", problem.line).string("text", problem.text).end();
  }
  json.end().end();
}

void write_policy(JsonWriter& json, const analysis::ProjectAnalysis& analysed) {
  const Site& site = analysed.site();
  json.object("policy");
  for (const auto& kind : rule_kinds()) {
    json.array(kind.list);
    for (const auto& rule : analysed.proposal().policy.of(kind.kind)) {
      json.object().string("id", rule.id(site)).string("target", rule.absolute_target(site));
      if (kind.form == TargetForm::command) json.boolean("asks", rule.asks);
      json.end();
    }
    json.end();
  }
  json.end().array("review");
  for (const auto& item : analysed.proposal().items) {
    if (item.standing == policy::Item::Standing::granted || item.standing == policy::Item::Standing::never) continue;
    json.object().string("id", item.rule.id(site)).string("kind", name_of(item.rule.kind()));
    json.string("target", item.rule.absolute_target(site)).string("why", item.why);
    json.boolean("recommended", item.recommended).string("standing", name_of(item.standing)).end();
  }
  json.end();
}

void write_calls(JsonWriter& json, const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast) {
  json.array("calls");
  const auto& calls = analysed.history().calls;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    json.object()
        .string("id", calls[i].id)
        .string("agent", name_of(calls[i].agent))
        .string("command", calls[i].command);
    json.string("cwd", calls[i].cwd).boolean("ran", calls[i].ran).string("today", name_of(forecast.today[i]));
    json.string("time", format_time(calls[i].time)).boolean("escalated", calls[i].escalated);
    json.boolean("failed", calls[i].failed).boolean("sandboxed", calls[i].sandboxed);
    json.boolean("sandbox_denied", calls[i].sandbox_denied).array("unknowns");
    for (const auto& unknown : analysed.inference_of(i).unknowns) {
      json.object().string("kind", name_of(unknown.kind)).string("what", unknown.what).end();
    }
    json.end().end();
  }
  json.end();
}

}  // namespace

std::string predict_json(const analysis::ProjectAnalysis& analysed, const analysis::Forecast& forecast, Calls calls) {
  JsonWriter json;
  json.object().number("schema", 1).array("targets");
  for (const auto* target : analysed.targets()) json.string({}, target->name());
  json.end().string("platform", name_of(analysed.site().platform)).string("project", analysed.site().project());
  write_history(json, analysed);
  json.object("today");
  write_counts(json, "all", all_verdicts, forecast.today_all);
  write_counts(json, "holdout", all_verdicts, forecast.today_holdout);
  json.end();
  write_outlook(json, "proposed", forecast.proposed, analysed);
  write_outlook(json, "recommended", forecast.recommended, analysed);
  if (forecast.companion) write_outlook(json, "companion", *forecast.companion, analysed);
  json.object("approvals").number("before", forecast.approvals_before).number("after", forecast.proposed.approvals);
  json.boolean("estimated", forecast.approvals_estimated).end();
  write_policy(json, analysed);
  json.array("gaps");
  for (const auto& gap : forecast.gaps) json.object().string("code", gap.kind.code).string("text", gap.text).end();
  json.end().array("unknown_programs");
  for (const auto& group : forecast.unknown_programs)
    json.object().string("name", group.subject).number("calls", group.count).end();
  json.end().strings("warnings", warnings_of(analysed));
  if (calls == Calls::listed) write_calls(json, analysed, forecast);
  return json.finish();
}

}  // namespace sandcast::report
