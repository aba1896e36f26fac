// Turns a policy's path rules into entries that a mount-based sandbox honours. Such a sandbox binds what exists when
// a command starts: it skips a missing or symlinked grant and a wildcard write denial, and it puts a placeholder
// where a guarded path is missing.
#pragma once

#include <vector>

#include "targets/common/gaps.hpp"
#include "targets/common/survey.hpp"
#include "targets/target.hpp"

namespace sandcast::targets {

struct FilePlan {
  Entries writable;
  Entries read_only;
  Entries hidden;   // may hold wildcards
  Entries absent;   // write guards that the sandbox is not given, since they do not exist; may hold wildcards
  Strings folders;  // to create
  std::vector<RenderedFile> stand_ins;
};

// sandbox-runtime's sandbox, which Claude Code embeds, or Codex's.
enum class Engine : std::uint8_t { runtime, codex };

struct PlanRequest {
  Engine engine = Engine::runtime;
  bool shared = false;    // no path is replaced by a personal one that it leads to
  Strings built_ins;      // what the enforcer guards in the project anyway, present or not
  Strings configs;        // files that the rendering brings into being
  bool exported = false;  // see Options
  Entries writable;       // what the enforcer leaves writable already
};

FilePlan plan_files(const Policy& policy, const Survey& survey, const PlanRequest& request, GapList& gaps);

// Whether any of the paths is `path` or lies above it.
bool lies_in(std::string_view path, const Entries& roots);

// The entries, linked and real, that plan_files makes for the withdrawn write grants which the policy lacks.
Strings withdrawn_paths(const Policy& withdrawn, const Policy& policy, Survey& survey);
// The guards that an earlier apply may have written and that have to go, as absolute `hidden` and `read_only` entries:
// those over a dot-env file that is now open, and the one that older versions put on sandcast.toml.
FilePlan withdrawn_guards(const Policy& withdrawn, const Policy& policy, const Site& site);
// For a config that holds in every project, where a rule cannot spare the dot-env file of one.
Policy with_dotenv_closed(Policy policy, GapList& gaps);
// The targets of withdrawn rules of a kind, which the policy lacks.
Strings withdrawn_targets(const Policy& withdrawn, const Policy& policy, RuleKind kind);

}  // namespace sandcast::targets
