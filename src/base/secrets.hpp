// Hides credentials in text that came from a log or a config, before anyone sees it.
#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace sandcast {

// Replaces with "***" what is secret by its shape: tokens of known issuers, private keys, passwords in URLs and SQL,
// webhook addresses, authorization headers, and the values of variables, options, keys and elements whose names say
// that they are secret. Errs towards hiding.
std::string mask_secrets(std::string_view text);

// Replaces with "***" wherever a command spells one of these values, which its quoting may have split.
std::string mask_values(std::string text, const Strings& values);

// The position of the "@" that ends the user and password in what follows "://", or npos.
std::size_t end_of_url_login(std::string_view address);

// Whether a variable, option or key of this name holds a credential: GH_TOKEN, --password, apiKey.
bool is_secret_name(std::string_view name);

}  // namespace sandcast
