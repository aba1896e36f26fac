// Grants that the user names, seen in the history or not, for every config that has the policy.
#pragma once

#include "apply/plan.hpp"

namespace sandcast::apply {

// From a rule's id, a host, a URL or a path. An InputError when it is none of those.
Rule grant_named(const std::string& word, const std::string& cwd, const Site& site);

// An InputError for a grant that is never made, and when the project has no accepted policy.
Plan plan_allowing(const Policy& grants, const Site& site, const Disk& disk);

}  // namespace sandcast::apply
