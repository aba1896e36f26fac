// What `apply` says before each of its questions.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "apply/codex_check.hpp"
#include "apply/decisions.hpp"
#include "policy/project_policy.hpp"
#include "report/apply_wording.hpp"

namespace sandcast::report {

// `known` has the ids of the grants in the version of the file that was last applied.
std::string untrusted_policy(const policy::ProjectPolicy& file, const std::vector<apply::Claim>& claims,
                             const std::set<std::string>& known, const Site& site, const Style& style);
std::string review_overview(const std::vector<policy::Item*>& pending, const Style& style);
std::string review_item(const policy::Item& item, const Style& style);
std::string credential_choices(const CredentialChoices& choices, const Style& style);
std::string codex_check(const apply::CodexCheck& check, const Style& style);
std::string note_offer(const Style& style);

}  // namespace sandcast::report
