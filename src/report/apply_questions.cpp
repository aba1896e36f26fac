#include "report/apply_questions.hpp"

#include <fmt/core.h>

#include "report/file_diff.hpp"

namespace sandcast::report {
namespace {

constexpr std::size_t max_review_lines = 30;

std::string claim_line(const apply::Claim& claim, bool is_new, const Style& style) {
  std::string out = (is_new ? style.yellow("+ ") : "  ") + one_line(claim.rule.portable_id(), npos);
  if (!claim.why_never.empty()) return out + style.dim("  (ignored: " + one_line(claim.why_never) + ")") + "\n";
  if (claim.rule.kind == RuleKind::outside)
    out += claim.rule.asks ? "  (outside the sandbox, asking each time)" : "  (outside the sandbox)";
  if (!claim.objection.empty()) out += style.yellow("  (not recommended: " + one_line(claim.objection) + ")");
  return out + "\n";
}

}  // namespace

std::string untrusted_policy(const policy::ProjectPolicy& file, const std::vector<apply::Claim>& claims,
                             const std::set<std::string>& known, const Site& site, const Style& style) {
  const char* lead =
      known.empty() ? "It would grant:" : "It would grant, with + marking what is new since you last applied it:";
  std::string out = as_paragraph(style.yellow("You have not accepted this " + shown_path(file.path, site) + ".") +
                                     " It is new here or has changed, so only its guards and refusals count. " +
                                     (claims.empty() ? "It grants nothing." : lead),
                                 style);
  for (const auto& claim : claims)
    out += claim_line(claim, !known.empty() && !known.contains(claim.rule.portable_id()), style);
  Policy guards;
  for (const auto& rule : file.file.policy.rules()) {
    if (is_guard(rule.kind)) guards.add(rule);
  }
  if (!guards.rules().empty()) out += as_paragraph("Its guards: " + text::join(portable_ids(guards), ", "), style);
  return out + "\n";
}

std::string review_overview(const std::vector<policy::Item*>& pending, const Style& style) {
  std::string out =
      style.bold(fmt::format("For review: {} that the history asks for", text::counted(pending.size(), "item"))) + "\n";
  std::size_t shown = 0;
  for (const auto* item : pending) {
    if (!item->recommended && shown >= max_review_lines) continue;
    out += fmt::format("  {} {}\n", item->recommended ? style.green("recommended") : "           ",
                       one_line(item->rule.portable_id(), npos));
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

std::string credential_choices(const CredentialChoices& choices, const Style& style) {
  constexpr std::array exposures{
      "This is the default. No command can read your keys and tokens; run gh and git push yourself.",
      "gh and git over HTTPS work where their hosts are allowed, and every command can read and use those logins.",
      "Every command can read ~/.ssh, your tokens and .env, and send them to an allowed host that takes uploads."};
  std::string out =
      "\n" + style.bold("Codex and your credentials") + "\n" +
      as_paragraph(
          fmt::format("Codex hides a secret even from commands that you approve, such as gh and git push. Replaying "
                      "{} under each --codex-credentials choice, with the project trusted and its hosts open:",
                      text::counted(choices[0].calls, "past command")),
          style);
  for (std::size_t at = 0; at < choices.size(); ++at)
    out +=
        as_bullet(fmt::format("{}: {}. {}", credential_names.at(at), fate_of(choices.at(at)), exposures.at(at)), style);
  return out;
}

std::string codex_check(const apply::CodexCheck& check, const Style& style) {
  if (!check.found) {
    return as_paragraph(
        style.yellow("There is no codex on your PATH to check.") +
            " One too old to have the network_proxy feature ignores the host list, and would open the whole network.",
        style);
  }
  if (check.problem.empty()) return "";
  return as_paragraph(fmt::format("{} {}. Upgrade Codex, then apply again.",
                                  style.yellow("Codex's network stays closed:"), check.problem),
                      style);
}

std::string note_offer(const Style& style) {
  return "\n" +
         as_paragraph(
             "gh and git push leave the sandbox only in plain forms: alone, with no cd or redirect. A short note "
             "can tell the agent so. It may ignore the note, so no figure here counts on it; undo removes it.",
             style);
}

}  // namespace sandcast::report
