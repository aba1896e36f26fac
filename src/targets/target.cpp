#include "targets/target.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "model/companion.hpp"
#include "targets/common/rendering.hpp"
#include "targets/enforcers.hpp"

namespace sandcast::targets {

const std::vector<const Target*>& all_targets() {
  static const std::vector<const Target*> targets{
      &claude_target(), &codex_target(),     &srt_target(),      &gemini_target(), &nono_target(),
      &docker_target(), &openhands_target(), &seatbelt_target(), &own_sandbox(),
  };
  return targets;
}

bool Options::withholds(const Consent& consent) const {
  return std::find(withheld.begin(), withheld.end(), &consent) != withheld.end();
}

std::string Options::answer_to(const Question& question) const {
  const std::string given = value_of(answers, question.flag);
  return given.empty() ? std::string(question.answers.front().name) : given;
}

bool Target::is_in_use(const Site& site, const Disk& disk) const {
  const auto is_there = [&](const std::string& sign) { return disk.exists(site.absolute(sign)); };
  return (traits_.agent && disk.exists(site.home_of(*traits_.agent))) ||
         std::any_of(traits_.signs.begin(), traits_.signs.end(), is_there);
}

Strings Target::shared_files(const Site& site, const Disk& /*disk*/) const {
  return {site.absolute(traits_.shared_config)};
}

Enforced Target::read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const {
  const Rendering rendering = render(policy, site, disk, options);
  Enforced enforced = read(site, as_written(rendering, disk));
  enforced.gaps.insert(enforced.gaps.begin(), rendering.gaps.begin(), rendering.gaps.end());
  if (enforced.companion.serves(Service::ports) && policy.find(RuleKind::connect, "0") == nullptr)
    std::erase_if(enforced.gaps, [](const Gap& one) { return one.kind.code == gap::linux_loopback.code; });
  GapList gaps;
  for (const auto& path : enforced.placeholders.seen_by_git) {
    gaps.add("git-sees", "`git add -A` still trips over the sandbox's stand-ins for {}. Add files by name.",
             site.portable(path));
  }
  for (const auto& opened : policy.of(RuleKind::dotenv)) {
    if (const Decision read = enforced.allows(opened.absolute(site)); !read.allowed) {
      gaps.add("dotenv-hidden", "Still hidden, by a rule that is not this policy's to take out: {}.",
               opened.target() + " (" + site.portable(read.entry->value) + ")");
    }
  }
  for (const auto& rule : policy.rules()) {
    if (is_for_companion(rule) && !traits_.takes_companion)
      gaps.add("no-companion", "This enforcer has no companion, so these have no effect: {}.", rule.portable_id());
  }
  tell_git_problem(site, disk, gaps);
  gaps.append_to(enforced.gaps);
  return enforced;
}

Consents all_consents() {
  Consents consents;
  for (const Target* target : all_targets())
    consents.insert(consents.end(), target->traits().consents.begin(), target->traits().consents.end());
  return consents;
}

Consents extra_consents() {
  Consents consents = all_consents();
  std::erase_if(consents, [](const Consent* consent) { return !consent->is_extra; });
  return consents;
}

const Target& target_named(std::string_view name) {
  for (const Target* target : all_targets()) {
    if (target->name() == name) return *target;
  }
  throw InputError("--target", "there is no target '" + std::string(name) + "'",
                   "Choose one of " + text::join(target_names(), ", ") + ".");
}

Strings target_names(const std::function<bool(const TargetTraits&)>& passes) {
  Strings names;
  for (const Target* target : all_targets()) {
    if (!passes || passes(target->traits())) names.emplace_back(target->name());
  }
  return names;
}

}  // namespace sandcast::targets
