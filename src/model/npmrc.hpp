// The lines of an .npmrc, and which of them may be copied to where a sandboxed command can read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sandcast {

struct NpmSetting {
  std::string key;
  std::string value;  // without quotes and comment
  std::string line;   // as written

  // The registry for all packages, or for one scope.
  bool names_registry() const;
  // A token, password or key.
  bool is_login() const;
  bool could_hold_credential() const;
};

std::vector<NpmSetting> parse_npmrc(std::string_view npmrc);

// The lines that say where packages come from and go to, unless they could hold a credential.
std::string harmless_npm_settings(std::string_view npmrc);

}  // namespace sandcast
