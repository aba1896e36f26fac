// What `sandcast allow` shows.
#pragma once

#include "apply/plan.hpp"
#include "companion/journal.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

std::string allow_plan(const Policy& grants, const apply::Plan& plan, const Site& site, const Style& style);
std::string allow_result(const Policy& grants, const apply::Plan& plan, const Style& style);
std::string allow_once_question(const Rule& rule, const companion::JournalEntry& refusal, const Strings& operations,
                                const Style& style);

}  // namespace sandcast::report
