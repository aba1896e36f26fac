#include "report/audit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/json_writer.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using audit::Severity;

constexpr std::size_t finding_indent = 8;
constexpr std::size_t max_lines = 3;
constexpr std::size_t max_names = 8;
constexpr std::size_t max_evidence_width = 300;

// The same finding about several agents is told once.
struct Group {
  audit::Finding finding;
  Strings subjects;
};

std::vector<Group> grouped(const std::vector<audit::Finding>& findings) {
  std::vector<Group> groups;
  for (const auto& finding : findings) {
    const auto same = std::find_if(groups.begin(), groups.end(), [&](const Group& group) {
      const audit::Finding& other = group.finding;
      return other.code == finding.code && other.severity == finding.severity && other.fix == finding.fix &&
             other.evidence == finding.evidence;
    });
    if (same == groups.end()) {
      groups.push_back({finding, {finding.subject}});
    } else {
      same->subjects.push_back(finding.subject);
    }
  }
  return groups;
}

std::string label(Severity severity, const Style& style) {
  const std::string word = padded(audit::name_of(severity), finding_indent);
  return severity == Severity::high ? style.red(word) : severity == Severity::medium ? style.yellow(word) : word;
}

std::string indented(std::string_view paragraph, const Style& style) {
  return std::string(finding_indent, ' ') + wrapped(paragraph, style.width, finding_indent) + "\n";
}

std::string evidence_text(const std::vector<audit::Evidence>& all, const Site& site, bool in_full, const Style& style) {
  // Bare names read best as one list.
  const bool are_names = std::all_of(all.begin(), all.end(), [](const audit::Evidence& evidence) {
    return evidence.file.empty() && !text::contains(evidence.text.substr(0, evidence.text.find(" (")), " ");
  });
  const std::size_t shown = in_full ? all.size() : std::min(all.size(), are_names ? max_names : max_lines);
  Strings parts;
  for (std::size_t i = 0; i < shown; ++i) {
    const std::string line = all[i].line > 0 ? fmt::format(":{}", all[i].line) : "";
    const std::string place = all[i].file.empty() ? "" : "[" + one_line(site.portable(all[i].file), 200) + line + "]";
    parts.push_back(one_line(all[i].text, max_evidence_width) + (place.empty() ? "" : " " + style.dim(place)));
  }
  if (shown < all.size()) parts.push_back(fmt::format("and {} more", all.size() - shown));
  if (are_names) return indented(text::join(parts, ", "), style);
  std::string out;
  for (const auto& part : parts)
    out += std::string(finding_indent, ' ') + "- " + wrapped(part, style.width, finding_indent + 2) + "\n";
  return out;
}

std::string findings_text(const audit::Audit& audit, bool in_full, const Style& style) {
  std::string out;
  for (const auto& group : grouped(audit.findings)) {
    const audit::FindingKind& kind = audit::kind_of(group.finding.code);
    const bool is_brief = !in_full && group.finding.severity == Severity::low;
    const std::string about = style.dim(fmt::format("({}; {})", kind.name, text::join(group.subjects, ", ")));
    out += label(group.finding.severity, style) +
           wrapped((is_brief ? std::string(kind.summary) : style.bold(kind.summary)) + " " + about, style.width,
                   finding_indent) +
           "\n";
    if (is_brief) continue;
    out += evidence_text(group.finding.evidence, audit.site, in_full, style);
    out += indented(style.cyan("Fix:") + " " + group.finding.fix, style) + "\n";
  }
  return out.ends_with("\n\n") || out.empty() ? out : out + "\n";
}

std::string answers_text(const audit::Audit& audit, const Style& style) {
  std::string out;
  for (std::size_t i = 0; i < audit::question_count; ++i) {
    out += style.bold(fmt::format("{}. {}", i + 1, audit::question_of(static_cast<audit::Topic>(i)))) + "\n";
    std::vector<audit::Answer> merged;
    for (const auto& answer : audit.answers.at(i)) {
      const auto same =
          std::find_if(merged.begin(), merged.end(), [&](const auto& other) { return other.text == answer.text; });
      if (same == merged.end()) {
        merged.push_back(answer);
      } else {
        same->subject += ", " + answer.subject;
      }
    }
    for (const auto& answer : merged) {
      const bool is_plain = merged.size() == 1 && audit.answers.at(i).size() == audit.agents.size();
      const std::string subject = is_plain ? "" : style.dim(answer.subject + ":") + " ";
      out += "   " + wrapped(subject + one_line(answer.text, 1000), style.width, 3) + "\n";
    }
  }
  return out;
}

std::string verdict_of(const audit::Assessment& assessment, const Style& style) {
  return fmt::format("{} for {} work: {}.\n", assessment.met() ? style.green("Enough") : style.red("Not enough"),
                     assessment.scenario, assessment.meaning);
}

std::string assessment_text(const audit::Assessment& assessment, const Style& style) {
  std::string out = "\n" + verdict_of(assessment, style);
  for (const auto& requirement : assessment.requirements) {
    const bool is_met = requirement.unmet_by.empty();
    out += padded(is_met ? style.green("  yes") : style.red("  no"), finding_indent) + std::string(requirement.text) +
           "\n";
    if (is_met) continue;
    out += indented(style.dim("(" + text::join(requirement.unmet_by, "; ") + ")"), style);
    out += indented(style.cyan("Needs:") + " " + std::string(requirement.remedy), style);
  }
  return out;
}

std::size_t count_of(const audit::Audit& audit, Severity severity) {
  return static_cast<std::size_t>(std::count_if(audit.findings.begin(), audit.findings.end(),
                                                [&](const auto& finding) { return finding.severity == severity; }));
}

void write_finding(JsonWriter& json, const audit::Finding& finding) {
  const audit::FindingKind& kind = audit::kind_of(finding.code);
  json.object().string("code", kind.name).string("severity", audit::name_of(finding.severity));
  json.string("topic", audit::name_of(kind.topic)).string("subject", finding.subject);
  json.string("summary", kind.summary).string("fix", finding.fix).array("evidence");
  for (const auto& evidence : finding.evidence) {
    json.object().string("text", evidence.text);
    if (!evidence.file.empty()) json.string("file", evidence.file);
    if (evidence.line > 0) json.number("line", evidence.line);
    json.end();
  }
  json.end().end();
}

}  // namespace

std::string audit_text(const audit::Audit& audit, const std::optional<audit::Assessment>& assessment, bool in_full,
                       const Style& style) {
  Strings titles;
  for (const auto& agent : audit.agents) titles.push_back(agent.title);
  const std::string history = audit.calls == 0 ? "no history" : text::counted(audit.calls, "past call");
  std::string out = style.bold("Audit of " + one_line(audit.site.project(), 200)) + "\n";
  out +=
      fmt::format("{} on {}, from {} and {}.\nFindings: {} high, {} medium, {} low.\n", text::join(titles, ", "),
                  platform_title(audit.site.platform), text::counted(audit.files.size(), "config file"), history,
                  count_of(audit, Severity::high), count_of(audit, Severity::medium), count_of(audit, Severity::low));
  if (assessment) out += verdict_of(*assessment, style);
  out += "\n" + findings_text(audit, in_full, style) + answers_text(audit, style);
  if (assessment) return out + assessment_text(*assessment, style);
  return out + "\n" + style.dim(in_full ? "" : "--full shows all evidence and fixes. ") +
         style.dim("--scenario says whether this is enough for a kind of work.") + "\n";
}

std::string audit_json(const audit::Audit& audit, const std::optional<audit::Assessment>& assessment,
                       const Strings& of_each_project) {
  JsonWriter json;
  json.object().number("schema", 1).string("project", audit.site.project());
  json.string("platform", name_of(audit.site.platform)).number("calls", audit.calls).strings("files", audit.files);
  json.object("counts");
  for (const auto severity : {Severity::high, Severity::medium, Severity::low}) {
    json.number(audit::name_of(severity), count_of(audit, severity));
  }
  json.end().array("findings");
  for (const auto& finding : audit.findings) write_finding(json, finding);
  json.end().array("questions");
  for (std::size_t i = 0; i < audit::question_count; ++i) {
    const auto topic = static_cast<audit::Topic>(i);
    json.object().number("number", i + 1).string("topic", audit::name_of(topic));
    json.string("question", audit::question_of(topic)).array("answers");
    for (const auto& answer : audit.answers.at(i)) {
      json.object().string("subject", answer.subject).string("text", answer.text).end();
    }
    json.end().end();
  }
  json.end();
  if (!of_each_project.empty()) {
    json.array("projects");
    for (const auto& project : of_each_project) json.document({}, project);
    json.end();
  }
  if (!assessment) return json.finish();
  json.object("scenario").string("name", assessment->scenario).boolean("met", assessment->met()).array("requirements");
  for (const auto& requirement : assessment->requirements) {
    json.object().string("name", requirement.name).string("text", requirement.text);
    json.boolean("met", requirement.unmet_by.empty()).strings("unmet_by", requirement.unmet_by);
    json.string("remedy", requirement.remedy).end();
  }
  return json.finish();
}

}  // namespace sandcast::report
