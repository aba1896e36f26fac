// What earlier applies in a project chose, as its ledger and its configs show.
#pragma once

#include <optional>
#include <vector>

#include "targets/target.hpp"

namespace sandcast::apply {

// The scopes in which an apply for this project wrote that target's config, if that is still there. Narrowest first.
std::vector<targets::Scope> applied_scopes(const targets::Target& target, const Site& site, const Disk& disk);

// What the target would enforce if its configs were still as apply left them; nothing when no backup tells.
std::optional<Enforced> as_last_applied(const targets::Target& target, const Site& site, const Disk& disk);

// Fills in the scope, and each enforcer's answer, where the options leave them open and the earlier applies agree.
void remember_choices(targets::Options& options, std::string_view target_name, const Site& site, const Disk& disk);

}  // namespace sandcast::apply
