// All of one apply that a person has to know before agreeing, on one screen.
#pragma once

#include <string>

#include "report/apply.hpp"

namespace sandcast::report {

// Leaves room, within 60 lines, for the question and the result.
inline constexpr std::size_t screen_lines = 54;

// What is cut to fit is marked. Access that is added is never cut, even if the screen then grows longer.
std::string apply_screen(const ApplySummary& summary, const analysis::ProjectAnalysis& analysed, const Style& style);

}  // namespace sandcast::report
