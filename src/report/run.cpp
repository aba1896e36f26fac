#include "report/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/path.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"
#include "report/wording.hpp"

namespace sandcast::report {
namespace {

using analysis::Obstacle;
using analysis::RunPolicy;
using net::Observation;

constexpr std::size_t notice_width = 100;
constexpr std::size_t obstacles_shown = 8;
constexpr std::size_t changes_shown = 200;
constexpr int dns_port = 53;

std::string_view name_of(sandbox::Change::Kind kind) {
  return std::array{"added", "modified", "deleted"}.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Observation::Result result) {
  return std::array{"allowed", "unlisted", "private_address", "unreachable", "direct"}.at(
      static_cast<std::size_t>(result));
}

std::string said(std::string_view message) {
  return fmt::format("sandcast: {}\n", wrapped(one_line(message, 1000), notice_width, 2));
}

std::string detail(std::string_view label, std::string_view words) {
  return words.empty()
             ? ""
             : fmt::format("    {} {}\n", label, wrapped(one_line(words, 600), notice_width, 5 + label.size()));
}

std::string how_to_grant(const Obstacle& obstacle, const RunPolicy& run_policy) {
  const Rule& grant = *obstacle.grant;
  if (!run_policy.is_given && !run_policy.policy_file.empty() && !obstacle.is_withheld && !run_policy.offline)
    return "sandcast allow " + text::shell_quote(grant.portable_id());
  Strings steps;
  if (!obstacle.is_withheld) {
    const std::string entry = grant.is_file && grant.kind() == RuleKind::write
                                  ? fmt::format("{{ path = \"{}\", file = true }}", grant.target())
                                  : fmt::format("\"{}\"", grant.target());
    steps.push_back(
        fmt::format("add {} to `{}` in {}", entry, traits_of(grant.kind()).list,
                    run_policy.is_given ? run_policy.site.portable(run_policy.policy_file) : "./sandcast.toml"));
  }
  if (!run_policy.is_given && (!steps.empty() || !run_policy.unaccepted.empty())) {
    steps.push_back(
        fmt::format("accept {} with `sandcast apply --target sandcast`", steps.empty() ? "./sandcast.toml" : "it"));
  }
  if (run_policy.offline && grant.kind() == RuleKind::host)
    steps.emplace_back("run without --offline, which drops all hosts");
  std::string sentence = text::join(steps, ", then ") + ".";
  sentence[0] = static_cast<char>(std::toupper(sentence[0]));
  return sentence;
}

std::string fix_for(const Obstacle& obstacle, const RunPolicy& run_policy) {
  if (obstacle.denied.guard != nullptr && !obstacle.grant)
    return "No grant lifts a guard; do this step outside the sandbox.";
  if (!obstacle.never.empty())
    return fmt::format("None: {} is never granted, as {}.", obstacle.grant->portable_id(), obstacle.never);
  if (obstacle.grant) return how_to_grant(obstacle, run_policy);
  return obstacle.denied.need.direct && !obstacle.denied.need.credential
             ? "Make it use $HTTPS_PROXY or $SANDCAST_SOCKS_PROXY, or run it outside the sandbox."
             : "No grant allows it; run this command outside the sandbox.";
}

std::string why_not_started(const sandbox::Job& job, int error) {
  const std::string& program = job.argv.at(0);
  if (error != ENOENT) return std::strerror(error);
  if (text::contains(program, "/") && real_disk().is_file(path::join(job.cwd, program)))
    return "the interpreter that it names was not found";
  return text::contains(program, " ") ? "not found. For a line of shell, give `-- sh -c 'LINE'`." : "not found";
}

// The kernel tells only the command that it met one of these.
std::string limits_in_force(const sandbox::Limits& limits) {
  Strings options;
  if (limits.processes != 0) options.emplace_back("--max-processes");
  if (limits.memory_bytes != 0) options.emplace_back("--max-memory");
  return options.empty() ? ""
                         : said(fmt::format("the command ran under {}; whether it failed for that reason is unknown.",
                                            text::join(options, " and ")));
}

std::string describe(const Obstacle& obstacle, const RunPolicy& run_policy) {
  const Need& need = obstacle.denied.need;
  const bool is_observed = need.source == Source::observed;
  const bool is_lookup = is_observed && need.direct && need.port == dns_port;
  const bool has_path = need.kind == NeedKind::read || need.kind == NeedKind::write || need.kind == NeedKind::socket;
  const std::string target = has_path ? run_policy.site.portable(need.target) : target_of(need, run_policy.site);
  const std::string what = is_lookup ? "a name lookup" : fmt::format("{} {}", name_of(need.kind), target);
  const Rule* guard = obstacle.denied.guard;
  const std::string rule = guard == nullptr
                               ? why_denied(obstacle.denied)
                               : guard->portable_id() + (guard->reason.empty() ? "" : ": " + guard->reason);
  return fmt::format("  {} ({})\n", one_line(what, 300), is_observed ? "seen" : "forecast") +
         detail("for: ", need.because) + detail("rule:", rule) + detail("fix: ", fix_for(obstacle, run_policy)) +
         detail("note:", guard != nullptr ? guard->cost : "");
}

std::string changes_of(const Site& site, const sandbox::Job& job, const std::vector<sandbox::Change>& changes) {
  if (changes.empty()) return said("nothing would have changed.");
  std::string out = said(text::counted(changes.size(), "path") + " would have changed:");
  for (std::size_t i = 0; i < std::min(changes.size(), changes_shown); ++i) {
    std::string place = changes[i].path;
    const bool is_folder = place.ends_with('/');
    if (is_folder) place.pop_back();
    out += fmt::format("  {:8} {}{}\n", name_of(changes[i].kind), one_line(site.portable(place), 300),
                       is_folder ? "/" : "");
  }
  if (changes.size() > changes_shown) {
    out += fmt::format("  and {} more; --log FILE lists all\n", text::with_commas(changes.size() - changes_shown));
  }
  if (!job.keep_dir.empty()) out += said("new and changed files are saved below " + job.keep_dir);
  return out;
}

}  // namespace

std::string run_notices(const RunPolicy& run_policy) {
  std::string out;
  if (!run_policy.unaccepted.empty()) {
    out += said(
        "you have not accepted this sandcast.toml, so it adds only guards. `sandcast apply --target sandcast` shows "
        "its grants.");
  }
  for (const auto& gap : run_policy.enforced.gaps) {
    if (gap.kind.nature == GapKind::Nature::surprise) out += said(gap.text);
  }
  Strings idle;
  for (const auto& rule : run_policy.in_force.fitted.rules()) {
    const bool is_replaced = (path::is_within(rule.target(), "/dev") && !path::is_within(rule.target(), "/dev/shm")) ||
                             path::is_within(rule.target(), "/proc");
    if (is_replaced && (rule.kind() == RuleKind::deny_read || rule.kind() == RuleKind::write))
      idle.push_back(rule.portable_id());
  }
  if (!idle.empty() && run_policy.site.platform == Platform::linux_os)
    out += said("the sandbox has a /dev and a /proc of its own, so these have no effect: " + text::join(idle, ", "));
  return out;
}

std::string run_port_taken(int port) {
  return said(
      fmt::format("port {} cannot be opened on this machine, so only the command itself can reach its server. "
                  "Another program may be listening there.",
                  port));
}

std::string run_exposures(const Site& site, const std::vector<sandbox::Exposure>& exposures) {
  std::string out;
  for (const auto& [place, writable] : exposures) {
    out += said(fmt::format("{} was replaced or created from outside, so its guard was off for a moment. {}",
                            site.portable(place),
                            writable ? "The command could have read or changed it then; check it."
                                     : "The command could have read it then."));
  }
  return out;
}

std::string run_ending(const RunPolicy& run_policy, const sandbox::Job& job, const sandbox::Outcome& outcome) {
  std::string out;
  if (outcome.start_error != 0) {
    out += said(fmt::format("cannot run {}: {}", job.argv.at(0), why_not_started(job, outcome.start_error)));
  }
  // By status, since a shell around the program reports its signal that way.
  if (outcome.status == 128 + SIGXCPU && job.limits.cpu_seconds != 0) {
    out += said("the command used up --max-cpu.");
  } else if (outcome.status == 128 + SIGSYS && run_policy.site.platform == Platform::linux_os) {
    out +=
        said("a bad system call ended the command. The sandbox runs programs of this machine's own architecture only.");
  } else if (outcome.status != 0 && outcome.start_error == 0 && !outcome.interrupted &&
             outcome.replaced_guard.empty()) {
    out += limits_in_force(job.limits);
  }
  if (!outcome.replaced_guard.empty()) {
    out +=
        said(fmt::format("stopped the command: {} was replaced, moved or created from outside, and its guard cannot "
                         "be put back: {}. Check that path, then run the command again.",
                         run_policy.site.portable(outcome.replaced_guard), outcome.why_not_restored));
  }
  if (job.ephemeral) out += changes_of(run_policy.site, job, outcome.changes);
  return out;
}

std::string run_denials(const RunPolicy& run_policy, const sandbox::Outcome& outcome,
                        const std::vector<Obstacle>& obstacles, const std::vector<Observation>& connections) {
  std::string out;
  if (!obstacles.empty()) {
    out += said(fmt::format(
        "the command failed with status {}. {} denies:", outcome.status,
        run_policy.policy_file.empty() ? "The default policy" : run_policy.site.portable(run_policy.policy_file)));
  }
  for (std::size_t i = 0; i < std::min(obstacles.size(), obstacles_shown); ++i)
    out += describe(obstacles[i], run_policy);
  if (obstacles.size() > obstacles_shown) out += fmt::format("  and {} more\n", obstacles.size() - obstacles_shown);
  const auto is_grantable = [](const Obstacle& obstacle) { return obstacle.grant && obstacle.never.empty(); };
  if (run_policy.policy_file.empty() && run_policy.unaccepted.empty() &&
      std::any_of(obstacles.begin(), obstacles.end(), is_grantable)) {
    out += "  A new ./sandcast.toml starts with the two lines `version = 1` and `[policy]`.\n";
  }
  std::size_t shown = 0;
  for (const auto& connection : connections) {
    if (connection.result != Observation::Result::unreachable || ++shown > obstacles_shown) continue;
    out +=
        said(fmt::format("{} is allowed, but could not be reached: {}.", to_string(connection.to), connection.detail));
  }
  return out;
}

std::string run_json(const RunPolicy& run_policy, const sandbox::Outcome& outcome,
                     const std::vector<Observation>& connections) {
  JsonWriter json;
  json.object().number("schema", 1).string("policy", run_policy.policy_file);
  json.number("status", static_cast<std::size_t>(outcome.status)).string("replaced_guard", outcome.replaced_guard);
  json.strings("exposed_guards", outcome.exposed_guards).array("connections");
  for (const auto& connection : connections) {
    json.object().string("target", connection.to.host).number("port", static_cast<std::size_t>(connection.to.port));
    json.string("result", name_of(connection.result))
        .string("detail", connection.detail.empty() ? connection.rule.value : connection.detail);
    json.number("count", connection.count).end();
  }
  json.end().array("changes");
  for (const auto& change : outcome.changes) {
    json.object().string("kind", name_of(change.kind)).string("path", change.path).end();
  }
  return json.finish();
}

}  // namespace sandcast::report
