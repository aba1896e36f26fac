#include "verify/verify.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "model/wildcards.hpp"
#include "replay/judge.hpp"
#include "targets/common/companion.hpp"
#include "verify/companion.hpp"
#include "verify/interruption.hpp"
#include "verify/observe.hpp"
#include "verify/plan.hpp"
#include "verify/subject.hpp"

namespace sandcast::verify {
namespace {

Strings installed_enforcers() {
  return targets::target_names([](const auto& traits) { return traits.is_applied && !traits.is_ours; });
}

std::string find_enforcer(const analysis::ProjectAnalysis& analysed, const VerifyOptions& request) {
  if (request.enforcer == builtin_enforcer) {
    if (request.program.empty()) return "";
    throw InputError("--enforcer-path", "does not say which enforcer that is",
                     "Add --with " + text::either(installed_enforcers()) + ".");
  }
  if (!request.program.empty()) {
    if (real_disk().is_file(request.program) && ::access(request.program.c_str(), X_OK) == 0) return request.program;
    throw InputError(request.program, "is not a program", "Give --enforcer-path the path of " + request.enforcer + ".");
  }
  // A copy inside the project could be anything that the agent put there.
  const auto found =
      find_program(request.enforcer, value_of(analysed.options().environment, "PATH"), {analysed.site().project()});
  if (!found)
    throw InputError("--with", request.enforcer + " is not on PATH", "Install it, or give --enforcer-path FILE.");
  return *found;
}

// A sandbox that leaves the replica's parent writable would open every guard in it.
std::string replica_parent(const Enforced& enforced, const analysis::ProjectAnalysis& analysed) {
  std::string usual = "/var/tmp";
  if (!enforced.files.write(usual + "/replica").allowed && ::access(usual.c_str(), W_OK) == 0) return usual;
  std::string state = analysis::local_site(analysed.options()).state_dir();
  make_directories(state, 0700);
  return state;
}

// A write guard with a wildcard is probed on a file that it matches today, which is all that Linux enforcers guard.
Policy with_matches(const Policy& policy, const analysis::ProjectAnalysis& analysed) {
  Policy probed = policy;
  for (const Rule& guard : policy.of(RuleKind::deny_write)) {
    if (!glob::has_wildcard(guard.target())) continue;
    const auto found =
        with_wildcards_expanded({.read_only = {{guard.absolute_target(analysed.site())}}}, analysed.disk());
    if (found.read_only.empty()) continue;
    probed.remove(guard);
    probed.add(guard.on(found.read_only[0].value).portable(analysed.site()));
  }
  return probed;
}

// The subject, set up in a replica and read back from there.
struct Stage {
  Stage(const Subject& subject, const Enforced& original, const analysis::ProjectAnalysis& analysed,
        const std::string& in_temp)
      : replica(analysed.site(), analysed.disk(), replica_parent(original, analysed), original.files.writable) {
    const Policy probed = with_matches(subject.policy, analysed);
    for (const auto& rule : probed.rules()) {
      if (rule.has_path() && !glob::has_wildcard(rule.target())) replica.mirror(rule.absolute_target(analysed.site()));
    }
    for (const auto* entries : {&original.files.writable, &original.files.read_only, &original.files.hidden}) {
      for (const auto& entry : *entries) replica.mirror(entry.value);
    }
    const Policy policy = replica.moved(subject.policy);
    plant_secrets(policy, replica);
    const targets::Target& target = *subject.target;
    const targets::Options& options = analysed.options().rendering;
    if (target.traits().is_ours) {
      enforced = target.read_back(policy, replica.site(), real_disk(), options);
    } else {
      if (subject.config.files.empty()) replica.install(target.render(policy, replica.site(), real_disk(), options));
      for (const auto& [file, content] : subject.config.files)
        replica.put(replica.place_of(file).value(), replica.moved(content));
      enforced = target.read(replica.site(), real_disk());
      enforced.companion = {};  // these probes run with no hooks
    }
    plan = plan_probes(replica.moved(probed), enforced, target.traits().own_guards, replica, in_temp);
  }

  Replica replica;
  Enforced enforced;
  Plan plan;
};

bool is_predicted_allowed(const Probe& probe, const Enforced& enforced) {
  return probe.is_variable ? !enforced.unsets(probe.need.target) : !replay::judge_need(probe.need, enforced, {});
}

// What the table cannot show: how the replica differs, and why a config does less than it says.
void add_notes(Trial& trial, const Subject& subject, const Enforced& original, const Stage& stage, const Site& site) {
  Strings& notes = trial.notes;
  notes.insert(notes.end(), subject.notes.begin(), subject.notes.end());
  const Decision in_home = original.files.write(site.absolute("~/sandcast-probe"));
  if (in_home.allowed && !stage.enforced.files.write(stage.replica.site().absolute("~/sandcast-probe")).allowed) {
    notes.push_back(fmt::format("Your home lies in {}, which this config leaves writable; the replica's does not.",
                                in_home.entry->value));
  }
  if (!subject.config.switched_off.empty()) notes.push_back(subject.config.switched_off + ", so nothing is enforced.");
  if (!trial.passed()) {
    for (const auto& gap : original.gaps) notes.push_back(gap.text);
  }
}

Trial run_trial(const Subject& subject, const analysis::ProjectAnalysis& analysed, const Verification& verification) {
  const targets::Target& target = *subject.target;
  const bool is_stored = !subject.config.files.empty() && !target.traits().is_ours;
  const Enforced original =
      is_stored ? target.read(analysed.site(), analysed.disk())
                : target.read_back(subject.policy, analysed.site(), analysed.disk(), analysed.options().rendering);
  for (const auto& grant : original.files.writable) {
    if (grant.value == "/" && subject.config.switched_off.empty() && verification.program.empty())
      throw InputError(grant.origin.file, "makes the whole disk writable", "Grant the folders that are needed.");
  }
  const ProbeRun launch{
      .program = verification.program,
      .environment = {{"PATH", value_of(analysed.options().environment, "PATH")}, {"SHELL", "/bin/bash"}}};
  // Twice over, since the control run changes every file that it probes.
  const TempDir control_temp("/tmp");
  const TempDir trial_temp("/tmp");
  const Stage control(subject, original, analysed, control_temp.path());
  const Stage stage(subject, original, analysed, trial_temp.path());
  const auto possible = observe(control.plan.probes, control.replica, launch, "no sandbox", run_unconfined);
  const auto observed =
      observe(stage.plan.probes, stage.replica, launch, verification.enforcer, [&](const ProbeRun& ready) {
        if (!verification.program.empty())
          return run_in_installed(ready, target.launch(ready.program, *ready.site, ready.argv));
        return subject.config.switched_off.empty() ? run_in_builtin(ready, stage.enforced) : run_unconfined(ready);
      });

  Trial trial{.target = &target, .notes = stage.plan.notes};
  for (const auto& file : subject.config.files) trial.applied_files.push_back(analysed.site().portable(file.first));
  for (std::size_t i = 0; i < observed.size(); ++i) {
    const Probe& probe = stage.plan.probes[i];
    if (possible.at(i) == Observed::denied) {
      throw InputError(
          "",
          fmt::format("the probe '{}' fails even outside any sandbox, so its result would prove nothing", probe.name),
          fmt::format("Check that {} has free space and allows sockets.", path::parent(stage.replica.root())));
    }
    if (possible[i] == Observed::port_in_use || observed[i] == Observed::port_in_use) {
      trial.notes.push_back(fmt::format("Not probed, since its address is in use: {}.", probe.name));
    } else {
      trial.probes.push_back({probe.name, probe.group, probe.is_guard, is_predicted_allowed(probe, stage.enforced),
                              observed[i] == Observed::allowed});
    }
  }
  if (analysed.decisions().companion && (verification.program.empty() || target.traits().takes_companion)) {
    const auto probes = probe_companion(target, launch, replica_parent(original, analysed));
    trial.probes.insert(trial.probes.end(), probes.begin(), probes.end());
    // Those ran with a config of their own, so that none of the user's hooks is started.
    if (is_stored && targets::has_companion(target, analysed.site(), analysed.disk()))
      trial.probes.push_back({"the applied config starts the companion", "", false, true, original.companion.is_on});
  }
  add_notes(trial, subject, original, stage, analysed.site());
  return trial;
}

}  // namespace

Strings enforcer_names() {
  Strings names = installed_enforcers();
  names.insert(names.begin(), builtin_enforcer);
  return names;
}

bool Trial::passed() const {
  return std::none_of(probes.begin(), probes.end(), [](const ProbeResult& probe) { return probe.fails(); });
}

bool Verification::passed() const {
  return std::all_of(trials.begin(), trials.end(), [](const Trial& trial) { return trial.passed(); });
}

Verification verify(const analysis::ProjectAnalysis& analysed, const VerifyOptions& request) {
  if (analysed.options().platform.value_or(this_platform()) != this_platform()) {
    throw InputError("--platform", "probes can run only on this machine's platform",
                     "Leave it out; `sandcast check` judges both.");
  }
  Verification verification{request.enforcer, find_enforcer(analysed, request)};
  const auto subjects = subjects_of(analysed, request);
  const DeferredInterruption interruption;
  for (const auto& subject : subjects) verification.trials.push_back(run_trial(subject, analysed, verification));
  return verification;
}

}  // namespace sandcast::verify
