// What `sandcast check` prints, in each of its formats.
#pragma once

#include <string>
#include <string_view>

#include "audit/check/check.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

std::string check_text(const audit::Check& check, const Style& style);
std::string check_json(const audit::Check& check);
// GitHub's dialect, for a job summary or a comment. What a project's files say appears only in code spans.
std::string check_markdown(const audit::Check& check);
// SARIF 2.1.0; `version` is sandcast's.
std::string check_sarif(const audit::Check& check, std::string_view version);

}  // namespace sandcast::report
