// One command's needs and verdicts.
#pragma once

#include <string>

#include "analysis/inspection.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

std::string inspect_text(const analysis::ProjectAnalysis& analysed, const analysis::Inspection& inspection,
                         const Style& style);
std::string inspect_json(const analysis::ProjectAnalysis& analysed, const analysis::Inspection& inspection);

}  // namespace sandcast::report
