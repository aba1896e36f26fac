#include "report/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "report/json_writer.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using audit::Fault;
using audit::Level;
using audit::Problem;

constexpr std::size_t max_problems_shown = 12;
constexpr std::size_t max_warning_lines = 3;
constexpr std::size_t max_rows = 100;
constexpr std::size_t max_message_width = 400;

std::string platforms_of(const std::vector<Platform>& platforms) {
  Strings titles;
  for (const auto platform : platforms) titles.emplace_back(platform_title(platform));
  return text::join(titles, " and ");
}

Strings names_of(const std::vector<Platform>& platforms) {
  Strings names;
  for (const auto platform : platforms) names.emplace_back(name_of(platform));
  return names;
}

// "Codex on macOS", leaving out what the file's name or the whole check already says.
std::string scope_of(const Problem& problem, const audit::Check& check) {
  std::string agent;
  for (const auto& checked : check.checked) {
    if (checked.target == problem.target && checked.file != problem.file) agent = checked.title;
  }
  if (problem.platforms.size() == check.platforms.size()) return agent;
  return agent + (agent.empty() ? "on " : " on ") + platforms_of(problem.platforms);
}

std::vector<std::span<const Problem>> by_fault(const std::vector<Problem>& problems) {
  std::vector<std::span<const Problem>> groups;
  for (auto first = problems.begin(); first != problems.end();) {
    const auto last = std::find_if(first, problems.end(), [&](const Problem& p) { return p.fault != first->fault; });
    groups.emplace_back(&*first, static_cast<std::size_t>(last - first));
    first = last;
  }
  return groups;
}

std::string heading_of(Fault fault) {
  return std::string(fault == Fault::access_added ? "Access added since" : audit::kind_of(fault).summary);
}

bool has_additions(const audit::Check& check) {
  return std::any_of(check.problems.begin(), check.problems.end(),
                     [](const Problem& problem) { return problem.fault == Fault::access_added; });
}

// What was held to what.
Strings basis_of(const audit::Check& check) {
  Strings files;
  Strings rendered;
  for (const auto& checked : check.checked) {
    (checked.file.empty() ? rendered : files).push_back(checked.file.empty() ? checked.title : checked.file);
  }
  const std::string platforms = platforms_of(check.platforms);
  Strings sentences;
  if (!rendered.empty()) {
    sentences.push_back(
        fmt::format("No agent config is committed, so the policy was checked as rendered for {}, on {}.",
                    text::join(rendered, " and "), platforms));
  } else if (check.has_policy) {
    sentences.push_back(
        fmt::format("Checked {} against sandcast.toml, for {}.", text::join(files, " and "), platforms));
  } else {
    sentences.push_back(
        fmt::format("There is no sandcast.toml, so only the guards and limits were checked in {}, for {}.",
                    text::join(files, " and "), platforms));
  }
  if (check.expectations > 0)
    sentences.push_back("Judged " + text::counted(check.expectations, "listed command") + ".");
  return sentences;
}

std::string outcome_of(const audit::Check& check) {
  const std::size_t warnings = check.count(Level::warning);
  const std::string with = warnings == 0 ? "" : text::counted(warnings, "warning");
  if (check.passed()) return with.empty() ? "Passed" : "Passed, with " + with;
  return "Failed: " + text::counted(check.count(Level::error), "error") + (with.empty() ? "" : ", " + with);
}

// Markdown takes a code span as it stands, apart from the bar that ends a table's cell.
std::string code_span(std::string_view untrusted) {
  const std::string line = text::replace_all(one_line(untrusted, max_message_width), "`", "'");
  return "`" + text::replace_all(line, "|", "\\|") + "`";
}

std::string uri_of(std::string_view file) {
  std::string uri;
  for (const char c : file) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || text::contains("-._~/", std::string_view(&c, 1));
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// SARIF reads brackets as links and braces as placeholders.
std::string sarif_message(std::string_view plain) {
  std::string message;
  for (const char c : printable(plain)) {
    if (c == '[' || c == ']' || c == '\\') message += '\\';
    message.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return message;
}

}  // namespace

std::string check_text(const audit::Check& check, const Style& style) {
  std::string out = wrapped(text::join(basis_of(check), " "), style.width, 0) + "\n\n";
  for (const auto& group : by_fault(check.problems)) {
    const audit::FaultKind& kind = audit::kind_of(group[0].fault);
    const Level level = group[0].level;
    const std::string label = std::string(audit::name_of(level)) + ":";
    const std::string ref = group[0].fault == Fault::access_added ? " " + one_line(check.ref) : "";
    out += fmt::format("{} {} {}\n", level == Level::error ? style.red(label) : style.yellow(label),
                       style.bold(heading_of(group[0].fault) + ref), style.dim(fmt::format("({})", kind.name)));
    // A reviewer has to see every addition.
    const std::size_t limit = !ref.empty()            ? group.size()
                              : level == Level::error ? max_problems_shown
                                                      : max_warning_lines;
    for (const auto& problem : group.first(std::min(limit, group.size()))) {
      const std::string scope = scope_of(problem, check);
      out +=
          fmt::format("  {}:{}: {}{}\n", one_line(problem.file, 200), problem.line,
                      one_line(problem.message, max_message_width), scope.empty() ? "" : style.dim(" (" + scope + ")"));
    }
    if (group.size() > limit) out += fmt::format("  and {} more, which --json lists\n", group.size() - limit);
    if (ref.empty()) out += "  " + wrapped(style.cyan("Fix:") + " " + std::string(kind.fix), style.width, 2) + "\n";
    out += "\n";
  }
  if (!check.ref.empty() && !has_additions(check)) out += "No access was added since " + one_line(check.ref) + ".\n\n";
  return out + (check.passed() ? style.green(outcome_of(check)) : style.red(outcome_of(check))) + ".\n";
}

std::string check_json(const audit::Check& check) {
  JsonWriter json;
  json.object().number("schema", 1).boolean("passed", check.passed()).boolean("has_policy", check.has_policy);
  json.strings("platforms", names_of(check.platforms)).number("expectations", check.expectations);
  if (!check.ref.empty()) json.string("against", check.ref);
  json.array("checked");
  for (const auto& checked : check.checked) {
    json.object().string("target", checked.target).boolean("rendered", checked.file.empty());
    if (!checked.file.empty()) json.string("file", checked.file);
    json.end();
  }
  json.end().array("problems");
  for (const auto& problem : check.problems) {
    const audit::FaultKind& kind = audit::kind_of(problem.fault);
    json.object().string("code", kind.name).string("level", audit::name_of(problem.level));
    if (!problem.target.empty()) json.string("target", problem.target);
    json.strings("platforms", names_of(problem.platforms)).string("message", problem.message);
    json.string("file", problem.file).number("line", problem.line).string("fix", kind.fix).end();
  }
  return json.finish();
}

std::string check_markdown(const audit::Check& check) {
  std::string out =
      fmt::format("## sandcast check\n\n**{}.** {}\n", outcome_of(check), text::join(basis_of(check), " "));
  for (const auto& group : by_fault(check.problems)) {
    const bool is_addition = group[0].fault == Fault::access_added;
    out += fmt::format("\n### {}{} ({})\n\n| Where | What | Platforms |\n|---|---|---|\n", heading_of(group[0].fault),
                       is_addition ? " " + code_span(check.ref) : "", audit::name_of(group[0].level));
    for (const auto& problem : group.first(std::min(max_rows, group.size()))) {
      out += fmt::format("| {} | {} | {}{} |\n", code_span(fmt::format("{}:{}", problem.file, problem.line)),
                         code_span(problem.message), platforms_of(problem.platforms),
                         problem.target.empty() ? "" : " (" + problem.target + ")");
    }
    if (group.size() > max_rows)
      out += fmt::format("\n**And {} more**, which `--json` lists.\n", group.size() - max_rows);
    out += fmt::format("\n{}\n", audit::kind_of(group[0].fault).fix);
  }
  if (!check.ref.empty() && !has_additions(check)) out += "\nNo access was added since " + code_span(check.ref) + ".\n";
  return out;
}

std::string check_sarif(const audit::Check& check, std::string_view version) {
  JsonWriter json;
  json.object().string("$schema", "https://json.schemastore.org/sarif-2.1.0.json").string("version", "2.1.0");
  json.array("runs").object().object("tool").object("driver").string("name", "sandcast").string("version", version);
  json.array("rules");
  for (const auto& kind : audit::fault_kinds()) {
    json.object().string("id", kind.name).object("shortDescription").string("text", kind.summary).end();
    json.object("fullDescription").string("text", std::string(kind.summary) + ".").end();
    json.object("help").string("text", kind.fix).end();
    json.object("defaultConfiguration").string("level", audit::name_of(kind.level)).end().end();
  }
  json.end().end().end().array("results");
  for (const auto& problem : check.problems) {
    const audit::FaultKind& kind = audit::kind_of(problem.fault);
    const std::string scope = scope_of(problem, check);
    json.object().string("ruleId", kind.name).number("ruleIndex", static_cast<std::size_t>(problem.fault));
    json.string("level", audit::name_of(problem.level)).object("message");
    json.string("text", sarif_message(fmt::format("{}: {}{}", kind.summary, problem.message,
                                                  scope.empty() ? "" : " (" + scope + ")")));
    json.end().array("locations").object().object("physicalLocation");
    json.object("artifactLocation").string("uri", uri_of(problem.file)).string("uriBaseId", "%SRCROOT%").end();
    json.object("region").number("startLine", problem.line).end().end().end().end();
    json.object("properties").strings("platforms", names_of(problem.platforms)).end().end();
  }
  return json.finish();
}

}  // namespace sandcast::report
