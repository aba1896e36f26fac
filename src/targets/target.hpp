// One enforcer: reads its config, renders a policy into it, and says what it really enforces. Writes nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.hpp"
#include "model/enforced.hpp"
#include "model/policy.hpp"

namespace sandcast::targets {

enum class Scope : std::uint8_t { local, project, user };

// Steps that widen access beyond the policy's rules. Each is taken only if the user agrees to it by name.
enum class Consent : std::uint8_t { trust_project, auto_allow, open_network };

// Under Codex any read denial keeps even approved commands from the user's credentials.
enum class CodexCredentials : std::uint8_t {
  hidden,     // every secret is hidden; gh and git over SSH cannot work
  git_hosts,  // all but the logins for git hosts are; gh and git over HTTPS work inside
  readable,   // no secret is hidden; excluded commands run outside
};

struct Options {
  std::optional<Scope> scope;  // else the narrowest that the enforcer honours
  bool strict = false;         // no prompted retry outside the sandbox
  std::vector<Consent> withheld;
  CodexCredentials codex_credentials = CodexCredentials::hidden;
  Policy withdrawn;       // grants to take out of the config
  Strings start_folders;  // subfolders that sessions start in, which get placeholders of their own
  std::string image;      // of a container
  bool gvisor = false;
  bool exported = false;  // the config may be used without the rendering's other files, so it must work alone
};

struct RenderedFile {
  std::string path;
  std::string content;  // the whole file, with everything of the user's kept
  std::string purpose;  // one line for the diff
};

struct Rendering {
  std::vector<RenderedFile> files;  // the enforcer's main config first
  Strings folders;                  // must exist for their grants to count
  std::vector<Consent> consents;    // those that these files rely on
  std::vector<Gap> gaps;            // what the target cannot enforce of the policy
};

class Target {
 public:
  virtual ~Target() = default;

  virtual std::string_view name() const = 0;   // as in --target
  virtual std::string_view title() const = 0;  // "Claude Code"

  // The config on `disk`, with the sandbox switched on; with no config, the defaults.
  virtual Enforced read(const Site& site, const Disk& disk) const = 0;

  // The config on `disk` with the policy merged in. An InputError if a file to be edited cannot be parsed.
  virtual Rendering render(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const = 0;

  // What would be enforced once that is written: render, then read back. Holds the gaps of both steps.
  virtual Enforced read_back(const Policy& policy, const Site& site, const Disk& disk, const Options& options) const;
};

// An InputError that lists the names when there is none such.
const Target& target_named(std::string_view name);
Strings target_names();

}  // namespace sandcast::targets
