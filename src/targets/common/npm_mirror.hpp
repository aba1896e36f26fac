// Hiding ~/.npmrc for its tokens also hides the registry that it names, and npm then turns to one that is not granted.
// An enforcer that can set a variable points npm at a copy without tokens. The copy stands in for npm's global file,
// not the user's: outside the sandbox ~/.npmrc then still counts, and `npm login` puts no token into the copy.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/npmrc.hpp"
#include "targets/common/gaps.hpp"
#include "targets/editing/value.hpp"
#include "targets/target.hpp"

namespace sandcast::targets {

inline constexpr const char* npm_copy_variable = "NPM_CONFIG_GLOBALCONFIG";

// Whether that variable's value was written by sandcast.
bool is_npm_copy(std::string_view path);

class NpmMirror {
 public:
  // `variables` is the table of those that the enforcer's config sets for commands.
  NpmMirror(const Policy& policy, const Site& site, const Disk& disk, const Value& variables = {})
      : NpmMirror(policy.find(RuleKind::deny_read, "~/.npmrc") != nullptr, site, disk, variables) {}

  // Adds the registries that npm cannot find under that config to its lost ones.
  static void find_lost(Enforced& enforced, const Site& site, const Disk& disk, const Value& variables = {});

  // The copy for that config to name in the variable; nothing if none is needed or, with a gap, possible.
  std::optional<RenderedFile> copy_for(const std::string& config, bool shared, const Options& options,
                                       GapList& gaps) const;

  // Tells of the registries that nothing else names. `remedy` comes after the one that always works.
  void tell_lost(GapList& gaps,
                 std::string_view remedy = ", or set it in a variable such as NPM_CONFIG_REGISTRY") const;
  // The same where commands get none of the user's variables.
  void tell_lost_in_container(GapList& gaps);

 private:
  NpmMirror(bool is_hidden, const Site& site, const Disk& disk, const Value& variables);
  bool is_named_elsewhere(const NpmSetting& registry) const;
  void tell_lost(const NpmSetting& registry, std::string_view remedy, GapList& gaps) const;
  void tell_logins(GapList& gaps) const;
  std::string global_file() const;

  const Site& site_;
  const Disk& disk_;
  std::string npmrc_;
  std::vector<NpmSetting> registries_;  // empty unless npm would look for them in a hidden file
  Environment variables_;               // npm's, by the key that they set
  bool in_container_ = false;
};

}  // namespace sandcast::targets
