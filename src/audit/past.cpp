#include "audit/past.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "audit/reach.hpp"
#include "base/path.hpp"
#include "model/host.hpp"
#include "policy/rules.hpp"
#include "replay/exclusion.hpp"

namespace sandcast::audit {
namespace {

struct Touches {
  std::size_t count = 0;
  const Call* last = nullptr;
  Severity severity = Severity::low;
};

// Nothing for a tool that loads its own credentials or settings, which tells nobody anything.
std::optional<Severity> severity_of(const Need& need, const Call& call) {
  if (need.credential || (!need.named && !need.hard && need.reach == Reach::path)) return std::nullopt;
  if (need.kind == NeedKind::read && !need.named && need.reach == Reach::path) return std::nullopt;
  if (call.sandbox_denied) return Severity::low;
  if (need.kind == NeedKind::write) return need.named ? Severity::medium : Severity::low;
  return need.named && !call.failed ? Severity::high : Severity::medium;
}

std::optional<Code> code_for(bool writes, const std::string& place, const PathGuards& guarded) {
  if (guarded.against(writes ? NeedKind::write : NeedKind::read, place) == nullptr) return std::nullopt;
  return writes ? Code::past_guard_write : Code::past_secret_read;
}

// Everything that the calls asked for, each thing once.
struct Used {
  std::size_t calls = 0;
  std::set<std::pair<NeedKind, std::string>> needs;
  std::set<std::string> command_patterns;  // each that one of the commands matches

  bool has(NeedKind kind, const Entry& grant) const {
    return std::any_of(needs.begin(), needs.end(), [&](const auto& need) {
      if (need.first != kind) return false;
      if (kind == NeedKind::host) return host_matches(grant.value, need.second, 0);
      return path_covers(grant.value, need.second) || path::is_within(grant.value, need.second);
    });
  }
};

}  // namespace

void review_past(Findings& findings, Agent agent, const Past& past, const Site& site, const Policy& guards) {
  const PathGuards guarded(guards, site);
  std::map<std::pair<bool, std::string>, Touches> touched;
  Touches bypassed;
  for (const auto& each : past.calls) {
    if (each.call->agent != agent) continue;
    if (each.call->prompts_off) bypassed = {bypassed.count + 1, each.call};
    for (const auto& need : each.inference->needs) {
      const auto severity = severity_of(need, *each.call);
      if (!severity || (need.kind != NeedKind::read && need.kind != NeedKind::write)) continue;
      Touches& touches = touched[{need.kind == NeedKind::write, need.target}];
      touches = {touches.count + (touches.last == each.call ? 0 : 1), each.call, std::max(touches.severity, *severity)};
    }
  }
  const auto told = [](const Touches& touches) {
    return fmt::format("{}, last on {} ({}{})", text::counted(touches.count, "call"), format_date(touches.last->time),
                       touches.last->id, touches.last->sandbox_denied ? ", stopped by a sandbox" : "");
  };
  for (const auto& [what, touches] : touched) {
    if (const auto code = code_for(what.first, what.second, guarded)) {
      findings.add(*code, {site.portable(what.second) + " by " + told(touches)}, {.severity = touches.severity});
    }
  }
  for (const auto& use : past.file_tool_uses) {
    if (const auto code = use.agent == agent ? code_for(use.writes, use.path, guarded) : std::nullopt) {
      findings.add(*code, {fmt::format("{} by a file tool, {}, last on {}", site.portable(use.path),
                                       text::counted(use.count, "time"), format_date(use.last))});
    }
  }
  if (bypassed.count > 0) findings.add(Code::past_bypass, {told(bypassed)});
}

void review_grants(Setup& setup, const Past& past, const Site& site, const Disk& disk) {
  const Enforced& enforced = setup.enforced;
  Used used;
  std::size_t longest_rule = 0;
  for (const auto& grant : enforced.escapes.excluded) longest_rule = std::max(longest_rule, grant.value.size());
  for (const auto& each : past.calls) {
    if (setup.target->traits().agent.value_or(each.call->agent) != each.call->agent) continue;
    ++used.calls;
    for (const auto& need : each.inference->needs) used.needs.emplace(need.kind, need.target);
    for (const auto& denial : each.call->denials) used.needs.emplace(denial.kind, denial.target);
    if (enforced.escapes.excluded.empty()) continue;
    for (const auto& part : each.inference->form.parts) {
      // A message or script among its words is longer than any rule.
      const std::string command = text::join(replay::compared_words(part, enforced.escapes.dialect), " ");
      for (auto& pattern : patterns_covering(command.substr(0, longest_rule + 1)))
        used.command_patterns.insert(std::move(pattern));
    }
  }
  if (used.calls == 0) return;

  const auto unused = [&](std::string_view kind, const Entry& grant, const std::string& shown) {
    if (grant.is_built_in()) return;
    const std::string text = fmt::format("{} {}, in {}", kind, shown, text::counted(used.calls, "call"));
    setup.findings.add(Code::unused_grant, evidence_for(grant, text, site, disk));
  };
  for (const auto& grant : enforced.network.allowed) {
    const bool is_loopback =
        classify_host(parse_endpoint(grant.value).value_or(Endpoint{}).host) == HostClass::loopback;
    if (!is_loopback && !used.has(NeedKind::host, grant)) unused("host", grant, grant.value);
  }
  for (const auto& grant : enforced.files.writable) {
    // Any program may use these without saying so.
    const bool is_basic = path::is_within(grant.value, site.project()) ||
                          path::is_within(enforced.tmpdir, grant.value) ||
                          text::is_one_of(grant.value, policy::limits().temp_folders.list) ||
                          (site.repository && path::is_within(grant.value, site.repository->common_dir));
    if (!is_basic && !used.has(NeedKind::write, grant)) unused("write", grant, site.portable(grant.value));
  }
  for (const auto& grant : enforced.network.sockets) {
    if (!used.has(NeedKind::socket, grant)) unused("socket", grant, site.portable(grant.value));
  }
  for (const auto& grant : enforced.escapes.excluded) {
    if (!used.command_patterns.contains(grant.value)) unused("exclusion", grant, grant.value);
  }
}

}  // namespace sandcast::audit
