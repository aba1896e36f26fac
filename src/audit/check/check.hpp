// Holds a project's shared agent configs to its sandcast.toml, for both platforms, with no history and no home.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.hpp"
#include "model/site.hpp"
#include "targets/target.hpp"

namespace sandcast::audit {

// As SARIF has them. Only an error fails the check.
enum class Level : std::uint8_t { error, warning, note };
std::string_view name_of(Level level);

enum class Fault : std::uint8_t {
  config_rejected,
  sandbox_off,
  guard_missing,
  exceeds_policy,
  forbidden_grant,
  expected_to_work,
  expected_blocked,
  silent_escape,
  outcome_unknown,
  guard_partial,
  access_added,
};

struct FaultKind {
  std::string name;  // stable
  Level level;
  std::string summary;
  std::string fix;
};
const std::vector<FaultKind>& fault_kinds();
const FaultKind& kind_of(Fault fault);

struct Problem {
  Fault fault = Fault::guard_missing;
  Level level = Level::error;
  std::string target;  // empty when it is about sandcast.toml alone
  std::string message;
  std::string file;  // from the project's root
  std::size_t line = 1;
  std::vector<Platform> platforms;
};

struct Checked {
  std::string target;
  std::string title;
  std::string file;  // empty when the project has no config for it, and the rendered policy was checked
};

struct CheckRequest {
  const Disk* files = nullptr;    // as ProjectFiles lays them out
  const Disk* earlier = nullptr;  // the same at the ref, if one is given
  std::string ref;
  bool fail_on_added = false;
  std::string target;  // empty: each that has a config, else Claude Code and Codex
  std::vector<Platform> platforms;
  Environment registries;
  targets::Options rendering;  // the choices that `apply` was given
};

struct Check {
  bool has_policy = false;
  std::size_t expectations = 0;
  std::string ref;
  std::vector<Platform> platforms;
  std::vector<Checked> checked;
  std::vector<Problem> problems;  // errors first

  std::size_t count(Level level) const;
  bool passed() const { return count(Level::error) == 0; }
};

// Those whose config a project can commit.
Strings checked_targets();

// An InputError when there is nothing to check, or sandcast.toml is malformed.
Check run_check(const CheckRequest& request);

}  // namespace sandcast::audit
