#include "report/apply.hpp"
#include "report/file_diff.hpp"
#include "report/json_writer.hpp"

namespace sandcast::report {
namespace {

void write_replay(JsonWriter& json, std::string_view key, const analysis::Cost& cost) {
  json.object(key).number("calls", cost.calls).number("outside", cost.outside).number("breaks", cost.breaks);
  json.number("unrecoverable", cost.unrecoverable).number("newly_unrecoverable", cost.newly_unrecoverable.count);
  json.number("newly_broken", cost.newly_broken.count).end();
}

void write_planned_target(JsonWriter& json, const apply::TargetPlan& planned, const analysis::Cost& cost) {
  json.object().string("name", planned.target->name()).string("config", planned.config);
  json.boolean("in_force", planned.is_in_force()).array("access");
  for (const auto& change : planned.access) {
    json.object().string("kind", change.facet.code).boolean("added", change.added);
    json.boolean("widens", change.widens()).strings("values", change.values).end();
  }
  json.end().array("gaps");
  for (const auto& gap : planned.gaps) json.object().string("code", gap.kind.code).string("text", gap.text).end();
  json.end().array("still_allowed");
  for (const auto& grant : planned.still_allowed) json.object().string("id", grant.id).string("file", grant.file).end();
  json.end();
  write_replay(json, "replayed", cost);
  json.end();
}

}  // namespace

std::string projects_json(const Strings& documents) {
  JsonWriter json;
  json.object().number("schema", 1).array("projects");
  for (const auto& document : documents) json.document({}, document);
  return json.finish();
}

std::string apply_json(const ApplySummary& summary, const std::string& backup) {
  const apply::Plan& plan = summary.plan;
  const apply::PlanInputs& request = summary.settled.inputs;
  JsonWriter json;
  json.object().number("schema", 1).boolean("applied", !backup.empty()).string("backup", backup);
  json.boolean("interrupted", summary.was_interrupted).array("files");
  for (const auto& file : plan.changes.files) {
    if (is_own_record(file.path, request.site)) continue;
    json.object()
        .string("path", file.path)
        .string("action", file.before ? "change" : "create")
        .string("diff", hunks_of(file, {}))
        .end();
  }
  Strings folders = plan.changes.folders;
  std::erase_if(folders, [&](const std::string& folder) { return is_own_record(folder, request.site); });
  json.end().strings("folders", folders).array("targets");
  for (std::size_t at = 0; at < plan.targets.size(); ++at)
    write_planned_target(json, plan.targets[at], summary.costs.at(at));
  json.end().array("withheld");
  for (const auto* consent : summary.settled.declined) {
    // It is an extra, and a script may take an empty list for a complete apply.
    if (consent != &targets::companion_consent) json.string({}, consent->flag);
  }
  const Strings stale = portable_ids(plan.stale);
  json.end().strings("stale", request.prune ? Strings() : stale).strings("pruned", request.prune ? stale : Strings());
  json.strings("kept", portable_ids(plan.kept)).array("opened");
  for (const auto& file : plan.opened) json.object().string("id", file.id).strings("keys", file.keys).end();
  json.end();
  if (request.policy_file && !request.policy_file->trusted)
    json.string("untrusted_policy", request.policy_file->short_fingerprint());
  if (!summary.settled.vetting.problem.empty()) json.string("network_stays_closed", summary.settled.vetting.problem);
  for (const auto& [question, costs] : summary.settled.unasked) {
    json.object(text::replace_all(question->flag.substr(2), "-", "_"));
    for (std::size_t at = 0; at < costs.size(); ++at) write_replay(json, question->answers[at].name, costs[at]);
    json.end();
  }
  return json.finish();
}

}  // namespace sandcast::report
