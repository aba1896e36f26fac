// What `apply` shows and asks.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cost.hpp"
#include "apply/codex_check.hpp"
#include "apply/decisions.hpp"
#include "apply/plan.hpp"
#include "apply/transaction.hpp"
#include "report/terminal.hpp"

namespace sandcast::report {

// The option by which a consent is given.
std::string flag_of(targets::Consent consent);
// What it does, and what that exposes.
std::string meaning_of(targets::Consent consent);

// By CodexCredentials.
using CredentialChoices = std::array<analysis::Cost, 3>;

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
  std::string untrusted_policy(const policy::ProjectPolicy& file, const std::vector<apply::Claim>& claims) const;
  std::string review_overview(const std::vector<policy::Item*>& pending) const;
  std::string review_item(const policy::Item& item) const;
  std::string consent(targets::Consent consent) const;
  std::string credential_choices(const CredentialChoices& choices) const;
  std::string codex_check(const apply::CodexCheck& check) const;
  std::string note_offer() const;

  // The diff, the access that it adds, its costs and gaps, and what is left undone.
  std::string plan(const ApplySummary& summary) const;
  std::string applied(const ApplySummary& summary, const std::string& backup) const;

 private:
  std::string paragraph(std::string_view words) const;
  std::string bullet(std::string_view words) const;
  std::string changes(const apply::Changes& changes) const;
  std::string access(const apply::TargetPlan& planned) const;
  std::string costs(const apply::TargetPlan& planned, const analysis::Cost& cost, bool strict) const;
  std::string left_undone(const ApplySummary& summary) const;

  const Site& site_;
  Style style_;
};

// The digits of a sandcast.toml's fingerprint that --trust-policy takes.
std::string short_fingerprint(const policy::ProjectPolicy& file);

// `backup` is empty when nothing was written.
std::string apply_json(const ApplySummary& summary, const std::string& backup);

}  // namespace sandcast::report
