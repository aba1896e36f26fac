// What `apply` shows, as text and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apply/codex_check.hpp"
#include "apply/plan.hpp"
#include "apply/transaction.hpp"
#include "report/apply_wording.hpp"

namespace sandcast::report {

// All that is said about one apply, beyond the plan itself.
struct ApplySummary {
  const apply::Request* request = nullptr;
  const apply::Plan* plan = nullptr;
  std::vector<analysis::Cost> costs;               // by position in plan->targets
  std::optional<CredentialChoices> codex_choices;  // when they are still to be shown
  std::vector<targets::Consent> declined;          // would have changed what is written
  std::optional<apply::CodexCheck> codex;          // when its network was to be opened
  bool has_history = true;
  bool offers_note = false;
  std::optional<apply::Interruption> interruption;
};

class ApplyText {
 public:
  ApplyText(const Site& site, const Style& style) : site_(site), style_(style) {}

  std::string interruption(const apply::Interruption& found) const;

  // The diff, the access that it adds, its costs and gaps, and what is left undone.
  std::string plan(const ApplySummary& summary) const;
  std::string applied(const apply::Plan& plan, const std::string& backup) const;

 private:
  std::string paragraph(std::string_view words) const { return as_paragraph(words, style_); }
  std::string bullet(std::string_view words) const { return as_bullet(words, style_); }
  std::string changes(const apply::Changes& changes) const;
  std::string access(const apply::TargetPlan& planned) const;
  std::string costs(const apply::TargetPlan& planned, const analysis::Cost& cost, bool strict) const;
  std::string warnings(const apply::Plan& plan) const;
  std::string left_undone(const ApplySummary& summary) const;

  const Site& site_;
  Style style_;
};

// `backup` is empty when nothing was written.
std::string apply_json(const ApplySummary& summary, const std::string& backup);

}  // namespace sandcast::report
