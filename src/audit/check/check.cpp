#include "audit/check/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/implied_needs.hpp"
#include "audit/check/access.hpp"
#include "audit/check/project_files.hpp"
#include "audit/check/shared_version.hpp"
#include "audit/document.hpp"
#include "audit/reach.hpp"
#include "base/path.hpp"
#include "base/secrets.hpp"
#include "infer/infer.hpp"
#include "model/companion.hpp"
#include "model/rules_file.hpp"
#include "policy/guards.hpp"
#include "policy/limits.hpp"
#include "replay/judge.hpp"

namespace sandcast::audit {
namespace {

// A guard is the same one whether commands or only file tools get past it.
bool is_among(const Difference& one, const std::vector<Difference>& others) {
  return std::any_of(others.begin(), others.end(), [&](const Difference& other) {
    return one.guard.empty() ? other.text == one.text : other.guard == one.guard;
  });
}

std::vector<Evidence> evidence_of(const Setup& setup, Code code) {
  const Finding* finding = setup.findings.find(code);
  return finding != nullptr ? finding->evidence : std::vector<Evidence>();
}

// "write ./x" in place of the made-up machine's paths.
std::string without_neutral_paths(std::string_view words) {
  const Site site = neutral_site(Platform::linux_os);
  return text::replace_all(text::replace_all(words, site.project(), "."), site.home, "~");
}

targets::Options with_off_switches(targets::Options rendering) {
  rendering.off_switches = infer::Engine(MemoryDisk(), {}).off_switches();
  return rendering;
}

class Checker {
 public:
  explicit Checker(const CheckRequest& request)
      : request_(request),
        rendering_(with_off_switches(request.rendering)),
        now_(*request.files, rendering_),
        policy_path_(path::join(site_.project(), policy::policy_file_name)),
        policy_text_(request.files->read(policy_path_).value_or("")) {}

  Check run() {
    check_ = {.has_policy = now_.policy_file().has_value(), .ref = request_.ref, .platforms = request_.platforms};
    choose_targets();
    if (now_.policy_file()) {
      check_.expectations = now_.policy_file()->expect_works.size() + now_.policy_file()->expect_blocked.size();
      limits();
    }
    for (const auto& checked : check_.checked) {
      for (const auto platform : request_.platforms) check_target(checked.target, platform);
    }
    if (request_.earlier != nullptr) compare_with(earlier_version());
    std::stable_sort(check_.problems.begin(), check_.problems.end(), [](const Problem& a, const Problem& b) {
      return a.level != b.level ? a.level < b.level : a.fault < b.fault;
    });
    return std::move(check_);
  }

 private:
  // What the problems reported next are about.
  void turn_to(const std::string& target, Platform platform) {
    target_ = target;
    site_.platform = platform;
  }

  void report(Fault fault, const Evidence& evidence) {
    const bool is_placed = !evidence.file.empty() && path::is_within(evidence.file, site_.project());
    const std::string file = is_placed                                      ? evidence.file
                             : !target_.empty() && now_.has_config(target_) ? SharedVersion::config_of(target_)
                                                                            : policy_path_;
    Problem problem{
        .fault = fault,
        .level = fault == Fault::access_added && request_.fail_on_added ? Level::error : kind_of(fault).level,
        .target = target_,
        .message = without_neutral_paths(evidence.text),
        .file = path::relative(file, site_.project()),
        .line = is_placed && evidence.line > 0 ? evidence.line : main_line(file)};
    auto same = std::find_if(check_.problems.begin(), check_.problems.end(), [&](const Problem& other) {
      return other.fault == fault && other.target == target_ && other.message == problem.message;
    });
    if (same == check_.problems.end()) same = check_.problems.insert(same, std::move(problem));
    if (target_.empty()) same->platforms = request_.platforms;
    if (!target_.empty() && (same->platforms.empty() || same->platforms.back() != site_.platform)) {
      same->platforms.push_back(site_.platform);
    }
  }

  // Where a rule that is not there would belong.
  std::size_t main_line(const std::string& file) const {
    const std::string content = now_.files().read(file).value_or("");
    return std::max<std::size_t>(
        1, file.ends_with(".json") ? line_with(content, "sandbox") : line_with(content, "[permissions."));
  }

  void report(Fault fault, const Difference& difference, const Disk& disk) {
    report(fault, evidence_for(difference.entry, difference.text, site_, disk));
  }

  Evidence in_policy(std::string_view spelled, std::string text) const {
    return {std::move(text), policy_path_, line_with(policy_text_, spelled)};
  }

  void choose_targets() {
    const auto is_an_agents = [](const targets::TargetTraits& traits) {
      return traits.agent && !traits.shared_config.empty();
    };
    Strings chosen;
    for (const auto& target : checked_targets()) {
      if (request_.target.empty() ? now_.has_config(target) : target == request_.target) chosen.push_back(target);
    }
    if (!now_.policy_file() && (chosen.empty() || !now_.has_config(chosen[0]))) {
      throw InputError("", "nothing to check: the project shares no sandcast.toml and no agent config",
                       "Run `sandcast apply --scope project`, and commit what it writes.");
    }
    for (const auto& target : chosen.empty() ? targets::target_names(is_an_agents) : chosen) {
      const std::string file = path::relative(SharedVersion::config_of(target), site_.project());
      check_.checked.push_back(
          {target, std::string(targets::target_named(target).title()), now_.has_config(target) ? file : ""});
    }
  }

  void limits() {
    for (const auto* grants : {&now_.in_force().rejected, &now_.in_force().withheld}) {
      for (const auto& [rule, reason, why_never] : *grants) {
        if (!why_never.empty())
          report(Fault::forbidden_grant,
                 in_policy(rule.target(), fmt::format("{} ({})", rule.portable_id(), why_never)));
      }
    }
  }

  void check_target(const std::string& target, Platform platform) {
    turn_to(target, platform);
    const bool has_config = now_.has_config(target);
    const Sandbox sandbox = has_config ? now_.configured(target, platform) : now_.rendered(target, platform, platform);
    // With no sandbox every guard and expectation fails for that one reason.
    for (const auto& [code, fault] :
         {std::pair(Code::config_rejected, Fault::config_rejected), std::pair(Code::sandbox_off, Fault::sandbox_off)}) {
      const auto all = evidence_of(sandbox.setup, code);
      for (const auto& evidence : all) report(fault, evidence);
      if (!all.empty()) return;
    }
    if (has_config) compare_with_policy(sandbox);
    if (!now_.policy_file()) return;
    unenforced_guards(sandbox.setup);
    expectations(sandbox);
  }

  // The policy's own guards that not even a fresh rendering holds.
  void unenforced_guards(const Setup& setup) {
    const Policy& own = now_.policy_file()->policy;
    const Setup ideal{.enforced = {.files = PathGuards(own, site_).files()}};
    const auto open = guards_lacking(setup, ideal, own, site_);
    if (open.empty()) return;
    const Setup fresh = now_.rendered(target_, site_.platform, site_.platform).setup;
    for (const auto& lacking : guards_lacking(fresh, ideal, own, site_)) {
      if (is_among(lacking, open)) report(Fault::guard_partial, {lacking.text});
    }
  }

  // The config may have been written on either platform, so it is held to what both renderings agree on.
  void compare_with_policy(const Sandbox& sandbox) {
    const Setup& setup = sandbox.setup;
    const Platform other_platform = site_.platform == Platform::macos ? Platform::linux_os : Platform::macos;
    Setup here = now_.rendered(target_, site_.platform, site_.platform).setup;
    const Setup there = now_.rendered(target_, site_.platform, other_platform).setup;

    const auto lacking_there = guards_lacking(setup, there, guards_of_platform(), site_);
    for (const auto& lacking : guards_lacking(setup, here, guards_of_platform(), site_)) {
      report(is_among(lacking, lacking_there) ? Fault::guard_missing : Fault::guard_partial, {lacking.text});
    }
    for (const auto code : {Code::fails_open, Code::bypass_mode, Code::sandbox_weakened}) {
      for (const auto& evidence : evidence_of(setup, code)) {
        report(code == Code::fails_open ? Fault::guard_missing : Fault::exceeds_policy, evidence);
      }
    }
    for (const auto& evidence : evidence_of(setup, Code::silent_escape)) report(Fault::silent_escape, evidence);
    if (!now_.policy_file()) return forbidden_grants(sandbox);
    // A rendering leaves out paths that look personal, which a config may still name if the policy does.
    for (const auto& grant : now_.policy().of(RuleKind::write)) {
      here.enforced.files.writable.push_back({grant.absolute_target(site_)});
    }
    const auto beyond_there = grants_beyond(setup, there, site_);
    for (const auto& beyond : grants_beyond(setup, here, site_)) {
      if (is_among(beyond, beyond_there)) report(Fault::exceeds_policy, beyond, sandbox.disk);
    }
  }

  Policy guards_of_platform() const {
    Policy guards = policy::fixed_guards(site_.platform);
    if (now_.policy_file()) guards.add_all(now_.policy_file()->policy);
    return guards;
  }

  // With no policy to exceed, a config is held to the limits that no policy may pass.
  void forbidden_grants(const Sandbox& sandbox) {
    Setup setup = sandbox.setup;
    review_reach(setup, site_, sandbox.disk, now_.policy());
    for (const auto code :
         {Code::broad_write, Code::network_open, Code::risky_host, Code::broad_exclusion, Code::engine_socket}) {
      for (const auto& evidence : evidence_of(setup, code)) report(Fault::forbidden_grant, evidence);
    }
  }

  void expectations(const Sandbox& sandbox) {
    if (check_.expectations == 0) return;
    const infer::Engine engine(sandbox.disk, {.registries = request_.registries});
    const PathGuards guards(now_.policy(), site_);
    // The companion is each person's own, so no committed config has it.
    Enforced enforced = sandbox.setup.enforced;
    if (targets::target_named(target_).traits().takes_companion)
      enforced.companion = companion_with(now_.policy(), {}, site_.platform);
    for (const bool should_work : {true, false}) {
      for (const auto& command : should_work ? now_.policy_file()->expect_works : now_.policy_file()->expect_blocked) {
        Inference inference = engine.infer({.text = command, .cwd = site_.workspace, .site = &site_});
        analysis::add_guarded_reach(inference, guards.files(), site_, sandbox.disk);
        judge(command, should_work, inference, replay::judge(inference, enforced, guards));
      }
    }
  }

  void judge(const std::string& command, bool should_work, const Inference& inference, const Judgement& judgement) {
    const auto tell = [&](Fault fault, const std::string& outcome) {
      report(fault, in_policy(command, mask_values(fmt::format("`{}` {}", command, outcome), inference.secrets)));
    };

    const std::string unknown = inference.unknowns.empty() ? "" : inference.unknowns[0].what;
    if (should_work && is_stopped(judgement.verdict)) {
      const DeniedNeed& denied = judgement.denied.at(0);
      tell(Fault::expected_to_work, fmt::format("needs {} {}, but {}", name_of(denied.need.kind), denied.need.target,
                                                why_denied(denied, false)));
    } else if (should_work && judgement.verdict == Verdict::unknown) {
      const auto doubt = [&] {
        const DeniedNeed& denied = judgement.denied.at(0);
        return denied.need.maybe ? "may need " + denied.need.target + ", which is denied"
                                 : "may not find its registry, which only a hidden file names";
      };
      tell(Fault::outcome_unknown, unknown.empty() ? doubt() : "has a part whose needs are not known: " + unknown);
    } else if (!should_work && !is_stopped(judgement.verdict)) {
      tell(Fault::expected_blocked, judgement.verdict == Verdict::outside ? "runs outside the sandbox"
                                    : unknown.empty()
                                        ? "is denied nothing that it needs"
                                        : "is denied nothing known; the needs of " + unknown + " are not known");
    }
  }

  SharedVersion earlier_version() const {
    try {
      return {*request_.earlier, rendering_};
    } catch (const InputError& error) {
      throw InputError({request_.ref + ":" + policy::policy_file_name, error.place().line}, error.problem(),
                       "Compare with a ref where that file is sound.");
    }
  }

  void compare_with(const SharedVersion& before) {
    turn_to("", site_.platform);
    compare_policy_files(before.policy_file().value_or(policy::PolicyFile()),
                         now_.policy_file().value_or(policy::PolicyFile()));
    for (const auto& target : checked_targets()) {
      if (!request_.target.empty() && target != request_.target) continue;
      const std::string config = SharedVersion::config_of(target);
      for (const auto platform : request_.platforms) {
        turn_to(target, platform);
        if (now_.has_config(target)) {
          const Sandbox old = before.has_config(target) ? before.configured(target, platform)
                                                        : before.rendered(target, platform, platform);
          compare_configs(now_.configured(target, platform), old.setup, before.has_config(target));
        } else if (before.has_config(target)) {
          report(Fault::access_added, {"the config is gone, and with it every rule that it had", config});
        }
      }
    }
  }

  void compare_policy_files(const policy::PolicyFile& old, const policy::PolicyFile& now) {
    for (const auto& rule : now.policy.rules()) {
      const Rule* earlier = old.policy.find(rule.kind(), rule.target());
      if (earlier == nullptr && !rule.is_guard()) {
        report(Fault::access_added, in_policy(rule.target(), "grants " + rule.portable_id()));
      } else if (earlier != nullptr && earlier->asks && !rule.asks) {
        report(Fault::access_added, in_policy(rule.target(), "no longer asks before `" + rule.target() + "`"));
      }
    }
    for (const auto& rule : old.policy.rules()) {
      if (rule.is_guard() && !now_.policy().has(rule)) {
        report(Fault::access_added, in_policy(traits_of(rule.kind()).list, "drops the guard " + rule.portable_id()));
      }
    }
    for (const auto& command : old.expect_blocked) {
      if (text::is_one_of(command, now.expect_blocked)) continue;
      report(Fault::access_added, in_policy("blocked = ", "no longer expects `" + command + "` to be blocked"));
    }
  }

  void compare_configs(const Sandbox& now, const Setup& old, bool had_config) {
    constexpr std::array<std::pair<Code, std::string_view>, 9> widening{{{Code::sandbox_off, ""},
                                                                         {Code::fails_open, ""},
                                                                         {Code::sandbox_weakened, ""},
                                                                         {Code::bypass_mode, ""},
                                                                         {Code::model_approves, ""},
                                                                         {Code::silent_escape, "approves "},
                                                                         {Code::mcp_server, "the MCP server "},
                                                                         {Code::hook, "the hook "},
                                                                         {Code::plugin, "enables the plugin "}}};
    for (const auto& [code, opening] : widening) {
      const auto earlier = evidence_of(old, code);
      for (const auto& evidence : evidence_of(now.setup, code)) {
        const auto is_same = [&](const Evidence& other) { return other.text == evidence.text; };
        if (std::any_of(earlier.begin(), earlier.end(), is_same)) continue;
        report(Fault::access_added, {std::string(opening) + evidence.text, evidence.file, evidence.line});
      }
    }
    if (now.setup.boundary == Boundary::none) return;
    // Where there was no sandbox, everything that the new one grants is worth a look.
    const Setup baseline = old.boundary != Boundary::none ? old : bare_sandbox();
    for (const auto& added : grants_beyond(now.setup, baseline, site_)) report(Fault::access_added, added, now.disk);
    if (!had_config) return;
    for (const auto& lost : guards_lacking(now.setup, old, denials_of(old, site_), site_)) {
      report(Fault::access_added, {lost.text});
    }
  }

  Setup bare_sandbox() const {
    MemoryDisk empty;
    empty.put_directory(site_.absolute("./.git"));
    return SharedVersion(empty, rendering_).rendered(target_, site_.platform, site_.platform).setup;
  }

  const CheckRequest& request_;
  Site site_ = neutral_site(Platform::linux_os);
  std::string target_;
  targets::Options rendering_;
  SharedVersion now_;
  std::string policy_path_;
  std::string policy_text_;
  Check check_;
};

}  // namespace

std::string_view name_of(Level level) {
  constexpr std::array names{"error", "warning", "note"};
  return names.at(static_cast<std::size_t>(level));
}

const std::vector<FaultKind>& fault_kinds() {
  static const auto kinds = [] {
    const Node file = rules_file("findings.toml");
    std::vector<FaultKind> all;
    for (const Node& row : file["fault"].items) {
      const Level level = row["level"].text == "error"  ? Level::error
                          : row["level"].text == "note" ? Level::note
                                                        : Level::warning;
      all.push_back({row["code"].text, level, row["summary"].text, row["fix"].text});
    }
    return all;
  }();
  return kinds;
}

const FaultKind& kind_of(Fault fault) {
  return fault_kinds().at(static_cast<std::size_t>(fault));
}

std::size_t Check::count(Level level) const {
  return static_cast<std::size_t>(
      std::count_if(problems.begin(), problems.end(), [&](const Problem& each) { return each.level == level; }));
}

Strings checked_targets() {
  return targets::target_names([](const auto& traits) { return !traits.shared_config.empty(); });
}

Check run_check(const CheckRequest& request) {
  try {
    return Checker(request).run();
  } catch (const InputError& error) {
    throw InputError("", without_neutral_paths(error.what()), "");
  }
}

}  // namespace sandcast::audit
