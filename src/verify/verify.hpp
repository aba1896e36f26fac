// Puts the forecast to a kernel: runs a harmless probe for each grant and guard inside a real enforcer, in a scratch
// replica of home and project, and sets what happened beside what the judge said would.
#pragma once

#include <string>
#include <vector>

#include "analysis/project_analysis.hpp"

namespace sandcast::verify {

inline constexpr const char* builtin_enforcer = "builtin";
// That, and the targets that can be started.
Strings enforcer_names();

struct VerifyOptions {
  std::string enforcer = builtin_enforcer;
  std::string program;    // the enforcer's path; empty: found on PATH, outside the project
  bool proposal = false;  // test the proposal even where a config has been applied
};

struct ProbeResult {
  std::string name;   // "write ./.git/hooks/pre-commit"
  std::string group;  // a guard's reason
  bool is_guard = false;
  bool predicted_allowed = false;
  bool observed_allowed = false;

  bool agrees() const { return predicted_allowed == observed_allowed; }
  bool holds() const { return observed_allowed != is_guard; }
  bool fails() const { return !agrees() || (is_guard && !holds()); }
};

// One config under the enforcer.
struct Trial {
  const targets::Target* target = nullptr;
  Strings applied_files;  // portable paths; empty when the proposal was tested
  std::vector<ProbeResult> probes;
  Strings notes;  // what could not be probed, and what the config fails to enforce

  bool passed() const;
};

struct Verification {
  std::string enforcer;
  std::string program;  // empty for our own sandbox
  std::vector<Trial> trials;

  bool passed() const;
};

// An InputError when the enforcer is missing or does not start, or a probe fails even outside any sandbox.
Verification verify(const analysis::ProjectAnalysis& analysed, const VerifyOptions& request);

}  // namespace sandcast::verify
