// What `undo` shows.
#pragma once

#include <optional>
#include <string>

#include "apply/transaction.hpp"
#include "model/site.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// What will be restored and removed, and the later edits that are in the way.
std::string undo_plan(const apply::Undo& plan, const Site& site, const Style& style);

std::string undo_result(const apply::Undo& plan, const apply::Undone& undone, const Site& site, const Style& style);

// `undone` is nothing when nothing was changed.
std::string undo_json(const apply::Undo& plan, const std::optional<apply::Undone>& undone, const Site& site);

}  // namespace sandcast::report
