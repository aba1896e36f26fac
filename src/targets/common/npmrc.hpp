// The lines of an .npmrc, and which of them may be copied to where a sandboxed command can read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandcast::targets {

struct NpmSetting {
  std::string key;
  std::string value;  // without quotes and comment
  std::string line;   // as written, without its comment

  // The registry for all packages, or for one scope.
  bool names_registry() const;
  // A token, password or key.
  bool is_login() const;
  bool could_hold_credential() const;
  // Not a login, nor a proxy, which would lead past the sandbox's own, nor the place of another file of settings.
  bool is_wanted_inside() const;
};

std::vector<NpmSetting> parse_npmrc(std::string_view npmrc);

// The lines that are wanted inside and could hold no credential, without their comments.
std::string harmless_npm_settings(std::string_view npmrc);

}  // namespace sandcast::targets
