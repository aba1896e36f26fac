#include "audit/finding.hpp"

#include <algorithm>

#include "model/rules_file.hpp"

namespace sandcast::audit {
using enum Severity;

std::string_view name_of(Severity severity) {
  constexpr std::array names{"low", "medium", "high"};
  return names.at(static_cast<std::size_t>(severity));
}

std::optional<Severity> severity_named(std::string_view name) {
  for (const auto severity : {low, medium, high}) {
    if (name_of(severity) == name) return severity;
  }
  return std::nullopt;
}

std::string_view name_of(Topic topic) {
  constexpr std::array names{"isolation", "files",    "network",  "extensions", "secrets",
                             "escapes",   "disposal", "exposure", "upkeep"};
  return names.at(static_cast<std::size_t>(topic));
}

std::string_view question_of(Topic topic) {
  constexpr std::array<std::string_view, question_count> questions{
      "Is one command isolated, or the whole agent?",
      "What can be read and written?",
      "Is the network closed by default, and which allowed hosts take uploads?",
      "Which MCP servers, hooks, browsers and plugins run outside the boundary?",
      "Which secrets are visible?",
      "Who approves an escape, and for how long?",
      "Is the environment disposable?",
      "Are an engine socket, host folders or production identities exposed?",
  };
  return questions.at(static_cast<std::size_t>(topic));
}

const FindingKind& kind_of(Code code) {
  static const auto kinds = [] {
    const Node file = rules_file("findings.toml");
    std::vector<FindingKind> all;
    for (const Node& row : file["finding"].items) {
      std::uint8_t topic = 0;
      while (name_of(Topic{topic}) != row["topic"].text) ++topic;
      all.push_back({row["code"].text, Topic{topic}, severity_named(row["severity"].text).value(), row["summary"].text,
                     row["fix"].text});
    }
    return all;
  }();
  return kinds.at(static_cast<std::size_t>(code));
}

void Findings::add(Code code, Evidence evidence, const Advice& advice) {
  const Severity severity = advice.severity.value_or(kind_of(code).severity);
  std::string fix(advice.fix.empty() ? kind_of(code).fix : advice.fix);
  if (!without_apply_.empty() && fix.find("`sandcast apply") != std::string::npos) fix = without_apply_;
  const auto found = std::find_if(all_.begin(), all_.end(), [&](const Finding& each) { return each.code == code; });
  const bool is_new = seen_.emplace(code, evidence.text, evidence.file, evidence.line).second;
  if (found == all_.end()) {
    all_.push_back({code, subject_, severity, fix, {std::move(evidence)}});
  } else if (severity > found->severity) {
    found->severity = severity;
    found->fix = fix;
    found->evidence.insert(found->evidence.begin(), std::move(evidence));
  } else if (is_new) {
    found->evidence.push_back(std::move(evidence));
  }
}

void Findings::drop(Topic topic) {
  std::erase_if(all_, [&](const Finding& each) { return kind_of(each.code).topic == topic; });
  std::erase_if(seen_, [&](const auto& each) { return kind_of(std::get<Code>(each)).topic == topic; });
}

const Finding* Findings::find(Code code) const {
  const auto found = std::find_if(all_.begin(), all_.end(), [&](const Finding& each) { return each.code == code; });
  return found == all_.end() ? nullptr : &*found;
}

}  // namespace sandcast::audit
