#include "cli/interview.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "report/apply_questions.hpp"

namespace sandcast::cli {

std::string choice(std::string_view question, const Strings& words) {
  const std::string answer = text::lower(ask(question).value_or("q"));
  return text::is_one_of(answer, words) ? answer.substr(0, 1) : answer;
}

void TerminalInterview::show_unaccepted(const policy::ProjectPolicy& file, const std::vector<policy::SetAside>& claims,
                                        const Policy& known) {
  say(report::untrusted_policy(file, claims, known, site_, style_));
}

void TerminalInterview::review(const std::vector<policy::Item>& pending, policy::Decisions& decisions) {
  say(report::review_overview(pending, style_));
  const bool has_recommended =
      std::any_of(pending.begin(), pending.end(), [](const policy::Item& item) { return item.recommended; });
  const std::string way = choice(
      has_recommended ? "[a]ccept the recommended, go through them [o]ne by one, or leave them for [l]ater? [a/o/L]"
                      : "None is recommended. Go through them [o]ne by one, or leave them for [l]ater? [o/L]",
      {"accept", "one"});
  for (const auto& item : pending) {
    if (way == "a" && item.recommended) decisions.accepted.add(item.rule);
    if (way != "o") continue;
    say(report::review_item(item, style_));
    const std::string answer =
        choice("[y]es, [n]ever, [l]ater, or [q]uit the review? [y/n/L/q]", {"yes", "no", "never", "quit"});
    if (answer == "q") break;
    if (answer == "y" || answer == "n") (answer == "y" ? decisions.accepted : decisions.refused).add(item.rule);
  }
}

bool TerminalInterview::consents(const targets::Consent& consent, const targets::Vetting& vetting) {
  say("\n" + report::as_paragraph(consent.meaning, style_) + report::vetting_text(vetting, style_));
  return confirm(fmt::format("Do that ({})?", consent.flag));
}

std::string TerminalInterview::answer(const apply::Comparison& comparison) {
  say(report::comparison_text(comparison, style_));
  Strings names;
  Strings offered;
  Strings keys;
  for (const auto& [name, exposure] : comparison.question->answers) {
    names.emplace_back(name);
    offered.push_back(fmt::format("[{}]{}", name[0], name.substr(1)));
    keys.emplace_back(1, keys.empty() ? static_cast<char>(std::toupper(name[0])) : name[0]);
  }
  const std::string key = choice(fmt::format("{}? [{}]", text::either(offered), text::join(keys, "/")), names);
  for (const auto& name : names) {
    if (key == name.substr(0, 1)) return name;
  }
  return "";
}

bool TerminalInterview::wants_note() {
  say(report::note_offer(style_));
  return confirm("Add the note?");
}

}  // namespace sandcast::cli
