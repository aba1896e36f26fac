#include "policy/review.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/path.hpp"
#include "model/forge.hpp"
#include "model/host.hpp"
#include "policy/dotenv.hpp"
#include "policy/limits.hpp"
#include "policy/rules.hpp"

namespace sandcast::policy {
namespace {

constexpr std::size_t sessions_to_recommend = 2;

bool is_inner_name(std::string_view host) {
  return !text::contains(host, ".") || host.ends_with(".local") || host.ends_with(".internal") ||
         host.ends_with(".lan") || host.ends_with(".home.arpa");
}

bool is_in_other_repository(const Demand& demand, const Site& site, const Disk& disk) {
  if (demand.is_worktree || demand.rule.target() == ".") return false;
  const std::string place = site.absolute(demand.rule.target());
  const Strings& entries = demand.evidence.entries;
  if (std::any_of(entries.begin(), entries.end(), [](const auto& entry) { return entry.starts_with("git "); }))
    return true;
  const auto repository = find_repository(disk, place);
  return text::contains(place + "/", "/.git/") || (repository && !path::is_within(site.home, repository->root));
}

// A reason never to recommend it, however often it was used.
std::string objection_to_demand(const Demand& demand, const Site& site, const Disk& disk) {
  const Rule& rule = demand.rule;
  if (rule.kind() == RuleKind::dotenv) return "it opens the project's secrets to every command";
  if (demand.evidence.source == Source::output)

    return "only a denial in a command's output shows it, and output can be forged";
  if (demand.evidence.source == Source::symlink) return "it is reached through a symlink out of the project";
  if (rule.kind() == RuleKind::socket) return "a socket gives the command the rights of the program behind it";
  if (rule.kind() == RuleKind::outside && limits().risky_exclusions.starts(rule.target()))
    return limits().risky_exclusions.reason;
  if (demand.may_not_exist) return "sandcast knows no such subcommand, and the history does not show that it works";
  // git's own transfers are every day's work, and a person confirms each.
  if (rule.kind() == RuleKind::outside && rule.asks && demand.evidence.calls.size() == 1 &&
      !rule.target().starts_with("git "))
    return "it may change something with your login, and was used only once";
  if (rule.kind() == RuleKind::connect && rule.target() == "0") return "it would open every local port";
  if (rule.kind() == RuleKind::write && is_in_other_repository(demand, site, disk))
    return "it lies in another repository";
  if (!demand.evidence.hard) return "optional: the tool carries on without it, or may not need it";
  if (rule.kind() != RuleKind::host) return "";
  const std::string host = rule.endpoint().host;
  if (is_drop_site(host)) return "it is " + limits().drop_sites.reason;
  if (demand.to_shell) return "what it served was piped into a shell";
  if (demand.upload && demand.evidence.source != Source::project_origin) return "data was uploaded to it";
  if (classify_host(host) == HostClass::public_address) return "it is a bare address";
  return classify_host(host) != HostClass::name || is_inner_name(host) ? "it is a private address" : "";
}

std::string forge_risk(const ForgeAccess& access) {
  if (access.is_public_reading()) return "any command can read public repositories there, but no private one";
  if (access.verb == Verb::read) return "any command can " + std::string(meaning_of(access.verb));
  return fmt::format("a call whose text asks for it can {} as you{}, and so publish whatever it can read",
                     meaning_of(access.verb),
                     is_confirmed_each_time(access.verb) ? ", each time after asking you" : "");
}

bool is_granted(const Demand& demand) {
  const RuleKind kind = demand.rule.kind();
  return demand.by_default && (kind == RuleKind::write || kind == RuleKind::listen || kind == RuleKind::companion ||
                               (kind == RuleKind::host && !is_drop_site(demand.rule.endpoint().host)));
}

}  // namespace

Item assess(const Demand& demand, const Site& site, const Disk& disk) {
  Item item{.rule = demand.rule, .risk = risk_of(demand.rule), .evidence = demand.evidence};
  if (demand.is_worktree) {
    item.risk = "commands can change every checkout in it, and a worktree made later has no guards of its own there";
  }
  if (demand.rule.kind() == RuleKind::dotenv && site.on_disk)
    item.risk += ". " + describe_keys(credential_keys(demand.rule, site, disk));
  if (is_granted(demand)) {
    item.standing = Item::Standing::granted;
    item.why = demand.rule.kind() == RuleKind::companion       ? "it comes with the companion"
               : demand.evidence.source == Source::user_config ? "your own set-up points the tool there"
               : demand.evidence.calls.empty()                 ? "a default of a tool that the project's files name"
                                                               : "a default of a tool that the agent uses";
    return item;
  }
  item.why = objection_to_demand(demand, site, disk);
  if (!item.why.empty()) return item;

  item.recommended = true;
  if (demand.rule.kind() == RuleKind::outside) {
    item.why = demand.rule.command().is_prefix ? "it needs credentials that stay hidden inside the sandbox"
                                               : "a pipe runs outside only when every part of it is excluded";
  } else if (demand.evidence.source == Source::project_origin) {
    item.why = "the project's own remote or registry";
  } else if (demand.sessions.size() >= sessions_to_recommend) {
    item.why = fmt::format("{}used in {} sessions", demand.is_worktree ? "this project's worktrees, " : "",
                           demand.sessions.size());
  } else {
    item.recommended = false;
    item.why = demand.evidence.calls.empty() ? "no command has needed it yet" : "used in one session only";
  }
  return item;
}

std::string objection_to(const Rule& grant, const Site& site, const Disk& disk) {
  if (grant.is_git_data()) return "";
  Demand demand;
  demand.rule = grant;
  demand.evidence.hard = true;
  return objection_to_demand(demand, site, disk);
}

std::string risk_of(const Rule& grant) {
  switch (grant.kind()) {
    case RuleKind::host:
      if (const auto channel = upload_channel(grant.endpoint().host)) return "data can leave: this host " + *channel;
      return "any command can send this host whatever it can read";
    case RuleKind::write:
      if (grant.is_git_data()) return "commands can rewrite local history; hooks and config stay guarded";
      if (text::is_one_of(grant.target(), limits().temp_folders.list))
        return "programs outside the sandbox share this folder";
      return grant.is_file ? "any command can replace this file"
                           : "whatever is put there may later be run by a build outside the sandbox";
    case RuleKind::dotenv: return "every command can read it, and send it to an allowed host that takes uploads";
    case RuleKind::forge: return forge_risk(ForgeAccess::parse(grant.target()).value_or(ForgeAccess()));
    case RuleKind::companion:
      return service_named(grant.target()) ? std::string(traits_of(*service_named(grant.target())).risk) : "";
    case RuleKind::listen:
      return "a command's server may answer on this machine, and on macOS commands can reach every server on it";
    case RuleKind::connect: return "any command can use that local server, with that server's rights";
    case RuleKind::socket: return "a container engine, session bus or terminal multiplexer is a way out of the sandbox";
    case RuleKind::outside:
      if (!grant.command().is_prefix) return "little: " + limits().filters.reason;
      return grant.asks ? "runs with all your rights, each time after asking you"
                        : "runs with all your rights, and is not known to change anything";
    default: return "";
  }
}

}  // namespace sandcast::policy
