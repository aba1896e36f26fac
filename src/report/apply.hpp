// What `apply` shows, as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "apply/plan.hpp"
#include "apply/settlement.hpp"
#include "apply/transaction.hpp"
#include "report/wording.hpp"

namespace sandcast::report {

// All that is said about one apply, beyond the plan itself.
struct ApplySummary {
  const apply::Settlement& settled;
  const apply::Plan& plan;
  bool has_history = true;
  bool was_interrupted = false;
  std::vector<analysis::Cost> costs;  // by position in plan.targets
};

// "reach a.example, b.example", with at most `most` of its values named.
std::string access_phrase(const apply::AccessChange& change, const Site& site, std::size_t most = npos);

class ApplyText {
 public:
  ApplyText(const Site& site, const Style& style) : site_(site), style_(style) {}

  std::string interruption(const apply::Interruption& found) const;

  // The diff, the access that it adds, its costs and gaps, and what is left undone.
  std::string plan(const ApplySummary& summary) const;
  // What makes the result other than the user would take it to be.
  std::string warnings(const apply::Plan& plan) const;
  std::string applied(const apply::Plan& plan, const std::string& backup) const;

 private:
  std::string paragraph(std::string_view words) const { return as_paragraph(words, style_); }
  std::string bullet(std::string_view words) const { return as_bullet(words, style_); }
  std::string changes(const apply::Changes& changes) const;
  std::string access(const apply::TargetPlan& planned) const;
  std::string costs(const apply::TargetPlan& planned, const analysis::Cost& cost, bool strict) const;
  std::string left_undone(const ApplySummary& summary) const;

  const Site& site_;
  Style style_;
};

// Those documents, one for each project.
std::string projects_json(const Strings& documents);
// `backup` is empty when nothing was written.
std::string apply_json(const ApplySummary& summary, const std::string& backup);

}  // namespace sandcast::report
