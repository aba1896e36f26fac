// One rendering for Codex in the making, and the steps that each write one part of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "targets/codex/codex.hpp"
#include "targets/codex/config.hpp"
#include "targets/common/file_plan.hpp"
#include "targets/editing/toml_file.hpp"

namespace sandcast::targets::codex {

inline constexpr const char* own_profile = "sandcast";

// The full key of something in that profile.
Strings in_profile(Strings key);

// The answers to credentials_question(), in order.
enum class Credentials : std::uint8_t {
  hidden,     // every secret is hidden; gh and git over SSH cannot work
  git_hosts,  // all but the logins for git hosts are; gh and git over HTTPS work inside
  readable,   // no secret is hidden; excluded commands run outside
};

struct Edit {
  Edit(const Site& where, const Disk& disk, const Options& given);

  // Whether the user agrees. If not, `without_it` becomes a gap.
  bool agree(const Consent& consent, std::string_view without_it);
  // Whether the sandbox was described by sandbox_mode, or not at all.
  bool was_legacy() const { return config.selector.key != "default_permissions"; }
  bool has_other_worktrees() const;
  Credentials credentials() const;

  const Site& site;
  const Options& options;
  Survey survey;
  GapList gaps_of_reading;  // told when the result is read back
  GapList gaps;
  std::string user_path;
  std::string path;  // of the file that gets the profile
  bool shared;
  TomlFile file;
  Config config;  // as it was, with that file in force
  Rendering rendering;
  Strings private_files;  // to keep out of git
};

// The policy with the read guards that --codex-credentials gives up turned into write guards.
Policy with_credentials(Edit& edit, const Policy& policy);
// Takes out the denials that an earlier, stricter choice made for guards of `whole` that `policy` lacks.
void reopen_credentials(Edit& edit, const Policy& whole, const Policy& policy, const FilePlan& plan);
Strings git_host_tokens();

// The folder that is hidden in place of this secret while its agent is not installed, or "" if there is none. To
// make that folder would be to pass the agent off as installed.
std::string stand_in_folder(const Site& site, std::string_view secret);

FilePlan write_files(Edit& edit, Policy policy);
void write_network(Edit& edit, const Policy& policy);
// Carries the network over as it was, into a profile that only adds guards.
void keep_network(Edit& edit);
void write_environment(Edit& edit, const Policy& policy);
void write_off_switches(Edit& edit);
// The copy of npm's settings that the config then names.
std::optional<RenderedFile> write_npm_copy(Edit& edit, const Policy& policy);
void write_rules(Edit& edit, const Policy& policy, const FilePlan& plan);
void write_companion(Edit& edit, const Policy& policy);

}  // namespace sandcast::targets::codex
