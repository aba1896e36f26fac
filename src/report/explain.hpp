// Why each rule is there.
#pragma once

#include <string>
#include <vector>

#include "analysis/explanation.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// Everything, in two or three lines a rule.
std::string explain_overview(const analysis::ProjectAnalysis& analysed, const std::vector<analysis::Explained>& rules,
                             const std::vector<Gap>& gaps, const Style& style);

// Each rule with all its evidence.
std::string explain_details(const analysis::ProjectAnalysis& analysed, const std::vector<analysis::Explained>& rules,
                            const Style& style);

// Causes of breaks that no rule is about.
std::string explain_causes(const analysis::ProjectAnalysis& analysed, const analysis::Groups& causes,
                           const Style& style);

std::string explain_json(const analysis::ProjectAnalysis& analysed, const std::vector<analysis::Explained>& rules);

// The array "rules" of that JSON, which the HTML page holds too.
void write_explained(JsonWriter& json, const analysis::ProjectAnalysis& analysed,
                     const std::vector<analysis::Explained>& rules);

}  // namespace sandcast::report
