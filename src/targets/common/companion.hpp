// The companion's part of a rendering, as far as it is the same for every client.
#pragma once

#include "model/companion.hpp"
#include "targets/common/gaps.hpp"
#include "targets/target.hpp"

namespace sandcast::targets {

bool has_companion(const Target& target, const Site& site, const Disk& disk);
// For any enforcer.
bool has_companion(const Site& site, const Disk& disk);

// Whether it is an exclusion that would take a command past the broker, or past the signing that the policy has.
bool bypasses_broker(const Rule& rule, const Policy& policy);

// The policy and options that a client's config is written with.
struct BesideCompanion {
  BesideCompanion(const Target& target, Policy whole, const Site& site, const Disk& disk, Options given);

  // Adds the companion's own rules, or the gap that some have no effect.
  void finish(Rendering& rendering) const;

  Policy policy;  // without the exclusions that bypass the broker
  Options options;
  std::string folder;
};

// Takes in the rules of a companion whose hooks are in force. `problem` says why they are not, if they are not.
void read_companion(std::string_view enforcer, const std::string& problem, const Site& site, const Disk& disk,
                    Enforced& enforced, GapList& gaps);

// Puts the file into the rendering, in place of an earlier version of it.
void replace_file(Rendering& rendering, RenderedFile file);

}  // namespace sandcast::targets
