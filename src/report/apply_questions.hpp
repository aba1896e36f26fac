// What `apply` says before each of its questions.
#pragma once

#include <string>
#include <vector>

#include "apply/settlement.hpp"
#include "policy/project_policy.hpp"
#include "report/wording.hpp"

namespace sandcast::report {

// `known` has the grants in the version of the file that was last applied.
std::string untrusted_policy(const policy::ProjectPolicy& file, const std::vector<policy::SetAside>& claims,
                             const Policy& known, const Site& site, const Style& style);
std::string review_overview(const std::vector<policy::Item>& pending, const Style& style);
std::string review_item(const policy::Item& item, const Style& style);
std::string comparison_text(const apply::Comparison& comparison, const Style& style);
std::string vetting_text(const targets::Vetting& vetting, const Style& style);
std::string note_offer(const Style& style);

}  // namespace sandcast::report
