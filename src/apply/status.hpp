// Whether a project's policy is really in force for one agent, and what has drifted since it was applied.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "apply/access.hpp"
#include "targets/target.hpp"

namespace sandcast::apply {

struct Drift {
  enum class Kind : std::uint8_t {
    not_applied,
    not_in_force,  // `text` says why
    unreadable,    // `text` is the error
    unaccepted_policy,
    edited,             // `changes` are what the config allows beyond what apply wrote
    behind,             // `changes` are the guards that another apply would add
    companion_off,      // `text` says why
    bare_worktree,      // `text` is its folder
    unverified_client,  // `text` is its version
  };
  Kind kind;
  std::string text;
  std::vector<AccessChange> changes;

  bool leaves_unprotected() const {
    return kind == Kind::not_applied || kind == Kind::not_in_force || kind == Kind::unreadable;
  }
};

// Empty when all is as it was applied. Reads no history, and asks no client.
std::vector<Drift> drift_of(const targets::Target& target, const Site& site, const Disk& disk);

}  // namespace sandcast::apply
