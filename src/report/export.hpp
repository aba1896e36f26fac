// What `export` says on standard error, beside the config itself.
#pragma once

#include <string>

#include "report/terminal.hpp"
#include "targets/target.hpp"

namespace sandcast::report {

struct ExportSummary {
  std::string_view title;
  targets::Rendering rendering;  // with the gaps of reading it back too
  Strings saved_as;              // by position in rendering.files; empty without --output
  Strings other_targets;         // that the history uses too
  std::size_t pending = 0;       // review items
  bool has_history = true;
  bool ignores_policy_file = false;
};

std::string export_notes(const ExportSummary& summary, const Site& site, const Style& style);

std::string export_json(const ExportSummary& summary);

}  // namespace sandcast::report
