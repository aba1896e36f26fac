#include "replay/judge.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "model/forge.hpp"
#include "model/host.hpp"
#include "replay/approvals.hpp"
#include "replay/exclusion.hpp"

namespace sandcast::replay {
namespace {

struct Refusal {
  Cause cause;
  Barrier barrier;
  Entry entry;
  bool is_final = false;  // no service of the companion's gets past it
};
using Outcome = std::optional<Refusal>;

Refusal missing_grant(bool expressible) {
  return expressible ? Refusal{Cause::ungranted, Barrier::no_grant}
                     : Refusal{Cause::inexpressible, Barrier::inexpressible};
}

// Where a path in $TMPDIR lies under this enforcer. Nothing for any other.
std::optional<std::string> in_real_temp(const std::string& target, const Enforced& enforced) {
  // Where an enforcer leaves TMPDIR alone on macOS, it is the folder that Apple's tools ask the system for.
  const auto own = macos_temp_around(target);
  const auto temp =
      !own.empty() && path::is_within(enforced.tmpdir, macos_user_folders) ? own : temp_stand_in(enforced.platform);
  return path::is_within(target, temp) ? std::optional(path::rebase(target, temp, enforced.tmpdir)) : std::nullopt;
}

// The mounts that a tool trips over as it goes through a folder.
std::vector<const Strings*> mounts_in_reach(const Need& need, const Placeholders& placeholders) {
  switch (need.reach) {
    case Reach::untracked: return {&placeholders.seen_by_git};
    case Reach::swept: return {&placeholders.seen_by_git, &placeholders.swept_by_git};
    case Reach::ignored: return {&placeholders.seen_by_git, &placeholders.swept_by_git, &placeholders.ignored_by_git};
    case Reach::tree:
      if (placeholders.unreadable) return {&placeholders.paths, &placeholders.hidden_files};
      return {&placeholders.hidden_files};
    case Reach::unignored:
      if (const auto found = placeholders.unignored.find(need.details->ignore_file);
          found != placeholders.unignored.end())
        return {&found->second};
      break;
    default: break;
  }
  return {};
}

Outcome judge_placeholders(const Need& need, const Placeholders& placeholders) {
  for (const Strings* mounts : mounts_in_reach(need, placeholders)) {
    for (const auto& mount : *mounts) {
      if (path::is_within(mount, need.target)) return Refusal{Cause::guard, Barrier::placeholder, {mount}};
    }
  }
  return std::nullopt;
}

Outcome judge_read(const Need& need, const std::string& place, const Enforced& enforced) {
  const Decision decision = enforced.read(place);
  if (decision.allowed) return judge_placeholders(need, enforced.placeholders);
  // A tool is content with a stand-in for its settings; whoever names the file wants the real one.
  const auto is_its = [&](const StandIn& stand_in) { return stand_in.path.empty() && stand_in.hidden == need.target; };
  if (!need.named && std::any_of(enforced.stand_ins.begin(), enforced.stand_ins.end(), is_its)) return std::nullopt;
  return Refusal{Cause::guard, Barrier::entry, *decision.entry};
}

// A worktree's pointer is guarded along with all else in it, so it stands for them.
Outcome judge_worktrees_below(const std::string& place, const Enforced& enforced) {
  for (const FileRules* rules : {&enforced.files, &enforced.companion.files}) {
    for (const auto& guard : rules->read_only) {
      const bool is_configured = rules == &enforced.files;
      if (guard.value.ends_with("/.git") && guard.value != place && path::is_within(guard.value, place) &&
          guard.is_built_in() != is_configured)
        return Refusal{Cause::guard, Barrier::entry, guard, is_configured};
    }
  }
  return std::nullopt;
}

Outcome judge_write(const Need& need, const std::string& place, const Enforced& enforced, const PathGuards& guards) {
  const Decision decision = enforced.write(place);
  if (decision.allowed && need.by_rename && !enforced.write(path::parent(place)).allowed) {
    return enforced.expressible.writes ? Refusal{Cause::ungranted, Barrier::closed_folder} : missing_grant(false);
  }
  // A formatter that is pointed at the whole project changes only the files that it understands.
  const bool sweeps = need.reach == Reach::tree && enforced.write(path::parent(place)).allowed;
  if (decision.allowed) return sweeps ? judge_worktrees_below(place, enforced) : std::nullopt;
  const bool guarded = guards.against(need.kind, need.target) != nullptr;
  if (decision.entry == nullptr) {
    if (guarded) return Refusal{Cause::guard, Barrier::guard};
    return missing_grant(enforced.expressible.writes);
  }
  const bool reopenable = enforced.files.deepest_wins && !guarded &&
                          enforced.companion.files.write(place).entry == nullptr && enforced.files.read(place).allowed;
  return Refusal{reopenable ? Cause::ungranted : Cause::guard, Barrier::entry, *decision.entry};
}

Outcome judge_host(const Need& need, const Enforced& enforced) {
  const NetworkRules& network = enforced.network;
  const Decision decision = network.host(need.target, need.port);
  if (need.direct && network.mode != NetworkRules::Mode::open) {
    return Refusal{Cause::inexpressible, Barrier::proxy_only};
  }
  if (decision.allowed) return std::nullopt;
  if (decision.entry != nullptr) return Refusal{Cause::guard, Barrier::entry, *decision.entry};
  if (classify_host(need.target) == HostClass::metadata) return Refusal{Cause::guard, Barrier::metadata_address};
  return missing_grant(enforced.expressible.hosts);
}

Outcome judge_loopback(const Need& need, const Enforced& enforced) {
  const NetworkRules& network = enforced.network;
  if (need.kind == NeedKind::listen || need.own_server) {
    if (!network.listening(need.target).allowed) return missing_grant(enforced.expressible.listen);
    if (need.proxied && network.proxies_loopback) return Refusal{Cause::inexpressible, Barrier::loopback_by_proxy};
    return std::nullopt;
  }
  if (enforced.companion.carries(need.target).allowed) return std::nullopt;
  const bool has_route = !(network.connect_needs_proxy && need.direct);
  if (has_route && network.connecting(need.target).allowed) return std::nullopt;
  const bool could_be_carried = enforced.companion.serves(Service::ports) && need.target != "0";
  return missing_grant(could_be_carried || (has_route && enforced.expressible.connect));
}

Outcome judge_socket(const Need& need, const std::string& place, const Enforced& enforced) {
  if (need.own_server && enforced.network.own_sockets) return std::nullopt;
  if (enforced.network.socket(place).allowed) return std::nullopt;
  // A socket with an unforeseeable name could be allowed only with all its neighbours.
  const bool nameable =
      !text::contains(need.target, "*") && !path::is_within(need.target, temp_stand_in(enforced.platform));
  return missing_grant(enforced.expressible.sockets && nameable);
}

Outcome refusal_of(const Need& need, const Enforced& enforced, const PathGuards& guards) {
  const auto moved = in_real_temp(need.target, enforced);
  const std::string& place = moved ? *moved : need.target;
  switch (need.kind) {
    case NeedKind::read: return judge_read(need, place, enforced);
    case NeedKind::write: return judge_write(need, place, enforced, guards);
    case NeedKind::host: return judge_host(need, enforced);
    case NeedKind::listen:
    case NeedKind::connect: return judge_loopback(need, enforced);
    case NeedKind::socket: return judge_socket(need, place, enforced);
    case NeedKind::forge: return enforced.companion.allows(need.target).allowed ? Outcome() : missing_grant(true);
    case NeedKind::system: break;
  }
  if (enforced.meets(need.target)) return std::nullopt;
  return missing_grant(false);
}

// A lockfile or a warm cache may still get the tool there, so this is a doubt and not a break.
std::optional<DeniedNeed> doubt_about(const Need& need, const Enforced& enforced) {
  if (need.kind != NeedKind::host || !need.hard || need.source != Source::user_config) return std::nullopt;
  const std::string program = need.entry.substr(0, need.entry.find(' '));
  for (const auto& lost : enforced.lost_registries) {
    if (lost.host != need.target || !text::is_one_of(program, lost.programs)) continue;
    DeniedNeed doubt{need, Cause::guard, Barrier::hidden_registry, {lost.file}};
    doubt.need.hard = false;
    return doubt;
  }
  return std::nullopt;
}

bool is_switched_off(const Need& need, const Enforced& enforced) {
  const auto& set = enforced.set_env;
  return need.details && need.details->off_switch &&
         std::find(set.begin(), set.end(), *need.details->off_switch) != set.end();
}

// Whether the command fails, or ends otherwise than it would, once this enforcer denies it that.
bool is_fatal(const Need& need, const Enforced& enforced) {
  if (need.kind == NeedKind::host && !need.direct && enforced.network.refusal_ends_command) return true;
  return need.hard && !(need.if_regular && enforced.files.hides_with_device);
}

// Whether the companion can put the new version in place. It creates and removes no file that is itself a mount.
bool can_be_put_in_place(const Need& need, const std::string& file, const Enforced& enforced) {
  const auto& incoming = need.details->incoming;
  const auto is_in = [&](const Strings& files) { return std::binary_search(files.begin(), files.end(), file); };
  const std::string place = path::join(need.target, file);
  if (!incoming || is_in(incoming->contested) || !enforced.read(place).allowed) return false;
  const auto is_in_its_way = [&](const std::string& placeholder) { return path::is_within(place, placeholder); };
  return !is_in(incoming->come_or_go) ||
         (!enforced.write(path::parent(place)).allowed &&
          std::none_of(enforced.placeholders.paths.begin(), enforced.placeholders.paths.end(), is_in_its_way));
}

// A need of its own for one of the listed files below each denial: the first that the companion cannot change, else
// the first.
std::vector<Need> listed_files_at_risk(const Need& need, const Enforced& enforced) {
  std::vector<Need> found;
  const Strings& files = *need.details->files;
  const bool is_served = enforced.companion.serves(Service::guarded_files);
  const auto add_below = [&](const Entry& denial) {
    const std::string pattern = path::relative(denial.value, need.target);
    const std::string start = pattern.substr(0, pattern.find_first_of("*?["));
    std::optional<Need> one;
    for (auto file = std::lower_bound(files.begin(), files.end(), start);
         file != files.end() && file->starts_with(start); ++file) {
      if (!path_covers(pattern, *file)) continue;
      one = need;
      one->target = path::join(need.target, *file);
      one->reach = Reach::path;
      one->is_file = true;
      one->service = can_be_put_in_place(need, *file, enforced) ? Service::guarded_files : Service::none;
      if (!is_served || one->service == Service::none) break;
    }
    if (one && std::none_of(found.begin(), found.end(), [&](const Need& other) { return other.target == one->target; }))
      found.push_back(std::move(*one));
  };
  for (const FileRules* rules : {&enforced.files, &enforced.companion.files}) {
    for (const Entries* denials : {&rules->read_only, &rules->hidden}) {
      for (const auto& denial : *denials) {
        if (denial.value != need.target && path::is_within(denial.value, need.target)) add_below(denial);
      }
    }
  }
  return found;
}

std::optional<DeniedNeed> judge_forge_use(const Need& use, const Enforced& enforced) {
  if (enforced.companion.allows(use.target).allowed) return std::nullopt;
  DeniedNeed denied{use};
  const auto access = ForgeAccess::parse(use.target);
  const bool is_read = access && access->verb == Verb::read && !access->is_public_reading();
  const bool if_public =
      is_read && enforced.companion.allows(ForgeAccess::public_reading(access->host()).target()).allowed;
  // What is fetched with no login is taken to be public, as it is with no companion.
  if (is_read && !use.credential && (if_public || enforced.network.host(access->host(), 0).allowed))
    return std::nullopt;
  if (access && !if_public) return denied;
  denied.barrier = access ? Barrier::unless_public : Barrier::unnamed;
  denied.need.maybe = true;
  denied.need.hard = false;
  return denied;
}

// Whether another form of the command gets past this denial.
bool has_other_form(const DeniedNeed& denied, const Inference& inference, const Enforced& enforced) {
  if (denied.barrier == Barrier::loopback_by_proxy) return true;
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
  if (need.kind == NeedKind::forge) return !escapes.retry_keeps_hidden;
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

std::optional<DeniedNeed> judge_need(const Need& need, const Enforced& enforced, const PathGuards& guards) {
  auto refusal = refusal_of(need, enforced, guards);
  if (!refusal || is_switched_off(need, enforced) || (!refusal->is_final && enforced.companion.serves(need.service)))
    return std::nullopt;
  DeniedNeed denied{need, need.credential ? Cause::credentials : refusal->cause, refusal->barrier,
                    std::move(refusal->entry), guards.against(need.kind, need.target)};
  const bool is_fatal_here = is_fatal(need, enforced);
  denied.need.maybe = need.maybe || (is_fatal_here && !need.hard && need.sometimes);
  denied.need.hard = is_fatal_here && !denied.need.maybe;

  return denied;
}

Judgement judge(const Inference& inference, const Enforced& enforced, const PathGuards& guards) {
  if (runs_outside(inference.form, enforced.escapes)) return {.verdict = Verdict::outside};

  Judgement judgement;
  bool is_certain = inference.unknowns.empty();
  const auto weigh = [&](const Need& need) {
    if (auto denied = judge_need(need, enforced, guards)) {
      is_certain = is_certain && !denied->need.maybe;
      judgement.denied.push_back(std::move(*denied));
    } else if (auto doubt = doubt_about(need, enforced)) {
      judgement.denied.push_back(std::move(*doubt));
      is_certain = false;
    }
  };
  for (const auto& use : inference.forge) {
    if (!enforced.companion.is_on || !use.hard) continue;
    if (auto denied = judge_forge_use(use, enforced)) {
      is_certain = is_certain && !denied->need.maybe;
      judgement.denied.push_back(std::move(*denied));
    } else if (const auto access = ForgeAccess::parse(use.target)) {
      judgement.is_confirmed = judgement.is_confirmed || is_confirmed_each_time(access->verb);
    }
  }
  for (const auto& need : inference.needs) {
    if (need.brokered && enforced.companion.is_on) continue;
    if (need.reach != Reach::listed) {
      weigh(need);
    } else {
      for (const auto& file : listed_files_at_risk(need, enforced)) {
        weigh(file);
        if (enforced.companion.serves(file.service) && !enforced.write(file.target).allowed)
          judgement.is_confirmed = true;
      }
    }
  }
  const auto is_hard = [](const DeniedNeed& denied) { return denied.need.hard; };
  if (std::none_of(judgement.denied.begin(), judgement.denied.end(), is_hard) &&
      waits_for_confirmation(inference.form, enforced.escapes)) {
    const Need removal{.kind = NeedKind::system, .target = "forced-removal", .because = "rm with -f"};
    judgement.denied.push_back({removal, Cause::inexpressible, Barrier::confirmation});
  }
  if (judgement.denied.empty()) {
    judgement.verdict = is_certain ? Verdict::works : Verdict::unknown;
    return judgement;
  }

  const auto on_purpose = [&](const DeniedNeed& denied) {
    return denied.need.named && !denied.need.credential && denied.guard != nullptr;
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

}  // namespace sandcast::replay
