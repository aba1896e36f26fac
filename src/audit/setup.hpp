// One agent as its configs really set it up. Unlike a forecast, this does not take its sandbox to be on.
#pragma once

#include <cstdint>
#include <string>

#include "audit/finding.hpp"
#include "base/disk.hpp"
#include "model/enforced.hpp"
#include "targets/target.hpp"

namespace sandcast::audit {

enum class Boundary : std::uint8_t { none, commands, agent };

struct Setup {
  const targets::Target* target = nullptr;
  Strings files;      // the configs that exist
  Findings findings;  // those that the configs show by themselves; its subject is the agent's title

  Boundary boundary = Boundary::none;
  bool disposable = false;  // the agent starts in a fresh container each time
  bool own_kernel = false;  // which runs under gVisor
  Enforced enforced;        // what commands meet; with no boundary, everything is allowed
  // What the agent's file tools refuse, where they act outside the boundary and have rules of their own.
  std::optional<FileRules> file_tools;

  std::string isolation;  // answers to the first and the sixth question
  std::string escapes;
};

Strings audited_targets();

// A faulty config is a finding and not an error.
Setup read_setup(const targets::Target& target, const Site& site, const Disk& disk);

}  // namespace sandcast::audit
