// What `sandcast allow` shows.
#pragma once

#include "apply/plan.hpp"
#include "companion/guarded_files.hpp"
#include "companion/journal.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

std::string allow_plan(const Policy& grants, const apply::Plan& plan, const Site& site, const Style& style);
std::string allow_result(const Policy& grants, const apply::Plan& plan, const Style& style);
std::string allow_once_question(const Rule& rule, const companion::JournalEntry& refusal, const Strings& operations,
                                const Style& style);

// Every line that changes, with nothing masked in the new ones, since a person vouches for them.
std::string guarded_changes(const std::vector<companion::GuardedChange>& changes, const Site& site, const Style& style);

}  // namespace sandcast::report
