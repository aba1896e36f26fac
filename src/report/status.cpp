#include "report/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "report/apply.hpp"
#include "report/file_diff.hpp"
#include "report/json_writer.hpp"
#include "targets/common/survey.hpp"

namespace sandcast::report {
namespace {

using DriftKind = apply::Drift::Kind;

std::string_view state_of(const AgentStatus& agent) {
  const bool is_open = std::any_of(agent.drift.begin(), agent.drift.end(),
                                   [](const apply::Drift& one) { return one.leaves_unprotected(); });
  return is_open ? "unprotected" : agent.drift.empty() ? "protected" : "stale";
}

std::string_view code_of(DriftKind kind) {
  constexpr std::array codes{"not-applied", "not-in-force",  "unreadable",    "unaccepted-policy", "edited",
                             "behind",      "companion-off", "bare-worktree", "unverified-client"};
  return codes.at(static_cast<std::size_t>(kind));
}

std::string described(const apply::Drift& drift, const Site& site) {
  Strings changes;
  for (const auto& change : drift.changes) changes.push_back(access_phrase(change, site, 4));
  switch (drift.kind) {
    case DriftKind::not_applied: return "No policy has been applied.";
    case DriftKind::unaccepted_policy: return "sandcast.toml has changed, and you have not accepted that.";
    case DriftKind::edited: return "Its config was edited, and now has it " + text::join(changes, "; ") + ".";
    case DriftKind::behind: return "Its guards are behind. Another apply would " + text::join(changes, "; ") + ".";
    case DriftKind::bare_worktree:
      return "An agent that starts in the worktree " + shown_path(drift.text, site) + " has no policy.";
    case DriftKind::unverified_client: return "Version " + printable(drift.text) + " has not been verified.";
    default: return one_line(drift.text, 400);
  }
}

std::string fix_for(const apply::Drift& drift, const AgentStatus& agent, const Site& site, bool names_project) {
  const bool is_worktree = drift.kind == DriftKind::bare_worktree;
  const std::string where =
      is_worktree || names_project ? " --project " + text::shell_quote(is_worktree ? drift.text : site.project()) : "";
  if (drift.kind == DriftKind::unverified_client)
    return fmt::format("sandcast verify --with {}{}", agent.target->name(), where);
  // An apply keeps whatever else is in a config.
  if (drift.kind == DriftKind::edited || drift.kind == DriftKind::unreadable) return "sandcast audit" + where;
  return fmt::format("sandcast apply --target {}{}", agent.target->name(), where);
}

}  // namespace

std::string status_text(const std::vector<ProjectStatus>& projects, bool names_project, const Style& style) {
  if (projects.empty()) return "The history shows no repository that is on this machine.\n";
  std::size_t column = 0;
  for (const auto& project : projects)
    column = std::max(column, width_of(one_line(targets::project_name(project.site), 50)));
  std::string out;
  for (const auto& project : projects) {
    for (const auto& agent : project.agents) {
      const std::string_view state = state_of(agent);
      out += fmt::format("{}  {}  {}\n", padded(one_line(targets::project_name(project.site), 50), column),
                         padded(fmt::format("{} {}", agent.target->title(), printable(agent.version)), 20),
                         style.paint(state == "protected" ? "32"
                                     : state == "stale"   ? "33"
                                                          : "31",
                                     state));
      for (const auto& drift : agent.drift) {
        out += "    " + wrapped(described(drift, project.site), style.width, 4) + "\n      " +
               style.cyan(one_line(fix_for(drift, agent, project.site, names_project), npos)) + "\n";
      }
    }
  }
  return out;
}

std::string status_json(const std::vector<ProjectStatus>& projects) {
  JsonWriter json;
  json.object().number("schema", 1).array("projects");
  for (const auto& project : projects) {
    json.object().string("project", project.site.project()).array("agents");
    for (const auto& agent : project.agents) {
      json.object()
          .string("name", agent.target->name())
          .string("version", agent.version)
          .string("state", state_of(agent))
          .array("drift");
      for (const auto& drift : agent.drift)
        json.object()
            .string("code", code_of(drift.kind))
            .string("text", described(drift, project.site))
            .string("fix", fix_for(drift, agent, project.site, true))
            .end();
      json.end().end();
    }
    json.end().end();
  }
  return json.finish();
}

}  // namespace sandcast::report
