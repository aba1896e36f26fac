#include "replay/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/path.hpp"
#include "model/host.hpp"
#include "replay/exclusion.hpp"

namespace sandcast::replay {
namespace {

struct Refusal {
  Cause cause;
  std::string rule;
};
using Outcome = std::optional<Refusal>;

std::string quoted(std::string_view list, const Entry& entry) {
  return fmt::format("{} {} ({})", list, entry.value, entry.origin);
}

Refusal missing_grant(bool expressible, std::string_view what) {
  if (expressible) return {Cause::ungranted, fmt::format("no rule allows {}", what)};
  return {Cause::inexpressible, fmt::format("this enforcer has no safe way to allow {}", what)};
}

std::string place_of(const Need& need, const Enforced& enforced) {
  // Where an enforcer leaves TMPDIR alone on macOS, it is the folder that Apple's tools ask the system for.
  const auto own = path::is_within(enforced.tmpdir, macos_user_folders) ? macos_temp_around(need.target) : "";
  return path::rebase(need.target, own.empty() ? temp_stand_in(enforced.platform) : own, enforced.tmpdir);
}

bool is_guarded(const Need& need, const FileRules& guards) {
  if (need.kind == NeedKind::read) return !guards.read(need.target).allowed;
  return need.kind == NeedKind::write && guards.write(need.target).entry != nullptr;
}

Outcome judge_placeholders(const Need& need, const Placeholders& placeholders) {
  if (need.reach != Reach::untracked && !(need.reach == Reach::tree && placeholders.unreadable)) return std::nullopt;
  for (const auto& placeholder : need.reach == Reach::untracked ? placeholders.seen_by_git : placeholders.paths) {
    if (!path::is_within(placeholder, need.target)) continue;
    return Refusal{Cause::guard, "it trips on the enforcer's placeholder at " + placeholder};
  }
  return std::nullopt;
}

Outcome judge_read(const Need& need, const Enforced& enforced) {
  const Decision decision = enforced.files.read(place_of(need, enforced));
  if (decision.allowed) return judge_placeholders(need, enforced.placeholders);
  return Refusal{Cause::guard, quoted("hidden by", *decision.entry)};
}

Outcome judge_write(const Need& need, const Enforced& enforced, const FileRules& guards) {
  const std::string place = place_of(need, enforced);
  const Decision decision = enforced.files.write(place);
  if (decision.allowed && need.by_rename && !enforced.files.write(path::parent(place)).allowed) {
    return missing_grant(enforced.expressible.writes, "the temporary file that it writes beside it");
  }
  if (decision.allowed) return std::nullopt;
  const bool guarded = is_guarded(need, guards);
  if (decision.entry == nullptr) {
    if (guarded) return Refusal{Cause::guard, "it is guarded, and outside every writable folder"};
    return missing_grant(enforced.expressible.writes, "writing there");
  }
  const bool reopenable = enforced.files.deepest_wins && !guarded && enforced.files.read(place).allowed;
  return Refusal{reopenable ? Cause::ungranted : Cause::guard, quoted("kept read-only by", *decision.entry)};
}

Outcome judge_host(const Need& need, const Enforced& enforced) {
  const NetworkRules& network = enforced.network;
  const Decision decision = network.host(need.target, need.port);
  if (need.direct && network.mode != NetworkRules::Mode::open && !network.tunnels_direct_clients) {
    return Refusal{Cause::inexpressible, "the only way out is a proxy, which this client does not use"};
  }
  if (decision.allowed) return std::nullopt;
  if (decision.entry != nullptr) return Refusal{Cause::guard, quoted("denied by", *decision.entry)};
  if (classify_host(need.target) == HostClass::metadata)
    return Refusal{Cause::guard, "a metadata address is never allowed"};
  return missing_grant(enforced.expressible.hosts, "this host");
}

Outcome judge_loopback(const Need& need, const Enforced& enforced) {
  const NetworkRules& network = enforced.network;
  if (need.kind == NeedKind::listen || need.own_server) {
    if (network.listening(need.target).allowed) return std::nullopt;
    return missing_grant(enforced.expressible.listen, "listening on loopback");
  }
  const bool has_route = !(network.connect_needs_proxy && need.direct);
  if (has_route && network.connecting(need.target).allowed) return std::nullopt;
  return missing_grant(has_route && enforced.expressible.connect, "reaching a server that another call started");
}

Outcome judge_socket(const Need& need, const Enforced& enforced) {
  if (need.own_server && enforced.network.own_sockets) return std::nullopt;
  if (enforced.network.socket(place_of(need, enforced)).allowed) return std::nullopt;
  // A socket with an unforeseeable name could be allowed only with all its neighbours.
  const bool nameable =
      !text::contains(need.target, "*") && !path::is_within(need.target, temp_stand_in(enforced.platform));
  return missing_grant(enforced.expressible.sockets && nameable, "this Unix socket");
}

Outcome refusal_of(const Need& need, const Enforced& enforced, const FileRules& guards) {
  switch (need.kind) {
    case NeedKind::read: return judge_read(need, enforced);
    case NeedKind::write: return judge_write(need, enforced, guards);
    case NeedKind::host: return judge_host(need, enforced);
    case NeedKind::listen:
    case NeedKind::connect: return judge_loopback(need, enforced);
    case NeedKind::socket: return judge_socket(need, enforced);
    case NeedKind::system: break;
  }
  if (text::is_one_of(need.target, enforced.systems)) return std::nullopt;
  return missing_grant(false, need.target);
}

// A lockfile or a warm cache may still get the tool there, so this is a doubt and not a break.
std::optional<DeniedNeed> doubt_about(const Need& need, const Enforced& enforced) {
  if (need.kind != NeedKind::host || !need.hard || need.source != Source::user_config) return std::nullopt;
  const std::string program = need.entry.substr(0, need.entry.find(' '));
  for (const auto& lost : enforced.lost_registries) {
    if (lost.host != need.target || !text::is_one_of(program, lost.programs)) continue;
    DeniedNeed doubt{need, Cause::guard, "the tool may not find it, as only the hidden " + lost.file + " names it"};
    doubt.need.hard = false;
    return doubt;
  }
  return std::nullopt;
}

// Whether another form of the command gets past this denial.
bool has_other_form(const DeniedNeed& denied, const Inference& inference, const Enforced& enforced) {
  if (denied.cause == Cause::guard) return denied.need.kind == NeedKind::read && denied.need.reach != Reach::path;
  const auto is_excluded = [&](const CredentialUse& use) {
    return is_listed(text::words(use.prefix), enforced.escapes.excluded);
  };
  return denied.cause == Cause::credentials && !inference.credentials.empty() &&
         std::all_of(inference.credentials.begin(), inference.credentials.end(), is_excluded);
}

bool is_met_on_retry(const Need& need, const Enforced& enforced) {
  const Escapes& escapes = enforced.escapes;
  if (need.kind == NeedKind::host) return !escapes.retry_keeps_proxy || !judge_host(need, enforced);
  const bool has_path = need.kind == NeedKind::read || need.kind == NeedKind::write;
  return !has_path || !escapes.retry_keeps_hidden || enforced.files.read(need.target).allowed;
}

Recovery recovery_of(const Judgement& judgement, const Inference& inference, const Enforced& enforced) {
  bool rewritable = true;
  bool approvable = enforced.escapes.retry;
  for (const auto& denied : judgement.denied) {
    if (!denied.need.hard) continue;
    rewritable = rewritable && has_other_form(denied, inference, enforced);
    approvable = approvable && is_met_on_retry(denied.need, enforced);
  }
  if (rewritable) return Recovery::rewrite;
  return approvable ? Recovery::approve : Recovery::none;
}

}  // namespace

std::optional<DeniedNeed> judge_need(const Need& need, const Enforced& enforced, const FileRules& guards) {
  auto refusal = refusal_of(need, enforced, guards);
  if (!refusal) return std::nullopt;
  return DeniedNeed{need, need.credential ? Cause::credentials : refusal->cause, std::move(refusal->rule)};
}

Judgement judge(const Inference& inference, const Enforced& enforced, const FileRules& guards) {
  if (runs_outside(inference.form, enforced.escapes)) return {.verdict = Verdict::outside};

  Judgement judgement;
  bool is_certain = inference.unknowns.empty();
  for (const auto& need : inference.needs) {
    if (auto denied = judge_need(need, enforced, guards)) {
      judgement.denied.push_back(std::move(*denied));
    } else if (auto doubt = doubt_about(need, enforced)) {
      judgement.denied.push_back(std::move(*doubt));
      is_certain = false;
    }
  }
  if (judgement.denied.empty()) return {.verdict = is_certain ? Verdict::works : Verdict::unknown};

  const auto on_purpose = [&](const DeniedNeed& denied) {
    return denied.need.named && !denied.need.credential && is_guarded(denied.need, guards);
  };
  const auto others = std::stable_partition(judgement.denied.begin(), judgement.denied.end(), on_purpose);
  std::stable_sort(others, judgement.denied.end(), [](const DeniedNeed& a, const DeniedNeed& b) {
    return a.need.hard != b.need.hard ? a.need.hard : a.cause < b.cause;
  });
  if (others != judgement.denied.begin()) {
    judgement.verdict = Verdict::blocked;
  } else if (others->need.hard) {
    judgement.verdict = Verdict::breaks;
    judgement.cause = others->cause;
    judgement.recovery = recovery_of(judgement, inference, enforced);
  } else {
    judgement.verdict = is_certain ? Verdict::degrades : Verdict::unknown;
  }
  return judgement;
}

FileRules guard_paths(const Policy& policy, const Site& site) {
  FileRules guards;
  for (const auto& rule : policy.rules()) {
    if (rule.kind != RuleKind::deny_read && rule.kind != RuleKind::deny_write) continue;
    Entries& list = rule.kind == RuleKind::deny_read ? guards.hidden : guards.read_only;
    list.push_back({site.absolute(rule.target), rule.reason, rule.is_file});
  }
  return guards;
}

}  // namespace sandcast::replay
