// Denials in words: a note for the agent, and the list that `why` prints for the user.
#pragma once

#include <string>
#include <vector>

#include "analysis/denials.hpp"
#include "companion/journal.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// The guard with its reason, or else what the enforcer lacks.
std::string rule_behind(const DeniedNeed& denied, const Site& site);

// Another way to do what the judged command does; empty when none is known.
std::string advice_for(const Judgement& judgement);

// With no time and command.
std::vector<companion::JournalEntry> entries_for(const analysis::Denials& denials);

// It quotes nothing that only the command's output has said.
std::string note_for(const analysis::Denials& denials, const std::vector<companion::JournalEntry>& refusals);

// Both take the newest first.
std::string why_text(const std::vector<companion::JournalEntry>& entries, const Site& site, const Style& style);
std::string why_json(const std::vector<companion::JournalEntry>& entries);

}  // namespace sandcast::report
