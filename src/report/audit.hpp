// What `sandcast audit` prints.
#pragma once

#include <optional>
#include <string>

#include "audit/scenario.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// Worst first. Unless `in_full`, a finding shows only its first evidence, and a low one only its summary.
std::string audit_text(const audit::Audit& audit, const std::optional<audit::Assessment>& assessment, bool in_full,
                       const Style& style);

// `of_each_project` are documents that this function has made.
std::string audit_json(const audit::Audit& audit, const std::optional<audit::Assessment>& assessment,
                       const Strings& of_each_project = {});

}  // namespace sandcast::report
