// The options that several subcommands share, and their translation for analysis/.
#pragma once

#include <string>
#include <vector>

#include "analysis/project_analysis.hpp"
#include "cli/command.hpp"

namespace sandcast::cli {

struct SharedOptions {
  std::string project;
  bool all_projects = false;
  std::string home;
  Strings history;
  std::string since;
  std::string target;
  std::string platform;
  Strings accept;
  Strings registries;
  bool strict = false;
  bool companion = false;
  Environment answers;  // to the enforcers' questions, by flag
  std::string threads;
  bool json = false;

  // A subcommand's own options, followed by these: all of them, or `only` those named.
  std::vector<Option> after(std::vector<Option> own, const Strings& only = {});
  // An InputError for a malformed value.
  analysis::Options resolve() const;
  // The names of those given that a next command needs too, to mean the same policy. --target is left out.
  Strings to_repeat() const;
};

inline Option companion_option(SharedOptions& shared) {
  return {std::string(targets::companion_consent.flag), &shared.companion, "",
          std::string(targets::companion_consent.help)};
}

// --scope, for the subcommands that render a config. Nothing when it was not given.
Option scope_option(std::string& value);
std::optional<targets::Scope> scope_named(std::string_view name);

inline Option consent_option(const targets::Consent& consent, bool& value) {
  return {std::string(consent.flag), &value, "", std::string(consent.help)};
}

// An analysis that is never freed: taking a large one apart just before exit costs a twentieth of the run.
const analysis::ProjectAnalysis& analysis_until_exit(analysis::Options options);

}  // namespace sandcast::cli
