// Hides credentials in text that came from a log or a config, before anyone sees it.
#pragma once

#include <string>
#include <string_view>

namespace sandcast {

// Replaces with "***": well-known token shapes, private keys, passwords in URLs, authorization headers, and the
// values of variables, options and keys whose names say that they are secret. Errs towards hiding.
std::string mask_secrets(std::string_view text);

// Whether a variable, option or key of this name holds a credential: GH_TOKEN, --password, apiKey.
bool is_secret_name(std::string_view name);

}  // namespace sandcast
