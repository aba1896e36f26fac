#include "targets/target.hpp"

#include "base/error.hpp"
#include "targets/claude/claude.hpp"
#include "targets/codex/codex.hpp"
#include "targets/common/placeholders.hpp"
#include "targets/container/docker.hpp"
#include "targets/container/openhands.hpp"
#include "targets/gemini/gemini.hpp"
#include "targets/nono/nono.hpp"
#include "targets/sandcast/sandcast.hpp"
#include "targets/seatbelt/seatbelt.hpp"
#include "targets/srt/srt.hpp"

namespace sandcast::targets {
namespace {

const std::vector<const Target*>& all_targets() {
  static const std::vector<const Target*> targets{
      &claude_target(), &codex_target(),     &srt_target(),      &gemini_target(),   &nono_target(),
      &docker_target(), &openhands_target(), &seatbelt_target(), &sandcast_target(),
  };
  return targets;
}

}  // namespace

Enforced Target::read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const {
  const Rendering rendering = render(policy, site, disk, options);
  Enforced enforced = read(site, as_written(rendering, disk));
  enforced.gaps.insert(enforced.gaps.begin(), rendering.gaps.begin(), rendering.gaps.end());
  GapList gaps;
  for (const auto& path : enforced.placeholders.seen_by_git) {
    gaps.add("git-sees", "`git add -A` still trips over the sandbox's stand-ins for {}. Add files by name.",
             site.portable(path));
  }
  gaps.append_to(enforced.gaps);
  return enforced;
}

const Target& target_named(std::string_view name) {
  for (const Target* target : all_targets()) {
    if (target->name() == name) return *target;
  }
  throw InputError("--target", "there is no target '" + std::string(name) + "'",
                   "Choose one of " + text::join(target_names(), ", ") + ".");
}

Strings target_names() {
  Strings names;
  for (const Target* target : all_targets()) names.emplace_back(target->name());
  return names;
}

}  // namespace sandcast::targets
