#include "report/apply.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "report/file_diff.hpp"
#include "report/json_writer.hpp"

namespace sandcast::report {
namespace {

using apply::Facet;
using targets::Consent;

constexpr std::size_t max_examples = 6;
constexpr std::size_t max_review_lines = 30;
constexpr std::size_t uncut = 1000;  // wide enough never to cut what someone has to judge

constexpr std::array credential_names{"hidden", "git-hosts", "readable"};

struct FacetWords {
  std::string_view code;
  std::string_view added;
  std::string_view removed;
};

const FacetWords& words_for(Facet facet) {
  static constexpr std::array<FacetWords, 17> words{{
      {"any_host", "reach every host", "no longer reach every host"},
      {"host", "reach", "no longer reach"},
      {"write", "write", "no longer write"},
      {"read", "read", "no longer read"},
      {"listen", "listen on port", "no longer listen on"},
      {"connect", "connect to port", "no longer connect to"},
      {"socket", "use socket", "no longer use"},
      {"system", "use", "no longer use"},
      {"outside", "run outside", "no longer run outside"},
      {"unprompted", "run with no prompt", "prompt again for"},
      {"retry", "ask to rerun a command outside", "no rerun outside, even with approval"},
      {"auto_allow", "run sandboxed commands with no prompt", "prompt for sandboxed commands"},
      {"hidden", "hide", "no longer hide"},
      {"read_only", "keep read-only", "no longer protect"},
      {"denied_host", "refuse", "no longer refuse"},
      {"unset_variable", "unset", "no longer unset"},
      {"asked", "always ask for", "no longer ask for"},
  }};
  return words.at(static_cast<std::size_t>(facet));
}

std::string shown_value(Facet facet, const std::string& value, const Site& site) {
  if (value == "0" && (facet == Facet::listen || facet == Facet::connect)) return "any";
  if (facet == Facet::socket && value == "/") return "every socket";
  const bool is_command = facet == Facet::outside || facet == Facet::unprompted || facet == Facet::asked;
  if (is_command) return "`" + one_line(value, uncut) + "`";
  return path::is_absolute(value) ? shown_path(value, site) : one_line(value, uncut);
}

std::string some_of(Strings items) {
  if (items.size() <= max_examples + 1) return text::join(items, ", ");
  const std::size_t more = items.size() - max_examples;
  items.resize(max_examples);
  return fmt::format("{} and {} more", text::join(items, ", "), more);
}

Strings ids_of(const Policy& policy) {
  Strings ids;
  for (const auto& rule : policy.rules()) ids.push_back(one_line(rule.portable_id()));
  return ids;
}

bool opens_cache(const apply::TargetPlan& planned, const Site& site) {
  const auto is_cache = [&](const std::string& folder) {
    return path::is_within(folder, site.home) && !path::is_within(folder, site.project());
  };
  return std::any_of(planned.access.begin(), planned.access.end(), [&](const apply::AccessChange& change) {
    return change.facet == Facet::write && change.added &&
           std::any_of(change.values.begin(), change.values.end(), is_cache);
  });
}

std::string fate_of(const analysis::Cost& cost) {
  return fmt::format("{} would break ({} with no way round) and {} would run outside", text::with_commas(cost.breaks),
                     text::with_commas(cost.unrecoverable), text::with_commas(cost.outside));
}

void write_cost(JsonWriter& json, std::string_view key, const analysis::Cost& cost) {
  json.object(key).number("calls", cost.calls).number("outside", cost.outside).number("breaks", cost.breaks);
  json.number("unrecoverable", cost.unrecoverable).number("newly_unrecoverable", cost.newly_unrecoverable.count).end();
}

void write_target(JsonWriter& json, const apply::TargetPlan& planned, const analysis::Cost& cost) {
  json.object().string("name", planned.target->name()).string("config", planned.config).array("access");
  for (const auto& change : planned.access) {
    json.object().string("kind", words_for(change.facet).code).boolean("added", change.added);
    json.boolean("widens", change.widens()).strings("values", change.values).end();
  }
  json.end().array("gaps");
  for (const auto& gap : planned.after.gaps) json.object().string("code", gap.code).string("text", gap.text).end();
  json.end();
  write_cost(json, "replayed", cost);
  json.end();
}

}  // namespace

std::string flag_of(Consent consent) {
  constexpr std::array flags{"--trust-project", "--auto-allow", "--open-network"};
  return flags.at(static_cast<std::size_t>(consent));
}

std::string meaning_of(Consent consent) {
  constexpr std::array meanings{
      "Trust this project. The agent reads a project's config only then, and from then on obeys whatever config, "
      "hooks and rules the repository holds.",
      "Auto-approve sandboxed commands. This removes most prompts; a command can then change or delete anything in the "
      "project without asking.",
      "Open Codex's network. Commands then reach the listed hosts through its proxy, and can listen on loopback; "
      "otherwise they have no network at all."};
  return meanings.at(static_cast<std::size_t>(consent));
}

std::string short_fingerprint(const policy::ProjectPolicy& file) {
  return policy::fingerprint_of(file.text).substr(0, 16);
}

std::string ApplyText::paragraph(std::string_view words) const {
  return wrapped(words, style_.width, 0) + "\n";
}

std::string ApplyText::bullet(std::string_view words) const {
  return "  - " + wrapped(words, style_.width, 4) + "\n";
}

std::string ApplyText::interruption(const apply::Interruption& found) const {
  const bool was_undo = found.stage == apply::Backup::Stage::undoing;
  const auto listed = [&](std::string_view label, const Strings& files) {
    Strings shown;
    for (const auto& file : files) {
      if (!path::is_within(file, site_.state_dir())) shown.push_back(shown_path(file, site_));
    }
    return shown.empty() ? "" : bullet(fmt::format("{}: {}", label, text::join(shown, ", ")));
  };
  return style_.yellow(fmt::format("The {}apply of {} was interrupted.", was_undo ? "undo of the " : "",
                                   format_time(found.time))) +
         " Every file is whole, and backed up.\n" + listed(was_undo ? "not restored" : "written", found.applied) +
         listed(was_undo ? "restored" : "not written", found.not_applied) +
         "`sandcast apply` writes what is missing; `sandcast undo` goes back to before it.\n\n";
}

std::string ApplyText::untrusted_policy(const policy::ProjectPolicy& file,
                                        const std::vector<apply::Claim>& claims) const {
  std::string out = paragraph(style_.yellow("You have not accepted this " + shown_path(file.path, site_) + ".") +
                              " It is new here or has changed, so only its guards and refusals count. " +
                              (claims.empty() ? "It grants nothing." : "It would grant:"));
  for (const auto& claim : claims) {
    out += "  " + one_line(claim.rule.portable_id(), std::string::npos);
    if (claim.rule.kind == RuleKind::outside)
      out += claim.rule.asks ? "  (outside the sandbox, asking each time)" : "  (outside the sandbox)";
    if (!claim.why_never.empty()) out += style_.dim("  (ignored: " + one_line(claim.why_never) + ")");
    out += "\n";
  }
  return out + "\n";
}

std::string ApplyText::review_overview(const std::vector<policy::Item*>& pending) const {
  std::string out =
      style_.bold(fmt::format("For review: {} that the history asks for", text::counted(pending.size(), "item"))) +
      "\n";
  std::size_t shown = 0;
  for (const auto* item : pending) {
    if (!item->recommended && shown >= max_review_lines) continue;
    out += fmt::format("  {} {}\n", item->recommended ? style_.green("recommended") : "           ",
                       one_line(item->rule.portable_id(), uncut));
    ++shown;
  }
  if (shown < pending.size()) out += fmt::format("  and {} more that are not recommended\n", pending.size() - shown);
  return out;
}

std::string ApplyText::review_item(const policy::Item& item) const {
  const std::string use = fmt::format("{} in {}", text::counted(item.evidence.calls.size(), "call"),
                                      text::counted(item.evidence.sessions, "session"));
  return fmt::format("\n{}  {}\n", style_.bold(one_line(item.rule.portable_id(), std::string::npos)), style_.dim(use)) +
         bullet(
             fmt::format("{}: {}", item.recommended ? "Recommended" : "Not recommended", one_line(item.why, uncut))) +
         (item.risk.empty() ? "" : bullet("Risk: " + one_line(item.risk, uncut)));
}

std::string ApplyText::consent(Consent consent) const {
  return "\n" + paragraph(meaning_of(consent));
}

std::string ApplyText::credential_choices(const CredentialChoices& choices) const {
  constexpr std::array exposures{
      "This is the default. No command can read your keys and tokens; run gh and git push yourself.",
      "gh and git over HTTPS work where their hosts are allowed, and every command can read and use those logins.",
      "Every command can read ~/.ssh, your tokens and .env, and send them to an allowed host that takes uploads."};
  std::string out = "\n" + style_.bold("Codex and your credentials") + "\n" +
                    paragraph(fmt::format(
                        "Codex hides a secret even from commands that you approve, such as gh and git push. Replaying "
                        "{} under each --codex-credentials choice, with the project trusted and its hosts open:",
                        text::counted(choices[0].calls, "past command")));
  for (std::size_t at = 0; at < choices.size(); ++at)
    out += bullet(fmt::format("{}: {}. {}", credential_names.at(at), fate_of(choices.at(at)), exposures.at(at)));
  return out;
}

std::string ApplyText::codex_check(const apply::CodexCheck& check) const {
  if (!check.found) {
    return paragraph(
        style_.yellow("There is no codex on your PATH to check.") +
        " One too old to have the network_proxy feature ignores the host list, and would open the whole network.");
  }
  return check.problem.empty() ? ""
                               : paragraph(fmt::format("{} {}. Upgrade Codex, then apply again.",
                                                       style_.yellow("Codex's network stays closed:"), check.problem));
}

std::string ApplyText::note_offer() const {
  return "\n" +
         paragraph(
             "gh and git push leave the sandbox only in plain forms: alone, with no cd or redirect. A short note "
             "can tell the agent so. It may ignore the note, so no figure here counts on it; undo removes it.");
}

std::string ApplyText::changes(const apply::Changes& changes) const {
  const std::string state = site_.state_dir();
  const std::string real_state = real_disk().resolve(state);
  std::string out;
  Strings records{"a backup"};
  for (const auto& file : changes.files) {
    if (path::is_within(file.path, state)) {
      records.push_back(file.purpose);
    } else {
      out += file_diff(file, site_, style_) + "\n";
    }
  }
  for (const auto& folder : changes.folders) {
    if (!path::is_within(folder, real_state)) out += style_.bold("Create folder " + shown_path(folder, site_)) + "\n";
  }
  return out + paragraph(fmt::format("{} {}", style_.bold("Keep in " + shown_path(state, site_) + ":"),
                                     text::join(records, "; ")));
}

std::string ApplyText::access(const apply::TargetPlan& planned) const {
  std::string added;
  std::string limited;
  for (const auto& change : planned.access) {
    Strings values;
    for (const auto& value : change.values) values.push_back(shown_value(change.facet, value, site_));
    const FacetWords& words = words_for(change.facet);
    const std::string line = fmt::format("{} {}", change.added ? words.added : words.removed,
                                         change.widens() ? text::join(values, ", ") : some_of(values));
    (change.widens() ? added : limited) += bullet(line);
  }
  const std::string title(planned.target->title());
  std::string out = "\n" + style_.bold(title + (added.empty() ? ": no access added" : ": access added")) +
                    style_.dim(" (beyond today's config with its sandbox on)") + "\n" + added;
  if (!limited.empty()) out += style_.bold(title + ": limits added") + "\n" + limited;
  return out;
}

std::string ApplyText::costs(const apply::TargetPlan& planned, const analysis::Cost& cost, bool strict) const {
  const std::string title(planned.target->title());
  std::string out;
  if (cost.calls > 0)
    out += bullet(
        fmt::format("Of the {} that it was learned from, {}.", text::counted(cost.calls, "command"), fate_of(cost)));
  if (const auto& lost = cost.newly_unrecoverable; lost.count > 0) {
    out +=
        bullet(fmt::format("{} Today {} works or can be approved; afterwards not even approval helps{}. Example: `{}`",
                           style_.yellow(text::counted(lost.count, "command") + " would have no way round."),
                           lost.count == 1 ? "it" : "each", strict ? ", as --strict takes away the rerun outside" : "",
                           one_line(lost.example, 70)));
  }
  for (const auto& guard : cost.guards) {
    const std::string met = guard.calls.count == 0
                                ? ""
                                : fmt::format(" ({}, such as `{}`)", text::counted(guard.calls.count, "command"),
                                              one_line(guard.calls.example, 50));
    out += bullet(fmt::format("Guard on {}{}: {}", printable(some_of(guard.guards)), met, guard.advice));
  }
  if (opens_cache(planned, site_))
    out += bullet(
        "A sandboxed command can change what is in a granted cache, and builds outside the sandbox later run it.");
  if (!out.empty()) out = style_.bold(title + ": what it costs") + "\n" + out;
  if (!planned.after.gaps.empty()) out += style_.bold(title + ": what it does not enforce") + "\n";
  for (const auto& gap : planned.after.gaps) out += bullet(printable(gap.text));
  return out;
}

std::string ApplyText::left_undone(const ApplySummary& summary) const {
  const apply::Request& request = *summary.request;
  const apply::Plan& plan = *summary.plan;
  std::string out;
  if (!summary.has_history)
    out += bullet("No agent history was found for this project, so nothing was learned from one.");
  if (request.policy_file && !request.policy_file->trusted) {
    out += bullet(
        fmt::format("sandcast.toml grants nothing and records no decision until you accept it: --trust-policy {}",
                    short_fingerprint(*request.policy_file)));
  }
  for (const auto consent : summary.declined)
    out += bullet(fmt::format("{}: {}", flag_of(consent), meaning_of(consent)));
  const auto& items = request.proposal.items;
  const auto is_pending = [](const policy::Item& item) { return item.standing == policy::Item::Standing::pending; };
  if (const auto pending = static_cast<std::size_t>(std::count_if(items.begin(), items.end(), is_pending));
      pending > 0) {
    const auto recommended = std::count_if(
        items.begin(), items.end(), [&](const policy::Item& item) { return is_pending(item) && item.recommended; });
    out += bullet(fmt::format(
        "{} ungranted, {} recommended. See `sandcast explain`, then give --accept ID or --accept recommended.",
        text::counted(pending, "review item"), recommended));
  }
  if (!request.prune && !plan.stale.rules().empty()) {
    out += bullet(fmt::format("--prune removes what sandcast granted earlier and the history no longer shows: {}",
                              some_of(ids_of(plan.stale))));
  }
  if (!plan.left_out.empty()) {
    out += bullet("Not recorded in sandcast.toml, which is shared, because it is personal: " +
                  printable(some_of(plan.left_out)));
  }
  if (summary.offers_note)
    out += bullet("--agent-note tells the agent the forms in which gh and git push work. No figure counts on it.");
  return out.empty() ? "" : "\n" + style_.bold("Not included") + "\n" + out;
}

std::string ApplyText::plan(const ApplySummary& summary) const {
  const apply::Plan& plan = *summary.plan;
  if (plan.changes.empty())
    return "Nothing to change: the policy is already applied.\n" + (summary.codex ? codex_check(*summary.codex) : "") +
           left_undone(summary);
  std::string out = changes(plan.changes);
  if (summary.request->prune && !plan.stale.rules().empty()) {
    out += "\n" + paragraph(style_.bold("Pruned,") +
                            " since the history no longer shows them: " + text::join(ids_of(plan.stale), ", "));
  }
  for (std::size_t at = 0; at < plan.targets.size(); ++at) {
    out += access(plan.targets[at]) + costs(plan.targets[at], summary.costs.at(at), summary.request->rendering.strict);
  }
  if (summary.codex) out += codex_check(*summary.codex);
  if (summary.codex_choices) out += credential_choices(*summary.codex_choices);
  return out + left_undone(summary) + "\n";
}

std::string ApplyText::applied(const ApplySummary& summary, const std::string& backup) const {
  const apply::Plan& plan = *summary.plan;
  const bool untrusted =
      std::find(summary.declined.begin(), summary.declined.end(), Consent::trust_project) != summary.declined.end();
  const std::string warning = untrusted ? style_.yellow("Codex ignores its file until the project is trusted:") +
                                              " give --trust-project, or use --scope user.\n"
                                        : "";
  const auto written =
      std::count_if(plan.changes.files.begin(), plan.changes.files.end(),
                    [&](const apply::FileChange& file) { return !path::is_within(file.path, site_.state_dir()); });
  return fmt::format("{} {} written and read back. The backup is {}.\n", style_.green("Applied:"),
                     text::counted(static_cast<std::size_t>(written), "file"), shown_path(backup, site_)) +
         warning + "`sandcast verify` tests the policy in a real sandbox; `sandcast undo` takes it back.\n";
}

std::string apply_json(const ApplySummary& summary, const std::string& backup) {
  const apply::Plan& plan = *summary.plan;
  const apply::Request& request = *summary.request;
  JsonWriter json;
  json.object().number("schema", 1).boolean("applied", !backup.empty()).string("backup", backup);
  json.boolean("interrupted", summary.interruption.has_value()).array("files");
  for (const auto& file : plan.changes.files) {
    if (path::is_within(file.path, request.site.state_dir())) continue;
    json.object()
        .string("path", file.path)
        .string("action", file.before ? "change" : "create")
        .string("diff", hunks_of(file, {}))
        .end();
  }
  json.end().strings("folders", plan.changes.folders).array("targets");
  for (std::size_t at = 0; at < plan.targets.size(); ++at) write_target(json, plan.targets[at], summary.costs.at(at));
  json.end().array("withheld");
  for (const auto consent : summary.declined) json.string({}, flag_of(consent));
  json.end().strings(request.prune ? "pruned" : "stale", ids_of(plan.stale));
  if (request.policy_file && !request.policy_file->trusted)
    json.string("untrusted_policy", short_fingerprint(*request.policy_file));
  if (summary.codex && !summary.codex->problem.empty()) json.string("network_stays_closed", summary.codex->problem);
  if (summary.codex_choices) {
    json.object("codex_credentials");
    for (std::size_t at = 0; at < credential_names.size(); ++at)
      write_cost(json, credential_names.at(at), summary.codex_choices->at(at));
  }
  return json.finish();
}

}  // namespace sandcast::report
