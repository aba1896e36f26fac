// Tells credentials and production identities by their names. No value is ever returned.
#pragma once

#include <string_view>
#include <vector>

#include "audit/finding.hpp"
#include "base/disk.hpp"
#include "model/site.hpp"

namespace sandcast::audit {

// Has "prod", "prd" or "production" as a word, and not as in "non-prod".
bool names_production(std::string_view name);

// Whether a variable or header holds a credential itself, and does not just refer to one.
bool holds_secret(std::string_view name, std::string_view value);

// Cloud profiles, cluster contexts and .env files named as production, each with the file that holds it.
std::vector<Evidence> production_identities(const Site& site, const Disk& disk);

// Whether the path is, or is a folder just above, the socket of Docker, Podman or containerd.
bool is_engine_socket(std::string_view path);

}  // namespace sandcast::audit
