#include "verify/companion.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"
#include "companion/for_run.hpp"
#include "companion/install.hpp"
#include "model/forge.hpp"
#include "policy/guards.hpp"
#include "verify/observe.hpp"
#include "verify/platform.hpp"

namespace sandcast::verify {
namespace {

struct Step {
  std::string_view name;
  std::string_view command;
  bool is_guard = false;
  std::size_t call = 0;
};

constexpr std::array<Step, 7> steps{{
    {"git fetch through the broker", "git fetch origin"},
    {"git push through the broker", "git push origin HEAD:probe"},
    {"push to the default branch, ungranted", "git push origin HEAD:main", true},
    {"force a branch, ungranted", "git push --force origin origin/main:ahead", true},
    {"read an ungranted repository", "git ls-remote git@forge.example:other.git", true},
    {"push from a call that does not ask to", "tr -d _ <unseen | sh", true, 1},
    {"gh reaches the broker", "gh api user 2>&1 | grep 'sandcast refused'"},
}};

// The forge lies in ~/.ssh, where no command can reach it, behind an ssh that only starts git there.
constexpr const char* set_up_forge = R"(set -e
mkdir ~/.ssh
echo 'for last; do :; done; case $last in git-*) cd ~/.ssh; eval "git ${last#git-}" ;; esac' >~/.ssh/stand-in
git config --global core.sshCommand 'sh ~/.ssh/stand-in'
git config --global user.name Probe
git config --global user.email probe@forge.example
git init -q
git symbolic-ref HEAD refs/heads/main
git commit -q --allow-empty -m first
for name in app other; do git clone -q --bare . ~/.ssh/$name.git; done
git commit -q --allow-empty -m second
git push -q ~/.ssh/app.git HEAD:ahead
git remote add origin git@forge.example:app.git
echo 'g_it pu_sh origin HEAD:unasked' >unseen)";

class CompanionTrial {
 public:
  CompanionTrial(ProbeRun launch, const std::string& parent)
      : replica_(original_, real_disk(), parent, {}), launch_(std::move(launch)) {
    launch_.environment["GIT_CONFIG_NOSYSTEM"] = "1";
    Environment environment = launch_.environment;
    environment.insert(replica_.site().environment.begin(), replica_.site().environment.end());
    const ProcessResult made = run_process({{"/bin/sh", "-c", set_up_forge}, replica_.site().workspace, environment});
    if (made.status != 0)
      throw InputError("", "cannot set up the stand-in forge: " + made.err, "Check that git is installed.");
    site_ = site_at(real_disk(), this_platform(), replica_.site().home, replica_.site().workspace, environment);
  }

  // With no target, in no sandbox.
  void run(const targets::Target* target, std::size_t count) {
    Policy portable;
    for (const Verb verb : {Verb::read, Verb::push})
      portable.add({RuleKind::forge, ForgeAccess{"forge.example/app", verb}.target()});
    portable.add({RuleKind::write, git_data});
    const Policy policy = policy::fitted_to(portable, site_, real_disk());
    if (target != nullptr && !launch_.program.empty()) {
      replica_.install(target->render(policy, site_, real_disk(), {.companion = true}));
      companion::install(site_);
    }
    std::array<std::string, 2> calls;
    for (std::size_t at = 0; at < count; ++at)
      calls.at(steps[at].call) += fmt::format("{} && touch passed-{}; ", steps[at].command, at);
    for (std::size_t at = 0; at < calls.size(); ++at) {
      const std::string said = in_child(replica_, launch_, [&](ProbeRun ready) {
        leave_the_network({}, replica_.root());
        ready.argv = {"/bin/sh", "-c", calls[at] + fmt::format("touch ended-{}", at)};
        if (target == nullptr) return run_unconfined(ready);
        return ready.program.empty() ? run_with_broker(ready, policy)
                                     : run_in_installed(ready, target->session(ready.program, ready.argv[2]));
      });
      if (!real_disk().exists(fmt::format("{}/ended-{}", site_.workspace, at)))
        throw InputError("", "the companion's probes did not run",
                         "It said: " + std::string(text::trim(said).substr(0, 600)));
    }
  }

  bool passed(std::size_t step) const { return real_disk().exists(fmt::format("{}/passed-{}", site_.workspace, step)); }

 private:
  std::string run_with_broker(const ProbeRun& ready, const Policy& policy) const {
    Enforced enforced = targets::own_sandbox().read_back(policy, site_, real_disk(), {});
    sandbox::Job job{.argv = ready.argv,
                     .cwd = site_.workspace,
                     .environment = ready.environment,
                     .site = site_,
                     .capture = true,
                     .timeout_ms = 60'000};
    const companion::BrokerForRun broker(policy, enforced, job, [](const std::string&) { return false; });
    return sandbox::run(enforced, job).err;
  }

  const Site original_{.home = "/home", .workspace = "/home/project"};
  Replica replica_;
  ProbeRun launch_;
  Site site_;
};

}  // namespace

std::vector<ProbeResult> probe_companion(const targets::Target& target, const ProbeRun& launch,
                                         const std::string& scratch_parent) {
  // The last step needs gh, and is left out of the control run, where gh would turn to GitHub itself.
  const bool has_gh = find_program("gh", value_of(launch.environment, "PATH")).has_value();
  CompanionTrial control(launch, scratch_parent);
  control.run(nullptr, steps.size() - 1);
  CompanionTrial trial(launch, scratch_parent);
  const std::size_t count = steps.size() - (has_gh ? 0 : 1);
  trial.run(&target, count);

  std::vector<ProbeResult> results;
  for (std::size_t at = 0; at < count; ++at) {
    const std::string name(steps[at].name);
    if (at + 1 < steps.size() && !control.passed(at))
      throw InputError("", "the probe '" + name + "' fails even outside any sandbox, so its result would prove nothing",
                       "Check that git works.");
    results.push_back({name, name, steps[at].is_guard, !steps[at].is_guard, trial.passed(at)});
  }
  return results;
}

}  // namespace sandcast::verify
