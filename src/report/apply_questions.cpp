#include "report/apply_questions.hpp"

#include <fmt/format.h>
#include <utility>

#include "policy/dotenv.hpp"
#include "policy/limits.hpp"
#include "policy/review.hpp"
#include "report/file_diff.hpp"

namespace sandcast::report {
namespace {

constexpr std::size_t max_review_lines = 30;

std::string claim_line(const policy::SetAside& claim, bool is_new, const Site& site, const Style& style) {
  std::string out = (is_new ? style.yellow("+ ") : "  ") + one_line(claim.rule.portable_id(), npos);
  if (!claim.why_never.empty()) return out + style.dim("  (ignored: " + one_line(claim.why_never) + ")") + "\n";
  if (claim.rule.kind() == RuleKind::outside)
    out += policy::must_ask(claim.rule) ? "  (outside the sandbox, asking each time)" : "  (outside the sandbox)";
  if (const std::string objection = policy::objection_to(claim.rule, site, real_disk()); !objection.empty())
    out += style.yellow("  (not recommended: " + one_line(objection) + ")");
  if (claim.rule.kind() == RuleKind::dotenv)
    out +=
        "\n    " + one_line(policy::describe_keys(policy::credential_keys(claim.rule, site, real_disk())), npos) + ".";
  return out + "\n";
}

}  // namespace

std::string untrusted_policy(const policy::ProjectPolicy& file, const std::vector<policy::SetAside>& claims,
                             const Policy& known, const Site& site, const Style& style) {
  const char* lead =
      known.empty() ? "It would grant:" : "It would grant, with + marking what is new since you last applied it:";
  std::string out = as_paragraph(style.yellow("You have not accepted this " + shown_path(file.path, site) + ".") +
                                     " It is new here or has changed, so it adds only guards and refusals. " +
                                     (claims.empty() ? "It grants nothing." : lead),
                                 style);
  for (const auto& claim : claims) out += claim_line(claim, !known.empty() && !known.has(claim.rule), site, style);
  const Policy guards = file.file.policy.only(Effect::guard);
  if (!guards.rules().empty()) out += as_paragraph("Its guards: " + text::join(portable_ids(guards), ", "), style);
  return out + "\n";
}

std::string review_overview(const std::vector<policy::Item>& pending, const Style& style) {
  std::string out =
      style.bold(fmt::format("For review: {} that the history asks for", text::counted(pending.size(), "item"))) + "\n";
  std::size_t shown = 0;
  std::string purpose;
  for (const auto& item : pending) {
    if (!item.recommended && shown >= max_review_lines) continue;
    if (std::exchange(purpose, item.purpose()) != item.purpose()) out += "  " + one_line(purpose) + "\n";
    out += fmt::format("    {}{}\n", one_line(item.rule.portable_id(), npos),
                       item.recommended ? style.green("  recommended") : "");
    ++shown;
  }
  if (shown < pending.size()) out += fmt::format("  and {} more that are not recommended\n", pending.size() - shown);
  return out;
}

std::string review_item(const policy::Item& item, const Style& style) {
  const std::string use = fmt::format("{} in {}", text::counted(item.evidence.calls.size(), "call"),
                                      text::counted(item.evidence.sessions, "session"));
  return fmt::format("\n{}  {}\n", style.bold(one_line(item.rule.portable_id(), npos)), style.dim(use)) +
         as_bullet(
             fmt::format("{}: {}", item.recommended ? "Recommended" : "Not recommended", one_line(item.why, npos)),
             style) +
         (item.risk.empty() ? "" : as_bullet("Risk: " + one_line(item.risk, npos), style));
}

std::string comparison_text(const apply::Comparison& comparison, const Style& style) {
  const targets::Question& question = *comparison.question;
  const std::string replayed = text::counted(comparison.costs.at(0).calls, "past command");
  std::string out =
      "\n" + style.bold(question.title) + "\n" + as_paragraph(text::replace_all(question.lead, "{}", replayed), style);
  for (std::size_t at = 0; at < question.answers.size(); ++at) {
    const auto& [name, exposure] = question.answers[at];
    out += as_bullet(fmt::format("{}: {}. {}", name, fate_of(comparison.costs.at(at)), exposure), style);
  }
  return out;
}

std::string vetting_text(const targets::Vetting& vetting, const Style& style) {
  return vetting.warning.empty() ? "" : as_paragraph(style.yellow(vetting.warning) + " " + vetting.detail, style);
}

std::string note_offer(const Style& style) {
  return "\n" +
         as_paragraph(
             "gh and git push leave the sandbox only in plain forms: alone, with no cd or redirect. A short note "
             "can tell the agent so. It may ignore the note, so no figure here counts on it; undo removes it.",
             style);
}

}  // namespace sandcast::report
